"""A recording's folder: overlay.mp4, highlights.mp4, the three tables, each appearance's best frame, and a poster."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from lumenseg.analysis.appearances import Appearances
from lumenseg.analysis.frame_overlay import CoveredFrame, FrameCover
from lumenseg.analysis.frame_table import FrameTable
from lumenseg.analysis.highlights import write_highlights
from lumenseg.analysis.stream import FrameResult
from lumenseg.media.files import atomic_path, atomic_write
from lumenseg.media.pictures.overlay import encode_jpeg, shrink
from lumenseg.media.video.frames import NOMINAL_FPS
from lumenseg.media.video.writer import VideoWriter
from lumenseg.polyps.regions import Region
from lumenseg.polyps.tracks import Track, Tracker

THUMBNAIL_SIDE = 480


class VideoOutputs:
    """Tracks and writes each frame's result in turn. Of the frames, only the open tracks' best stay in memory."""

    def __init__(self, folder: Path, video: VideoWriter, table: TextIO, *, live: bool) -> None:
        self._folder, self._video, self._live = folder, video, live
        self._table, self._tracker, self._cover = FrameTable(table), Tracker(), FrameCover()
        self._best: dict[int, tuple[str, CoveredFrame]] = {}  # by track, with that frame's status
        self._poster: np.ndarray | None = None
        self._poster_rank = (False, False, -1.0)
        self._time_s = 0.0
        self.appearances = Appearances(folder)
        self.statuses: Counter[str] = Counter()
        self.field_diameter_px: float | None = None

    @property
    def duration_s(self) -> float:
        """To the end of the last frame, which is taken to last as long as the others do on average."""
        steps = self.statuses.total() - 1
        return self._time_s + (self._time_s / steps if steps > 0 else 1 / NOMINAL_FPS)

    def add(self, result: FrameResult) -> None:
        """`result` is from `segment_frames`. It is tracked here, so that no track holds a frame that is not written."""
        result = result.tracked_by(self._tracker)
        self.statuses.update([result.status, *["dropped"] * len(result.dropped_s)])
        self._time_s = result.time_s
        self._table.add(result)
        covered = self._cover(result)
        overlay = covered.overlay(result)
        # The highlights are copied from the overlay, and a copy can start only at a key frame.
        self._video.write(overlay, result.time_s, key=any(track.frames == 1 for track in result.tracks))
        self._best |= {
            track.id: (result.status, covered) for track in result.tracks if track.best.frame == result.index
        }
        self._keep_poster(result, covered.cut_to_field(overlay))
        self._close(result.ended)
        if self._live and any(track.finding for track in result.ended):
            self.appearances.write_tables()

    def finish(self) -> None:
        ended = self._tracker.finish()
        self._table.end(ended)
        self._close(ended)
        self.appearances.write_tables()
        self.appearances.remove_stale_thumbnails()
        if self._poster is not None:
            atomic_write(self._folder / "poster.jpg", _thumbnail(self._poster))

    def _keep_poster(self, result: FrameResult, poster: np.ndarray) -> None:
        polyp = max((track.last.rank[1] for track in result.tracks if track.confirmed), default=0.0)
        if (rank := (result.status == "ok", result.visible.found, polyp)) > self._poster_rank:
            self._poster, self._poster_rank = poster, rank
            self.field_diameter_px = result.field.diameter if result.field.found else None

    def _close(self, tracks: Iterable[Track]) -> None:
        for track in tracks:
            status, covered = self._best.pop(track.id)
            if track.finding:
                thumbnail = partial(_own_thumbnail, covered, track.best.region)
                self.appearances.add(track.finding, track, status, thumbnail)


@contextmanager
def open_outputs(folder: Path, *, live: bool) -> Iterator[VideoOutputs]:
    """A file's outputs appear when they are complete. A live source cannot be read again, so its grow in place."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        video_path, table_path = (
            stack.enter_context(nullcontext(folder / name) if live else atomic_path(folder / name))
            for name in ("overlay.mp4", "frames.csv")
        )
        table = stack.enter_context(table_path.open("w", buffering=1 if live else -1, encoding="utf-8", newline=""))
        outputs = VideoOutputs(folder, stack.enter_context(VideoWriter(video_path)), table, live=live)
        if live:
            outputs.appearances.write_tables()
        yield outputs
        outputs.finish()
    write_highlights(folder, outputs.appearances.rows)


def _thumbnail(picture: np.ndarray) -> bytes:
    return encode_jpeg(shrink(picture, THUMBNAIL_SIDE))


def _own_thumbnail(covered: CoveredFrame, region: Region) -> bytes:
    """The frame with this one region marked, and no number: a review may move it to another finding."""
    return _thumbnail(covered.cut_to_field(covered.marked([region])))
