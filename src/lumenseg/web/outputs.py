"""What is made of one upload: the command line's own outputs, and the two layers that the page draws."""

import threading
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lumenseg.analysis.picture import MAIN_MASK, analyse_picture
from lumenseg.analysis.recording import Progress, files_below, process_video
from lumenseg.analysis.render import draw_picture, render
from lumenseg.batch import layout
from lumenseg.inference.segmenter import Segmenter
from lumenseg.media.pictures.overlay import encode_jpeg, shrink
from lumenseg.media.reader import read_picture
from lumenseg.report.columns import DURATION, describe_layers
from lumenseg.report.recordings import describe_recording
from lumenseg.task.columns import Row
from lumenseg.task.definition import Settings

SLIDER_FILES = ("picture.jpg", "levels.bin")
VIEW_SIDE = 4096  # larger pictures slow a browser down


@dataclass(frozen=True)
class Outputs:
    """One input's row and files.

    Attributes:
        row: as in measurements.csv, but without the input's name and the paths that follow from it.
        files: name ("mask.png", "frames.csv", "findings/appearance-00001.jpg") → content, or where it is kept.
        view, timeline: what the page shows of a picture that was measured, or of a recording.
    """

    row: Row
    files: dict[str, bytes | Path] = field(default_factory=dict)
    view: dict[str, Any] | None = None
    timeline: dict[str, Any] | None = None

    def table_row(self, name: str, stem: str) -> Row:
        """The row as the command line has it for an input of this name."""
        paths = {"mask": self.path_in_folder("mask.png", stem)} if "mask.png" in self.files else {}
        return self.row | paths | {"file": name} | ({"video_folder": stem} if "overlay.mp4" in self.files else {})

    def path_in_folder(self, name: str, stem: str) -> str:
        """Where the command line puts this one of `files`."""
        return f"{stem}/{name}" if "overlay.mp4" in self.files else layout.output_path(name, stem)

    def kept_in(self, folder: Path) -> Outputs:
        """The same with every file on disk, so that memory does not grow with the number of jobs."""
        for name, content in self.files.items():
            if isinstance(content, bytes):
                (folder / name).write_bytes(content)
        files = {name: folder / name if isinstance(content, bytes) else content for name, content in self.files.items()}
        return replace(self, files={**files})


def picture_outputs(source: Path, segmenter: Segmenter, settings: Settings) -> Outputs:
    analysis = analyse_picture(read_picture(source), segmenter, settings)
    rendered = render(analysis, segmenter.model, ["segments"])
    view = {
        "size": analysis.segmented.mask.shape[::-1],
        "layers": describe_layers(analysis.task, [MAIN_MASK, *analysis.class_masks]),
        "circles": analysis.measured.circles,
    }
    return Outputs(rendered.row, {**rendered.files}, view=None if analysis.quality.wrong_kind else view)


def recording_outputs(
    source: Path, segmenter: Segmenter, settings: Settings, progress: Progress, cancel: threading.Event
) -> Outputs:
    """The files are written to a folder beside `source`."""
    folder = source.with_name("recording")
    row = process_video(
        source, segmenter, folder, min_confidence=settings.min_confidence, progress=progress, cancel=cancel
    )
    return Outputs(row, {**files_below(folder)}, timeline=describe_recording(folder, row[DURATION]))


def slider_files(source: Path, segmenter: Segmenter, settings: Settings) -> dict[str, bytes]:
    """`SLIDER_FILES`: the picture with no mask drawn, and `Result.marked_up_to` at the same size, row by row.

    The levels are bare bytes, since browsers may add noise to the pixels that a script reads from a picture.
    """
    analysis = analyse_picture(read_picture(source), segmenter, settings)
    assert analysis.result
    picture = encode_jpeg(draw_picture(analysis, VIEW_SIDE), quality=95)
    levels = shrink(analysis.result.marked_up_to(), VIEW_SIDE).tobytes()
    return dict(zip(SLIDER_FILES, (picture, levels), strict=True))
