"""`lumenseg evaluate`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lumenseg.errors import UsageError

if TYPE_CHECKING:
    from lumenseg.datasets.clips import Clip
    from lumenseg.evaluation.evaluate import Evaluation
    from lumenseg.evaluation.pictures.cases import Protocol
    from lumenseg.evaluation.pictures.predictors import Predictor
    from lumenseg.evaluation.pictures.selection import Selection
    from lumenseg.inference.segmenter import Segmenter
    from lumenseg.task.definition import Settings


def evaluate(
    data: Annotated[
        Path, Argument(help="A public data set, a folder with images/ and masks/, a manifest CSV, or labelled clips.")
    ],
    model: Annotated[str | None, Option(metavar="MODEL", help="A shipped model or a training run.")] = None,
    predictions: Annotated[Path | None, Option(metavar="DIR", help="Saved masks or probability maps.")] = None,
    against: Annotated[str | None, Option(metavar="MODEL", help="Compare with this model, picture by picture.")] = None,
    against_predictions: Annotated[Path | None, Option(metavar="DIR", help="Compare with these predictions.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="OUT", help="Write tables, plots and overlays.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON; all else goes to standard error.")] = False,
    only: Annotated[list[str] | None, Option(metavar="DATASET", help="Score only this data set. Repeatable.")] = None,
    split: Annotated[str | None, Option(help="test (where there is one), validation, train or all.")] = None,
    group_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Finds the patient in a picture's name, e.g. '^[^_]+'.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="NAME", help="vessels or polyps, for predictions. By default, told from the data.")
    ] = None,
    classes: Annotated[
        str | None, Option(metavar="NAME=VALUE,...", help="Score each class: artery=1,vein=2, or artery=red,vein=blue.")
    ] = None,
    threshold: Annotated[float | None, Option(help="Instead of the model's own, or of 0.5 for maps.")] = None,
    min_confidence: Annotated[float | None, Option(metavar="P", help="Instead of the model's own.")] = None,
    size: Annotated[int | None, Option(metavar="N", help="Score at N × N, not at the label's own size.")] = None,
    whole_picture: Annotated[bool, Option("--whole-picture", help="Ignore the field-of-view masks.")] = False,
    overlays: Annotated[int, Option(min=0, metavar="N", help="Draw each data set's N worst pictures.")] = 50,
    precision: Annotated[str | None, Option(help="The model's arithmetic, as for vessels and polyps.")] = None,
    device: Annotated[str, Option(help="Where the model runs.")] = "cpu",
) -> None:
    """Score a model, or anyone's predictions, on labelled pictures or clips."""
    if (model is None) == (predictions is None):
        raise UsageError("give either --model or --predictions; add --against or --against-predictions to compare")
    if against and against_predictions:
        raise UsageError("give either --against or --against-predictions")
    if min_confidence is not None and not (model or against):
        raise UsageError("--min-confidence applies to a model, not to saved predictions")

    import lumenseg
    from lumenseg.analysis.labelled import guess_task, keep_task
    from lumenseg.datasets.clips import find_clips
    from lumenseg.datasets.discover import NoSamples, find_samples
    from lumenseg.datasets.splits import describe
    from lumenseg.evaluation.output import folder as outputs
    from lumenseg.evaluation.output.printout import format_scores
    from lumenseg.evaluation.output.tables import to_document
    from lumenseg.evaluation.pictures.plan import settle_classes, settle_task, settle_values
    from lumenseg.evaluation.pictures.predictors import make_predictors
    from lumenseg.evaluation.pictures.selection import select
    from lumenseg.media.pictures.classes import parse_classes
    from lumenseg.task.definition import Settings

    def say(text: str) -> None:
        print(text, file=sys.stderr if as_json else sys.stdout, flush=True)

    def load(name: str) -> Segmenter:
        return lumenseg.load(name, precision=precision, device=device)

    if out:
        outputs.check_folder(out)
    settings = Settings(threshold=threshold, min_confidence=min_confidence)
    named = None if classes is None else parse_classes(classes)
    given = (model, predictions, against, against_predictions)
    sources = [load(source) if isinstance(source, str) else source for source in given if source is not None]
    models = [source.model for source in sources if not isinstance(source, Path)]
    clips, samples = find_clips(data), []
    wanted = models[0].outputs if models and not named else None
    try:
        if not (clips and data.is_file()):
            samples = find_samples(data, group_pattern=group_pattern, only=only or (), classes=named, outputs=wanted)
    except NoSamples:
        if not clips:
            raise
    if not samples:
        options = (against, against_predictions, only, split, group_pattern, threshold, size, whole_picture, classes)
        if isinstance(sources[0], Path) or any(options):
            raise UsageError(f"{data} holds clips, which are scored whole, for one --model with its own settings")
        _score_clips(data, clips, sources[0], settings, out, as_json)
        return

    if out:
        outputs.check_apart_from(out, samples)
    chosen = settle_task(samples, models, task)
    offered = [None if isinstance(source, Path) else source.model.outputs for source in sources]
    samples, protocol = settle_classes(keep_task(samples, chosen.name), chosen, offered, named.names if named else ())
    protocol = replace(protocol, size=size, use_fov=not whole_picture)
    say(describe(samples))
    if (models or task) and (shown := guess_task(samples)) not in (None, chosen.name):  # else it came from them
        say(f"the task is {chosen.name}, but these labels look like {shown}")
    if clips and chosen.recordings:
        say(f"labelled clips are scored by a run of their own, on {clips[0].video.parent}")
    selection = select(samples, split, models)
    predictors = make_predictors(sources, selection.samples, samples, settings, named)
    selection, protocol = settle_values(selection, predictors, protocol)
    say(f"scoring {chosen.name} on {len(selection.samples)} of these\n")
    evaluations = _score(selection, predictors, protocol)

    say(format_scores(*evaluations))
    if as_json:
        print(json.dumps(to_document(*evaluations), indent=2, allow_nan=False))
    if out:
        say("\n".join(["", *outputs.write_outputs(out, evaluations, overlays), f"results are in {out}"]))


