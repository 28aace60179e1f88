"""How time and memory of `lumenseg vessels` grow with a batch of mixed inputs, a rerun, and a kill and a resume.

    python benchmarks/batch.py DATA --sizes 2000 20000

Other options, such as --model, go to the command.
Memory is the peak of the proportional set sizes of the command and its workers, added up (Linux).
"""

import argparse
import csv
import io
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import pydicom
from PIL import Image

from lumenseg.media.pictures.overlay import shrink
from lumenseg.media.reader import read_picture
from lumenseg.media.tables import read_table

FORMATS = ("jpg", "png", "dcm", "jpg", "tif", "webp", "jpg", "bmp", "ppm")
BROKEN_EVERY = 37
COMMAND = [sys.executable, "-c", "from lumenseg.cli.app import main; main()", "vessels"]


def encode(rgb: np.ndarray, suffix: str) -> bytes:
    file = io.BytesIO()
    if suffix == "dcm":
        dataset = pydicom.Dataset()
        dataset.SOPClassUID = pydicom.uid.OphthalmicPhotography8BitImageStorage
        dataset.set_pixel_data(rgb, "RGB", 8)
        dataset.save_as(file, enforce_file_format=True)
    else:
        Image.fromarray(rgb).save(file, Image.registered_extensions()[f".{suffix}"], quality=92, compress_level=1)
    return file.getvalue()


def make_inputs(data: Path, count: int, side: int, folder: Path) -> int:
    """Photographs of all four retina sets, in turn, in each format, and no two alike. Returns how many are cut off."""
    rows = [row for row in read_table(data / "splits.csv") if row["image"].startswith("retina/")]
    pictures = [shrink(read_picture(data / row["image"]).rgb, side) for row in rows[:: max(1, len(rows) // 40)]]
    for number in range(count):
        rgb, suffix = pictures[number % len(pictures)].copy(), FORMATS[number % len(FORMATS)]
        rgb[-8:, :128] = np.repeat([16 * (number >> bit & 1) for bit in range(16)], 8)[:, None]  # in the dark border
        path = folder / f"site {number % 7}" / f"eye {number:05}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        content = encode(rgb, suffix)
        path.write_bytes(content[: len(content) // 2] if number % BROKEN_EVERY == 5 else content)
    return len(range(5, count, BROKEN_EVERY))


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.processor_seconds:.1f} s of processor time, {self.megabytes:.0f} MB"


def run(inputs: Path, out: Path, options: list[str], kill_at: int | None = None) -> Cost:
    """With `kill_at`, the command gets SIGKILL once that many masks are there."""
    started, spent, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen([*COMMAND, str(inputs), "-o", str(out), *options], stdout=log, stderr=log)
        while True:
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                status = process.wait(0.5)
                break
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in (process, *process.children())))
            if kill_at is not None and len(list(out.glob("masks/*/*.png"))) >= kill_at:
                process.kill()
        log.seek(0)
        if status not in ((0, 1) if kill_at is None else (-9,)):
            raise SystemExit(f"the command ended with {status}:\n{log.read()}")
    return Cost(time.perf_counter() - started, sum(os.times()[2:4]) - spent, peak / 1e6)


def check_table(out: Path, count: int, broken: int) -> None:
    with (out / "measurements.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    found = (len(rows), len({row["file"] for row in rows}), sum(row["status"] == "error" for row in rows))
    if found != (count, count, broken):
        raise SystemExit(f"expected {count} rows and {broken} errors; rows, names and errors are {found}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--side", type=int, default=400, help="the photographs are reduced to this many pixels")
    arguments, options = parser.parse_known_args()  # the rest go to the command

    for count in sorted(arguments.sizes):
        with tempfile.TemporaryDirectory() as temporary:
            inputs, whole, resumed = (Path(temporary, name) for name in ("inputs", "whole", "resumed"))
            broken = make_inputs(arguments.data, count, arguments.side, inputs)
            print(f"{count} inputs, {broken} broken: {run(inputs, whole, options)}", flush=True)
            check_table(whole, count, broken)
            print(f"  report.html: {(whole / 'report.html').stat().st_size / 1e6:.1f} MB")
            print(f"  again, with nothing left to do: {run(inputs, whole, options)}", flush=True)
            if count == min(arguments.sizes):
                before, after = run(inputs, resumed, options, kill_at=count // 2), run(inputs, resumed, options)
                if (resumed / "measurements.csv").read_bytes() != (whole / "measurements.csv").read_bytes():
                    raise SystemExit("the table after a kill differs from the undisturbed one")
                print(f"  killed after {before.seconds:.1f} s, resumed in {after.seconds:.1f} s: the same table")


if __name__ == "__main__":
    main()
