"""How much drawn print can still be read in the outputs, and how many pictures without print are touched.

python benchmarks/privacy.py DATA [--split test] [--most 200] [--names 300] [--clips 6] [--sheets FOLDER]

Needs Tesseract, and Debian's fonts-open-sans, fonts-crosextra-caladea, fonts-cantarell, fonts-hack and
fonts-inconsolata. The print detector was trained on none of these fonts, and on print drawn by other code.
"""

import argparse
import io
import subprocess
import tempfile
import time
import timeit
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageColor, ImageDraw, ImageFont

import lumenseg
from lumenseg.analysis.recording import process_video
from lumenseg.analysis.render import OVERLAY_SIDE, render
from lumenseg.analysis.tasks import TASKS
from lumenseg.framing.field import Field, find_field
from lumenseg.inference.print_cover import PrintSearch
from lumenseg.media.pictures.overlay import encode_jpeg, shrink
from lumenseg.media.reader import read_picture
from lumenseg.media.tables import read_table
from lumenseg.media.video.reader import VideoReader

FONTS = ["OpenSans-Regular", "OpenSans-Bold", "OpenSans-CondBold", "Caladea-Regular", "Caladea-BoldItalic"]
FONTS += ["Cantarell-Regular", "Hack-Regular", "Inconsolata"]
NAMES = ["SAMPLE NAME 1961-03-04", "DOE, JANE", "Erika Mustermann", "ID 4827153", "12/03/1947", "Jean Dupont"]
NAMES += ["ROE^MAX", "Kim", "NG", "Wu Li", "J.D.", "ABE"]
COLOURS = ["white", "black", "red", "yellow", "lime", "cyan", "blue", "magenta", "grey", "orange"]
COLOURS += ["darkred", "#c8503c", "#782814", "#f0b4a0"]  # close to the tissue's own
HEIGHTS = (8, 8, 10, 12, 16, 24, 34, 60, 110)  # of a capital letter, in the overlay's pixels
TEST_CLIPS, TRAINING_CLIPS = (5, 7, 11), (2, 3, 4)


@dataclass(frozen=True)
class Name:
    """`layer` is RGBA, and `to_picture` the 2 × 3 matrix that places it."""

    text: str
    height: int
    layer: np.ndarray
    to_picture: np.ndarray

    def opacity(self, shape: tuple[int, ...]) -> np.ndarray:
        return cv2.warpAffine(self.layer[..., 3], self.to_picture, shape[1::-1]) / np.float32(255)

    def on(self, rgb: np.ndarray) -> np.ndarray:
        colours, opacity = (
            cv2.warpAffine(self.layer[..., :3], self.to_picture, rgb.shape[1::-1]),
            self.opacity(rgb.shape),
        )
        return cv2.blendLinear(colours, rgb, opacity, 1 - opacity)

    def cut_from(self, output: np.ndarray, picture_width: int) -> np.ndarray:
        """Its place in an output of any size: upright, unmirrored, and with capitals of the size that suits OCR."""
        zoom = 28 / self.height
        matrix = self.to_picture * [1 / zoom, 1 / zoom, 1] * output.shape[1] / picture_width
        size = (round(self.layer.shape[1] * zoom), round(self.layer.shape[0] * zoom))
        rgb = output if output.ndim == 3 else cv2.cvtColor(output, cv2.COLOR_GRAY2RGB)
        return cv2.warpAffine(rgb, matrix, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)


