"""Labelled clips: a recording `NAME.mp4` beside a folder `NAME_masks/` with one numbered mask for every frame."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lumenseg.datasets.sample import Sample, pixel_hash, read_marked
from lumenseg.errors import InputError, UsageError
from lumenseg.media.files import is_litter
from lumenseg.media.kind import Kind, kind_by_name, kind_of
from lumenseg.media.pictures.classes import Classes
from lumenseg.media.video.frames import TimedFrame

_DATASET = "polyp clips"
_MASKS_ENDING = "_masks"


@dataclass(frozen=True)
class Clip:
    name: str
    video: Path
    masks: tuple[Path, ...]

    def mask_of(self, frame: int) -> Path:
        if frame >= len(self.masks):
            raise UsageError(f"{self.video} has more frames than its {len(self.masks)} masks")
        return self.masks[frame]

    def read_label(self, frame: int, shape: tuple[int, ...], classes: Classes | None = None) -> np.ndarray:
        """Bool, of the frame's height and width, which are `shape`."""
        path = self.mask_of(frame)
        try:
            label = read_marked(path, classes)
        except InputError as error:
            raise UsageError(str(error)) from error
        if label.shape != shape:
            sizes = [f"{width} × {height}" for height, width in (label.shape, shape)]
            raise UsageError(f"{path} is {sizes[0]}, but its frame of {self.video.name} is {sizes[1]}")
        return label

    def check_ended(self, frames: int) -> None:
        """Stop if masks are left over after the recording's last frame."""
        if frames < len(self.masks):
            raise UsageError(f"{self.video} has {frames} frames but {len(self.masks)} masks")


def find_clips(data: Path) -> list[Clip]:
    """The labelled clips in the folder `data` and below it, or the one clip that `data` is. Empty if none."""
    root = data if data.is_dir() else data.parent
    clips = []
    for folder in sorted(root.rglob("*") if data.is_dir() else root.glob("*")):
        if not (folder.name.lower().endswith(_MASKS_ENDING) and folder.is_dir()):
            continue
        if any(is_litter(Path(part)) for part in folder.relative_to(root).parts):
            continue
        stem = folder.name[: -len(_MASKS_ENDING)].casefold()
        beside = sorted(folder.parent.iterdir()) if data.is_dir() else [data]
        videos = [path for path in beside if path.stem.casefold() == stem and kind_of(path) is Kind.RECORDING]
        if len(videos) > 1:
            raise UsageError(f"{folder} could label either {videos[0].name} or {videos[1].name}; keep one of them")
        clips += [Clip(video.relative_to(root).as_posix(), video, _numbered_masks(folder)) for video in videos]
    return clips


def check_paired(clips: Sequence[Clip]) -> None:
    """Stop at a recording without masks, or masks without a recording, that lies beside any of `clips`."""
    paired = {path for clip in clips for path in (clip.video, clip.masks[0].parent)}
    for folder in sorted({clip.video.parent for clip in clips}):
        for path in sorted(path for path in set(folder.iterdir()) - paired if not is_litter(Path(path.name))):
            if path.is_dir() and path.name.lower().endswith(_MASKS_ENDING):
                raise UsageError(f"unpaired folder: {path} has no recording of its name")
            if kind_of(path) is Kind.RECORDING:
                raise UsageError(f"unpaired file: {path} has no folder {path.stem}{_MASKS_ENDING}")


def named_clips(paths: Sequence[Path]) -> list[Clip]:
    """The clips that a user names, each once. Every path must be a clip, or a folder of them."""
    clips: dict[Path, Clip] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        if not (found := find_clips(path)):
            raise UsageError(f"no labelled clip in {path}: a clip is NAME.mp4 beside a folder NAME{_MASKS_ENDING}")
        if path.is_dir():
            check_paired(found)
        clips |= {clip.video.resolve(): clip for clip in found}
    return [clips[video] for video in sorted(clips)]


def frames_as_samples(clips: Sequence[Clip], folder: Path, classes: Classes | None = None) -> list[Sample]:
    """Write the frames into `folder`, losslessly, and pair each with its mask. Each clip is one group.

    Damaged frames are left out, and so are repeats, such as a frozen picture or the black that two clips begin with.
    """
    samples: dict[str, Sample] = {}
    for number, clip in enumerate(clips, 1):
        group, own = f"{number} {clip.video.stem}", folder / str(number) / clip.video.name
        own.mkdir(parents=True)
        for index, frame in enumerate(_frames(clip)):
            image, mask = own / f"frame-{index}.png", clip.mask_of(index)
            clip.read_label(index, frame.shape, classes)  # a fault is then told by the clip's name, not by the copy's
            if not frame.damaged and (digest := pixel_hash(frame.rgb)) not in samples:
                image.write_bytes(cv2.imencode(".png", cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR))[1].data)
                samples[digest] = Sample(_DATASET, None, group, image, mask, classes=classes)
        clip.check_ended(index + 1)
    return list(samples.values())


def _frames(clip: Clip) -> Iterator[TimedFrame]:
    from lumenseg.media.video.reader import VideoReader

    try:
        yield from VideoReader(clip.video)
    except InputError as error:
        raise UsageError(f"{clip.video}: {error}") from error


def _numbered_masks(folder: Path) -> tuple[Path, ...]:
    """The masks in the order of the last number in their names, which must run without a gap."""
    numbered: dict[int, Path] = {}
    for path in sorted(folder.iterdir()):
        if is_litter(path) or kind_by_name(path) is not Kind.PICTURE:
            continue
        if not (numbers := re.findall(r"\d+", path.stem)):
            raise UsageError(f"{path} has no frame number in its name")
        if (other := numbered.setdefault(int(numbers[-1]), path)) != path:
            raise UsageError(f"{other} and {path.name} label the same frame")
    if not numbered:
        raise UsageError(f"{folder} holds no masks")
    order = range(min(numbered), min(numbered) + len(numbered))
    if missing := [number for number in order if number not in numbered]:
        raise UsageError(f"{folder} has no mask numbered {missing[0]}; a frame without a polyp needs an empty one")
    return tuple(numbered[number] for number in order)