def _score(selection: Selection, predictors: Sequence[Predictor], protocol: Protocol) -> list[Evaluation]:
    from rich.console import Console
    from rich.progress import Progress

    from lumenseg.evaluation.evaluate import evaluate as score

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("scoring", total=len(selection.samples) * len(predictors))
        return [score(selection, predictor, protocol, lambda: progress.advance(bar)) for predictor in predictors]


def _score_clips(
    data: Path, clips: Sequence[Clip], segmenter: Segmenter, settings: Settings, out: Path | None, as_json: bool
) -> None:
    from lumenseg.analysis.tasks import task_of
    from lumenseg.datasets.clips import check_paired
    from lumenseg.evaluation.clips.evaluate import evaluate_clips
    from lumenseg.evaluation.output.folder import start_folder, write_scores
    from lumenseg.evaluation.output.printout import format_clip_scores

    if not task_of(segmenter.model).recordings:
        raise UsageError(f"clips need a model for polyps, but {segmenter.model.name} is for {segmenter.model.task}")
    if data.is_dir():
        check_paired(clips)
    stream = sys.stderr if as_json else sys.stdout
    print("\n".join(f"{clip.name}: paired with {len(clip.masks)} masks" for clip in clips), file=stream, flush=True)
    about = {"name": segmenter.model.name, "model_hash": segmenter.model.digest, "precision": segmenter.precision}
    if out:
        start_folder(out, about)
    document = about | evaluate_clips(clips, segmenter, out, settings.min_confidence)
    print(format_clip_scores(document), file=stream)
    if as_json:
        print(json.dumps(document, indent=2))
    if out:
        write_scores(out, document)
