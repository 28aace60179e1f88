"""Give a stored model an int8 graph, and make that its default if it scores as the float one does."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
import onnx

from lumenseg.analysis.tasks import make_segmenter, task_of
from lumenseg.datasets.labels import load_labels
from lumenseg.datasets.sample import Sample, by_dataset, read_named
from lumenseg.evaluation.metrics.masks import dice
from lumenseg.framing.crop import Crop
from lumenseg.framing.field import find_field
from lumenseg.inference.compiled import compile_network
from lumenseg.media.reader import read_picture
from lumenseg.store.model import MANIFEST, Int8, StoredModel, open_model, write_model

_GRAPH = "graph-1-int8.onnx"
_CALIBRATION_PIXELS, _MAX_CALIBRATION_PICTURES, _MAX_CHECKED = 15_000_000, 120, 400
_MAX_DICE_LOSS, _MAX_AREA_CHANGE, _MAX_MORE_ALARMS = 0.003, 0.01, 0.01


def add_int8(model: StoredModel, training: Sequence[Sample], validation: Sequence[Sample], out: Path) -> Int8:
    """Write `model`, which has no scans, into `out` with a graph that is calibrated on `training`."""
    from lumenseg.export.int8 import quantise

    framing, squares = task_of(model).framing, []
    for sample in _spread(training, min(_CALIBRATION_PIXELS // model.size**2, _MAX_CALIBRATION_PICTURES)):
        rgb = read_named(read_picture, sample.image).rgb
        squares.append(Crop(find_field(rgb, framing), model.size, framing.stretch).enter(rgb))
    graph = quantise(onnx.load_from_string(model.read(model.graphs[0])), squares, thin=task_of(model).thin)
    files = {name: model.read(name) for name in model.files} | {_GRAPH: graph.SerializeToString()}
    manifest = json.loads((model.folder / MANIFEST).read_bytes())
    with tempfile.TemporaryDirectory() as trial:
        write_model(Path(trial), manifest | {"int8": asdict(Int8(_GRAPH))}, files)
        int8 = _checked(open_model(Path(trial)), _spread(validation, _MAX_CHECKED))
    write_model(out, manifest | {"int8": asdict(int8)}, files)
    return int8


def describe_int8(int8: Int8) -> str:
    outcome = "so it is the default where it is quicker" if int8.default else "so it runs only with --precision int8"
    alarms = f", and the share of empty pictures marked by {int8.alarm_change:+.1%}" if int8.alarm_change else ""
    changes = f"changes Dice by {int8.dice_change:+.4f} and the marked area by {int8.area_change:+.1%}"
    return f"on the validation pictures, int8 {changes}{alarms}, {outcome}"


def _spread(samples: Sequence[Sample], count: int) -> list[Sample]:
    """At most `count`, taken from each data set in turn."""
    rng = np.random.default_rng(0)
    shuffled = [[own[index] for index in rng.permutation(len(own))] for own in by_dataset(samples).values()]
    return list(filter(None, chain.from_iterable(zip_longest(*shuffled))))[: max(count, 1)]


def _checked(model: StoredModel, validation: Sequence[Sample]) -> Int8:
    """The model's int8 graph, with what it changes for the class that fares worst."""
    segmenters = [make_segmenter(model, compile_network(model, precision=precision)) for precision in ("int8", "f32")]
    # Each row is a picture's, and holds int8's figure and then float's.
    scores, areas, alarms = defaultdict(list), defaultdict(list), []
    for sample in validation:
        labels = load_labels(sample, task_of(model).main_class)
        results = [segmenter(labels.rgb) for segmenter in segmenters]
        for name in labels.masks.keys() & model.outputs.classes:
            masks, label = [result.masks[name] for result in results], labels.masks[name]
            if label.any():
                scores[name].append([dice(mask, label, labels.fov) for mask in masks])
                areas[name].append([mask.mean() for mask in masks])
            else:
                alarms.append([mask.any() for mask in masks])
    dice_change = min((float(np.subtract(*np.mean(rows, 0))) for rows in scores.values()), default=0)
    totals = [np.sum(rows, 0) + 1e-9 for rows in areas.values()]
    area_change = max((float(ours / theirs - 1) for ours, theirs in totals), key=abs, default=0)
    alarm_change = float(np.subtract(*np.mean(alarms, 0))) if alarms else 0
    all_checked = bool(scores) and model.outputs.channels == model.outputs.classes  # no point, no attribute
    close = dice_change >= -_MAX_DICE_LOSS and abs(area_change) <= _MAX_AREA_CHANGE and alarm_change <= _MAX_MORE_ALARMS
    return Int8(_GRAPH, all_checked and close, dice_change, area_change, alarm_change)
