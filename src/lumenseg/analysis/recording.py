"""One recording or live source, from its frames to its folder and its row in the table.

Three threads overlap: one decodes, one segments, one tracks, covers print, draws, encodes and writes.
"""

import itertools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

from lumenseg.analysis.recording_outputs import VideoOutputs, open_outputs
from lumenseg.analysis.rows import RECORDING_COLUMNS
from lumenseg.analysis.stream import FrameResult, segment_frames
from lumenseg.errors import InputError
from lumenseg.inference.segmenter import Segmenter
from lumenseg.media.video.frames import NOMINAL_FPS
from lumenseg.media.video.read_ahead import read_ahead
from lumenseg.media.video.reader import VideoReader

Progress = Callable[[int, int | None], None]

_MOSTLY = 0.5


def process_video(
    source: Path | str,
    segmenter: Segmenter,
    folder: Path,
    *,
    min_confidence: float | None = None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> dict[str, Any]:
    """Write `folder` and return the row: status, reason, field_diameter_px and `RECORDING_COLUMNS`.

    `progress` gets the frames done and the frames expected, if known. Raises InputError, and writes nothing, if no
    frame can be read. After the first frame the outputs are completed however the input ends. A file that was cut
    short or cancelled has the status "error", since part of it went unseen.

    Ctrl-C sets `cancel`. Without a `cancel`, it is raised again once the outputs are complete.
    """
    stop = cancel or threading.Event()
    interrupted = False
    # KeyboardInterrupt reaches only the main thread, so on another it cannot fall between a frame and its row.
    with ThreadPoolExecutor(1, "lumenseg-video") as pool:
        job = pool.submit(_process, source, segmenter, folder, min_confidence, progress, stop)
        while not job.done():
            try:
                wait([job], timeout=0.2)
            except KeyboardInterrupt:
                interrupted = True
                stop.set()
    if interrupted and cancel is None:
        raise KeyboardInterrupt
    return job.result()


def files_below(folder: Path) -> dict[str, Path]:
    """What `process_video` wrote, by path relative to its folder."""
    return {file.relative_to(folder).as_posix(): file for file in sorted(folder.rglob("*")) if file.is_file()}


def _process(
    source: Path | str,
    segmenter: Segmenter,
    folder: Path,
    min_confidence: float | None,
    progress: Progress | None,
    stop: threading.Event,
) -> dict[str, Any]:
    reader = VideoReader(source, stop)
    with closing(read_ahead(segment_frames(reader, segmenter, min_confidence=min_confidence))) as results:
        first = next(results, None)
        if first is None:
            raise InputError("stopped before its first frame")
        with open_outputs(folder, live=reader.live) as outputs:
            fault = _write(itertools.chain([first], results), outputs, reader, progress)
    return _row(outputs, reader, fault)


def _write(
    results: Iterator[FrameResult], outputs: VideoOutputs, reader: VideoReader, progress: Progress | None
) -> str | None:
    """Write every result; return the cause if the input broke off."""
    try:
        for result in results:
            outputs.add(result)
            if progress:
                done = result.index + 1
                progress(done, reader.expected_frames and max(done, reader.expected_frames))
    except InputError as error:
        return str(error)
    return None


def _row(outputs: VideoOutputs, reader: VideoReader, fault: str | None) -> dict[str, Any]:
    statuses = outputs.statuses
    frames, dropped = statuses.total(), statuses["dropped"]
    unclear = frames - dropped - statuses["ok"]
    if reader.live and reader.ended:
        fault = "the source stopped sending"
    elif not reader.live and not reader.ended:
        fault = fault or "stopped on request"

    reasons = [f"{fault}; the outputs cover the first {outputs.duration_s:.1f} s"] if fault else []
    if statuses["damaged"]:
        reasons.append(f"{statuses['damaged']} of {frames} frames are damaged")
    if unclear > _MOSTLY * (frames - dropped):
        cause = next(status for status, _ in statuses.most_common() if status not in ("ok", "dropped"))
        reasons.append(f"{unclear} of {frames} frames could not be seen well, mostly {cause.replace('_', ' ')}")
    if dropped > _MOSTLY * frames:
        reasons.append(f"{dropped} of {frames} frames were dropped to keep up")
    if not reader.timed:
        reasons.append(f"it states no frame rate, so times assume {NOMINAL_FPS:g} frames a second")
    counts = (round(outputs.duration_s, 3), frames, unclear, dropped, outputs.appearances.findings)
    return {
        "status": "error" if fault and not reader.live else "flagged" if reasons else "ok",
        "reason": "; ".join(reasons),
        "field_diameter_px": outputs.field_diameter_px,
        **{column.name: count for column, count in zip(RECORDING_COLUMNS, counts, strict=True)},
    }
