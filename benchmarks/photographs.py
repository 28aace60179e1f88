"""A 2-megapixel photograph in a batch, from file to every output, beside a peer's artery network alone.

python benchmarks/photographs.py DATA --peer lwnet-av.onnx
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from lumenseg.batch.pool import available_cores
from lumenseg.benchmark.peers import Peer
from lumenseg.datasets.discover import find_samples
from lumenseg.media.reader import read_picture

PEER_RUNS = 7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=Path, required=True)
    parser.add_argument("--count", type=int, default=270)
    arguments = parser.parse_args()
    files = [sample.image for sample in find_samples(arguments.data / "splits.csv", only=["HRF"])]
    peer = Peer(arguments.peer, available_cores())
    image = peer.prepare(read_picture(files[0]).rgb)

    def time_peer() -> list[float]:
        times = []
        for _ in range(PEER_RUNS):
            started = time.perf_counter()
            peer.network(image)
            times.append(time.perf_counter() - started)
        return times

    with tempfile.TemporaryDirectory() as temporary:
        photographs = Path(temporary, "photographs")
        photographs.mkdir()
        for number in range(arguments.count):  # bytes after its end make each JPEG another input
            (photographs / f"{number}.jpg").write_bytes(files[number % len(files)].read_bytes() + b"%d" % number)
        before, started = time_peer(), time.perf_counter()
        command = [sys.executable, "-m", "lumenseg", "vessels", photographs, "-o", Path(temporary, "out")]
        subprocess.run(command, check=True, capture_output=True)
        ours, theirs = (time.perf_counter() - started) / arguments.count, np.median(before + time_peer())
    print(f"{arguments.count} photographs: {1e3 * ours:.0f} ms each, with the command's start and its report")
    print(f"{arguments.peer.stem}, network alone: {1e3 * theirs:.0f} ms, or {theirs / ours:.2f} times as long")


if __name__ == "__main__":
    main()
