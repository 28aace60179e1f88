"""Time `lumenseg polyps` on a long H.264 recording made from the labelled clips.

Usage: python benchmarks/video.py DATA [--minutes 10] [--height 1080] [--keep FOLDER] [OPTION...]

Other options, such as --model, --threads and --precision, go to the command.
"""

import argparse
import csv
import itertools
import resource
import shutil
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from lumenseg.datasets.clips import find_clips
from lumenseg.media.video.reader import VideoReader

FPS = 25
BIT_RATE = 8_000_000  # at 1080p


def screens(data: Path) -> Iterator[np.ndarray]:
    """Each clip's frames on a 1080p processor screen, RGB uint8, with text and a scope-guide panel."""
    for clip in find_clips(data):
        for frame in VideoReader(clip.video):
            screen = np.zeros((1080, 1920, 3), np.uint8)
            screen[:, 550:1900] = cv2.resize(frame.rgb, (1350, 1080), interpolation=cv2.INTER_CUBIC)
            screen[700:1040, 60:440] = (40, 190, 150)
            cv2.putText(screen, "DOE, JANE  1961-02-03", (40, 80), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 2)
            yield screen


def build(data: Path, path: Path, frames: int, height: int) -> int:
    """Encode the clips once, then repeat their packets until there are at least `frames`. Returns how many."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, options={"preset": "veryfast", "g": "50"})
        stream.cctx.width, stream.cctx.height = height * 8 // 9 * 2, height
        stream.cctx.bit_rate = BIT_RATE * height**2 // 1080**2
        packets = []
        for index, screen in enumerate(itertools.islice(screens(data), frames)):
            frame = av.VideoFrame.from_ndarray(cv2.resize(screen, (stream.cctx.width, height)), format="rgb24")
            frame.pts = index
            packets += stream.encode(frame)
        if not (packets := packets + stream.encode(None)):
            raise SystemExit(f"no labelled clips in {data}")
        laps = range(0, frames, len(packets))
        for start, packet in itertools.product(laps, packets):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
            copy.pts, copy.dts, copy.duration = start + (packet.pts or 0), start + (packet.dts or 0), 1
            container.mux(copy)
    return len(laps) * len(packets)


def run(command: list[str]) -> tuple[float, list[float]]:
    """Returns the seconds that it took, and the megabytes resident in all its processes, five times a second."""
    start, megabytes = time.perf_counter(), []
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while True:
            try:
                megabytes.append(sum(each.memory_info().rss for each in [process, *process.children(True)]) / 1e6)
                status = process.wait(0.2)
                break
            except psutil.TimeoutExpired, psutil.NoSuchProcess:
                continue
    if status:
        raise SystemExit(f"lumenseg exited with {status}")
    return time.perf_counter() - start, megabytes


def count_rows(path: Path) -> int:
    with path.open(newline="") as file:
        return sum(1 for _ in csv.DictReader(file))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with labelled clips in or below it")
    parser.add_argument("--minutes", type=float, default=10, help="rounded up to whole repeats of the clips")
    parser.add_argument("--height", type=int, default=1080, help="of the 16:9 screen; an even number")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the recording and the outputs")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=arguments.keep is None)
        recording, out = folder / "recording.mp4", folder / "out"
        frames = build(arguments.data, recording, round(arguments.minutes * 60 * FPS), arguments.height)
        lumenseg = shutil.which("lumenseg", path=sysconfig.get_path("scripts")) or "lumenseg"
        seconds, megabytes = run([lumenseg, "polyps", str(recording), "-o", str(out), *options])
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        with av.open(str(out / "recording/overlay.mp4")) as overlay:
            shown = overlay.streams.video[0].frames
        duration_s = frames / FPS
        tenths = np.array_split(megabytes, min(10, len(megabytes)))
        megabits = recording.stat().st_size * 8e-6 / duration_s
        print(f"recording     {duration_s:.1f} s of {arguments.height}p, {megabits:.1f} Mbit/s")
        print(f"time          {seconds:.1f} s = {seconds / duration_s:.3f} × its duration")
        print(f"CPU           {1000 * (usage.ru_utime + usage.ru_stime) / frames:.1f} ms a frame")
        print(f"frames        {frames} in, {count_rows(out / 'recording/frames.csv')} rows, {shown} in the overlay")
        print(f"findings      {count_rows(out / 'recording/findings.csv')}")
        print(f"memory, MB    {' '.join(f'{part.max():.0f}' for part in tenths)} (peak in each tenth of the run)")


if __name__ == "__main__":
    main()
