"""What `lumenseg bench` measures: each model, its network in eager PyTorch, and the peers, at equal threads."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from lumenseg.analysis.tasks import TASKS, load
from lumenseg.benchmark.timing import peak_memory_mb, time_in_turn
from lumenseg.errors import UsageError
from lumenseg.framing.crop import Crop
from lumenseg.framing.field import find_field
from lumenseg.media.reader import demo_photograph, read_picture

if TYPE_CHECKING:
    from lumenseg.benchmark.peers import Peer
    from lumenseg.inference.segmenter import Segmenter

Jobs = dict[str, Callable[[], object]]
Size = tuple[int, int]

_PHOTOGRAPH, _FRAME = (565, 584), (1920, 1080)  # the sizes of DRIVE and of HD video


def run_suite(
    models: Sequence[str],
    peer_files: Sequence[Path],
    *,
    threads: int | None,
    precision: str | None,
    device: str,
    size: Size | None,
    seconds: float,
) -> dict[str, dict[str, Any]]:
    """An entry for each model and each peer, by name. docs/speed.md describes the keys."""
    import cpuinfo
    import torch

    from lumenseg.benchmark.peers import Peer

    names = [*models, *(path.stem for path in peer_files)]
    if len(set(names)) < len(names):
        raise UsageError(f"the models and peers need different names, but they are {', '.join(names)}")
    segmenters = {name: load(name, threads=threads, precision=precision, device=device) for name in models}
    threads = threads or segmenters[models[0]].threads
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)

    entries: dict[str, dict[str, Any]] = {}
    jobs: dict[str, Jobs] = {}
    for name, segmenter in segmenters.items():
        jobs[name] = _model_jobs(segmenter, scene(segmenter.model.task, size), device)
        memory = peak_memory_mb(partial(_use_model, name, size, threads=threads, precision=precision, device=device))
        entries[name] = {"task": segmenter.model.task, "precision": segmenter.precision, "peak_memory_mb": memory}
    for path in peer_files:
        peer = Peer(path, threads)
        task = _task_of(peer)
        jobs[path.stem] = _peer_jobs(peer, scene(task, size), threads, precision)
        memory = peak_memory_mb(partial(_use_peer, path, task, size, threads))
        entries[path.stem] = {"task": task, "precision": "f32", "peak_memory_mb": memory, "speedup_over_eager": None}

    times = time_in_turn({(name, kind): job for name, own in jobs.items() for kind, job in own.items()}, seconds)
    processor = cpuinfo.get_cpu_info().get("brand_raw", "unknown")
    for (name, kind), timing in times.items():
        entry = entries[name]
        entry |= {
            kind: timing,
            "processor": processor,
            "threads": threads,
            "picture": size or _usual_size(entry["task"]),
        }
    for name in models:
        entry = entries[name]
        entry["device"] = device
        entry["frames_per_second"] = 1000 / entry["network"]["median_ms"]
        entry["speedup_over_eager"] = entry["eager"]["median_ms"] / entry["network"]["median_ms"]
        entry["speedup_over_peers"] = {
            path.stem: entries[path.stem]["whole"]["median_ms"] / entry["whole"]["median_ms"]
            for path in peer_files
            if entries[path.stem]["task"] == entry["task"]
        }
    return entries


def scene(task: str, size: Size | None = None) -> np.ndarray:
    """The built-in photograph as RGB uint8. In a video frame it lies where an endoscope's picture does."""
    width, height = size or _usual_size(task)
    left = width * 3 // 10 if TASKS[task].recordings else 0
    picture = cv2.resize(read_picture(demo_photograph()).rgb, (width - left, height), interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(picture, 0, 0, left, 0, cv2.BORDER_CONSTANT)


def _usual_size(task: str) -> Size:
    return _FRAME if TASKS[task].recordings else _PHOTOGRAPH


def _whole_way(segmenter: Segmenter, rgb: np.ndarray) -> np.ndarray:
    """Array to mask, without the shortcut of an empty mask: the confidence is computed, and every pixel restored."""
    result = segmenter(rgb)
    result.threshold, result.min_confidence = 1e-9, min(result.min_confidence, 1e-9)
    return result.mask


def _model_jobs(segmenter: Segmenter, rgb: np.ndarray, device: str) -> Jobs:
    from lumenseg.networks.eager import EagerNetwork

    pixels = Crop(find_field(rgb, segmenter.framing), segmenter.model.size, segmenter.framing.stretch).enter(rgb)
    return {
        "network": partial(segmenter.network, pixels),
        "whole": partial(_whole_way, segmenter, rgb),
        "eager": partial(EagerNetwork(segmenter.model, device), pixels),
    }


def _peer_jobs(peer: Peer, rgb: np.ndarray, threads: int, precision: str | None) -> Jobs:
    from lumenseg.inference.runtime import Engine

    image = peer.prepare(rgb)
    jobs: Jobs = {"network": partial(peer.network, image), "whole": partial(peer, rgb)}
    engine = Engine(threads, None if precision == "int8" else precision)
    try:
        request = engine.compile(engine.core.read_model(peer.path)).create_infer_request()
    except RuntimeError:  # it has an operator that OpenVINO lacks, so this column stays empty
        return jobs
    return jobs | {"network_in_our_engine": partial(request.infer, image, share_inputs=True, share_outputs=True)}


def _task_of(peer: Peer) -> str:
    """A peer is for vessels if it draws those of the built-in photograph."""
    rgb = scene("vessels")
    theirs, ours = peer(rgb), load("vessels")(rgb).mask
    return "vessels" if (theirs & ours).sum() > 0.25 * (theirs | ours).sum() else "polyps"


def _use_model(name: str, size: Size | None, **options: Any) -> None:
    segmenter = load(name, **options)
    rgb = scene(segmenter.model.task, size)
    for _ in range(3):
        _whole_way(segmenter, rgb)


def _use_peer(path: Path, task: str, size: Size | None, threads: int) -> None:
    from lumenseg.benchmark.peers import Peer

    peer, rgb = Peer(path, threads), scene(task, size)
    for _ in range(3):
        peer(rgb)