def random_name(rgb: np.ndarray, task: str, rng: Generator) -> Name:
    """Print of a random font, size, colour, style and direction that lies inside the picture's field of view."""
    inside = find_field(rgb, TASKS[task].framing).mask()
    while True:
        text, height, colour = str(rng.choice(NAMES)), int(rng.choice(HEIGHTS)), ImageColor.getrgb(rng.choice(COLOURS))
        path = next(Path("/usr/share/fonts").rglob(f"{rng.choice(FONTS)}.?tf"))
        font = ImageFont.truetype(path, 100 * height / -ImageFont.truetype(path, 100).getbbox("H", anchor="ls")[1])
        style, contrasting = (
            rng.choice(["plain", "outlined", "boxed"], p=[0.7, 0.2, 0.1]),
            (255 * (sum(colour) < 300),) * 3,
        )
        size = (round(font.getlength(text)) + height, 2 * height)
        layer = Image.new("RGBA", size, (*contrasting, 255) if style == "boxed" else (*colour, 0))
        outline = {"stroke_width": 1 + height // 30, "stroke_fill": contrasting} if style == "outlined" else {}
        ImageDraw.Draw(layer).text((height // 2, height * 3 // 2), text, colour, font, "ls", **outline)
        matrix = cv2.getRotationMatrix2D((0, 0), rng.choice([0, 0, 0, 90, 180, 270, rng.uniform(0, 360)]), 1)
        matrix[:, 0] *= rng.choice([1, -1], p=[0.9, 0.1])
        matrix[:, 2] = rng.integers(rgb.shape[1::-1])
        corners = (np.array([[0, 0, 1], [size[0], 0, 1], [0, size[1], 1], [*size, 1]]) @ matrix.T).astype(int)
        if (corners >= 0).all() and (corners < rgb.shape[1::-1]).all() and inside[corners[:, 1], corners[:, 0]].all():
            return Name(text, height, np.asarray(layer), matrix)


def read_by_ocr(cuts: list[tuple[Name, np.ndarray]]) -> list[bool]:
    """Whether Tesseract, told where to look, reads half of each name's characters in a row, and at least two."""
    pages, file = [Image.fromarray(cut) for _, cut in cuts], io.BytesIO()
    pages[0].save(file, "TIFF", save_all=True, append_images=pages[1:])
    answer = subprocess.run(
        ["tesseract", "-", "-", "--psm", "7"], input=file.getvalue(), capture_output=True, check=True
    )
    read = []
    for (name, _), page in zip(cuts, answer.stdout.decode().split("\f"), strict=False):
        wanted, got = ("".join(filter(str.isalnum, text.upper())) for text in (name.text, page))
        read.append(SequenceMatcher(None, wanted, got).find_longest_match().size >= max(2, len(wanted) / 2))
    assert len(read) == len(cuts)
    return read


def pictures(data: Path, split: str) -> dict[str, list[Path]]:
    found = {}
    for row in read_table(data / "splits.csv") + read_table(data / "anatomy.csv"):
        if row["split"] == split:
            found.setdefault(row["image"], row["dataset"])
    by_dataset = defaultdict(list)
    for image, dataset in found.items():
        by_dataset[dataset].append(data / image)
    return by_dataset


def task_for(path: Path) -> str:
    return "polyps" if "polyp" in path.parts else "vessels"


def count_touched(by_dataset: dict[str, list[Path]], sheets: Path | None) -> None:
    print("| Data set | Pictures | Touched | Mean share of the field covered |\n|---|--:|--:|--:|")
    cuts = []
    for dataset, paths in by_dataset.items():
        shares = []
        for path in paths:
            rgb = read_picture(path).rgb
            field = find_field(rgb, TASKS[task_for(path)].framing)
            cover = PrintSearch().cover(rgb, field, 1).cover
            shares.append(0 if cover is None else cover.sum() / field.mask().sum())
            if cover is not None:
                outlines = cv2.findContours(cover.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
                cuts.append(shrink(cv2.drawContours(rgb.copy(), outlines, -1, (0, 255, 0), 2), 280))
        print(f"| {dataset} | {len(paths)} | {np.count_nonzero(shares)} | {np.mean(shares):.2%} |", flush=True)
    write_sheets(cuts, (280, 240), sheets, "touched")


def print_times(data: Path) -> None:
    """Processor time on one thread, for a picture without print and for one with a name to fill."""
    frame = cv2.resize(read_picture(min(data.glob("polyp/CVC-ClinicDB/Original/*"))).rgb, (960, 540))
    for rgb in (frame, read_picture(data / "retina/HRF/images/10_h.jpg").rgb):
        named = cv2.putText(rgb.copy(), "DOE, JANE 1947", (400, 300), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255))
        times = [
            min(timeit.repeat(partial(cover_whole, each), timer=time.process_time, repeat=20, number=1))
            for each in (rgb, named)
        ]
        print(f"{rgb.shape[1]}×{rgb.shape[0]}: {times[0] * 1000:.1f} ms, and {times[1] * 1000:.1f} ms with a name")


def cover_whole(rgb: np.ndarray) -> None:
    PrintSearch().cover(rgb, Field.whole(rgb.shape), 1)


def still_cuts(by_dataset: dict[str, list[Path]], count: int, rng: Generator) -> Iterator[tuple[str, Name, np.ndarray]]:
    """Each name's place in the input and in the outputs. Also prints what print adds to the measured vessels."""
    segmenters, added = {task: lumenseg.load(task, threads=1) for task in TASKS}, defaultdict(list)
    by_task = {task: [paths for paths in by_dataset.values() if task_for(paths[0]) == task] for task in TASKS}
    for number in range(count):
        segmenter = segmenters[task := list(TASKS)[number % len(TASKS)]]
        clean = shrink(read_picture(rng.choice(by_task[task][rng.integers(len(by_task[task]))])).rgb, OVERLAY_SIDE)
        name = random_name(clean, task, rng)
        quality = int(rng.integers(70, 96))
        rgb, clean = (decode(encode_jpeg(each, quality)) for each in (name.on(clean), clean))
        analysis = lumenseg.analyse(rgb, segmenter)
        files = render(analysis, segmenter.model).files
        yield "input", name, name.cut_from(rgb, rgb.shape[1])
        for kind in ("overlay.jpg", "thumbnail.jpg", "mask.png"):
            yield kind, name, name.cut_from(decode(files[kind]), rgb.shape[1])
        if task == "vessels" and len(added["covered"]) < 40:
            known = cv2.dilate(segmenter(clean).mask.view(np.uint8), np.ones((5, 5), np.uint8))
            near = cv2.dilate(name.opacity(rgb.shape), np.ones((49, 49), np.uint8)) > 0
            mask, fov = analysis.segmented.mask, analysis.segmented.fov
            masks = {"covered": mask if fov is None else mask & fov, "not covered": segmenter(rgb).mask}
            for kind, mask in masks.items():
                added[kind].append((mask & near & (known == 0)).sum() / max(1, mask.sum()))
    for kind, shares in added.items():
        print(f"New vessel near print that is {kind}: mean {np.mean(shares):.2%} of the mask, most {max(shares):.2%}")


def video_cuts(clips: list[Path], count: int, rng: Generator) -> Iterator[tuple[str, Name, np.ndarray]]:
    """Every third frame, from the first, of 960-pixel H.264 recordings that each hold five names."""
    segmenter = lumenseg.load("polyps", threads=1)
    for number in range(count):
        frames = [frame.rgb for frame, _ in zip(VideoReader(clips[number % len(clips)]), range(30), strict=False)]
        frames = [cv2.resize(rgb, (960, 2 * round(480 * len(rgb) / rgb.shape[1]))) for rgb in frames]
        names = [random_name(frames[0], "polyps", rng) for _ in range(5)]
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "in.mp4")
            with av.open(source, "w") as file:
                stream = file.add_stream("libx264", 25, {"crf": "25", "preset": "veryfast"})
                stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
                for rgb in frames:
                    for name in names:
                        rgb = name.on(rgb)
                    file.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
                file.mux(stream.encode())
            process_video(source, segmenter, Path(folder, "out"))
            for kind, path in (("input video", source), ("overlay.mp4", Path(folder, "out/overlay.mp4"))):
                for frame in list(VideoReader(path))[::3]:
                    yield from ((kind, name, name.cut_from(frame.rgb, 960)) for name in names)


def decode(content: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def write_sheets(cuts: list[np.ndarray], size: tuple[int, int], folder: Path | None, stem: str) -> None:
    """Contact sheets, to read by eye."""
    across, down = 1400 // size[0], 1000 // size[1]
    for first in range(0, len(cuts) if folder else 0, across * down):
        sheet = Image.new("RGB", (across * size[0], down * size[1]))
        for place, cut in enumerate(cuts[first : first + across * down]):
            tile = Image.fromarray(cut)
            tile.thumbnail((size[0] - 2, size[1] - 2))
            sheet.paste(tile, (place % across * size[0], place // across * size[1]))
        sheet.save(folder / f"{stem}-{first // (across * down) + 1}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--most", type=int, default=200, help="pictures of each data set")
    parser.add_argument("--names", type=int, default=300, help="still pictures, each with one name")
    parser.add_argument("--clips", type=int, default=6)
    parser.add_argument("--sheets", type=Path, help="a folder for contact sheets of what was read and touched")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    cv2.setNumThreads(1)
    if arguments.sheets:
        arguments.sheets.mkdir(parents=True, exist_ok=True)
    by_dataset = {name: paths[: arguments.most] for name, paths in pictures(arguments.data, arguments.split).items()}
    count_touched(by_dataset, arguments.sheets)
    print_times(arguments.data)

    numbers = TEST_CLIPS if arguments.split == "test" else TRAINING_CLIPS
    clips = [arguments.data / f"polyp/video/seq{number}.mp4" for number in numbers]
    by_kind = defaultdict(list)
    for kind, name, cut in (*still_cuts(by_dataset, arguments.names, rng), *video_cuts(clips, arguments.clips, rng)):
        by_kind[kind].append((name, cut))
    print("| File | Names | Read by OCR | Which, by height |\n|---|--:|--:|---|")
    for kind, cuts in by_kind.items():
        read = Counter(name.height for (name, _), was in zip(cuts, read_by_ocr(cuts), strict=True) if was)
        print(f"| {kind} | {len(cuts)} | {read.total()} | {dict(sorted(read.items()))} |", flush=True)
        write_sheets([cut for _, cut in cuts], (140, 50), arguments.sheets, kind.replace(".", "-"))


if __name__ == "__main__":
    main()
