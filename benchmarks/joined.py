"""Join labelled clips into one labelled recording, on which `lumenseg evaluate` scores the count of polyps.

Usage: python benchmarks/joined.py CLIPS OUT.mp4 NAME... [--twice] [--gap 3] [--fps 25] [--seed 0]

Each NAME is a clip in the folder CLIPS, and counts as one polyp however often it is named.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from lumenseg.datasets.clips import Clip, find_clips
from lumenseg.media.pictures.masks import encode_mask, read_mask, to_grey
from lumenseg.media.tables import write_table
from lumenseg.media.video.frames import NOMINAL_FPS
from lumenseg.media.video.reader import VideoReader

WIDTH, HEIGHT = 640, 500
Labelled = tuple[np.ndarray, np.ndarray]


def stretch(clip: Clip, part: slice, fps: int) -> list[Labelled]:
    """Part of a clip, with frames left out or repeated to reach `fps`."""
    frames = list(zip(VideoReader(clip.video), clip.masks, strict=True))[part]
    chosen = (frames[int(index)] for index in np.arange(0, len(frames) - 1e-6, NOMINAL_FPS / fps))
    return [
        (cv2.resize(frame.rgb, (WIDTH, HEIGHT)), cv2.resize(to_grey(read_mask(mask)), (WIDTH, HEIGHT)) > 127)
        for frame, mask in chosen
    ]


def red_out(before: np.ndarray, frames: int, random: np.random.Generator) -> Iterator[Labelled]:
    """A drawn red glow with grain, in the field of view of the frame before."""
    light = cv2.GaussianBlur(before[..., 0], (0, 0), 30) / 255
    glow, inside = (0.6 + 0.4 * light)[..., None] * (225, 60, 35), before.max(axis=2, keepdims=True) > 15
    grains = [(glow + random.normal(0, 3, glow.shape)).clip(0, 255).astype(np.uint8) * inside for _ in range(3)]
    for index in range(frames):
        yield grains[index % 3], np.zeros((HEIGHT, WIDTH), bool)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="+", help="clips, without their extension")
    parser.add_argument("--twice", action="store_true", help="cut each clip in halves, and shuffle all the halves")
    parser.add_argument("--gap", type=float, default=3, help="seconds of red-out between two stretches")
    parser.add_argument("--fps", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    clips, out = {clip.video.stem: clip for clip in find_clips(arguments.clips)}, arguments.out
    random = np.random.default_rng(arguments.seed)
    parts = [(name, slice(None)) for name in arguments.names]
    if arguments.twice:
        middles = {name: len(clips[name].masks) // 2 for name in arguments.names}
        parts = [(name, half) for name, middle in middles.items() for half in (slice(middle), slice(middle, None))]
        parts = [parts[index] for index in random.permutation(len(parts))]

    masks = out.with_name(f"{out.stem}_masks")
    masks.mkdir(parents=True)
    table, count = [], 0
    with av.open(str(out), "w") as container:
        stream = container.add_stream("libx264", arguments.fps, options={"preset": "veryfast", "crf": "18"})
        stream.cctx.width, stream.cctx.height, stream.cctx.thread_count = WIDTH, HEIGHT, 1
        for place, (name, part) in enumerate(parts, start=1):
            frames = stretch(clips[name], part, arguments.fps)
            table.append({"polyp": name, "first_frame": count, "last_frame": count + len(frames) - 1})
            if place < len(parts):
                frames += red_out(frames[-1][0], round(arguments.gap * arguments.fps), random)
            for rgb, mask in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
                (masks / f"{count}.png").write_bytes(encode_mask(mask))
                count += 1
        container.mux(stream.encode(None))
    write_table(out.with_name(f"{out.stem}_polyps.csv"), list(table[0]), table)


if __name__ == "__main__":
    main()
