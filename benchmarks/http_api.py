"""What a warm request adds to the same work in Python, and whether many clients each get their own mask.

Usage: python benchmarks/http_api.py DATA [--model vessels] [--repeats 40] [--clients 8] [--requests 500]
Exits with 1 if a mask is wrong.
"""

import argparse
import csv
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import psutil

import lumenseg
from lumenseg.analysis.picture import analyse
from lumenseg.media.pictures.masks import encode_mask
from lumenseg.media.reader import read_picture

DATASETS = {"vessels": "DRIVE", "polyps": "Kvasir-SEG"}
PICTURES = 20
WARM_UPS = 2
PAUSE_S = 0.02  # the other side's threads spin for a moment after their work


@contextmanager
def server(*arguments: str) -> Iterator[tuple[str, psutil.Process]]:
    """`lumenseg serve` on a free loopback port: its address, and the process."""
    command = [sys.executable, "-m", "lumenseg", "serve", "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield process.stdout.readline().split()[-1], psutil.Process(process.pid)
        finally:
            process.terminate()


def post(client: httpx.Client, route: str, data: bytes) -> bytes:
    return client.post(route, files={"file": ("picture", data)}).raise_for_status().content


def mask_of(segmenter: lumenseg.Segmenter, data: bytes) -> bytes:
    return encode_mask(segmenter(read_picture(data).rgb).mask)


def milliseconds(work: Callable[[], object]) -> float:
    time.sleep(PAUSE_S)
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def overhead(url: str, segmenter: lumenseg.Segmenter, path: Path, repeats: int) -> None:
    """The two sides take turns, so that a change in the machine's load falls on both."""
    data = path.read_bytes()
    direct: dict[str, Callable[[], object]] = {
        "mask": partial(mask_of, segmenter, data),
        "measurements": lambda: analyse(read_picture(data).rgb, segmenter),
    }
    with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
        for route, work in direct.items():
            request = partial(post, client, route, data)
            pairs = [(milliseconds(work), milliseconds(request)) for _ in range(WARM_UPS + repeats)][WARM_UPS:]
            python, http, added = map(statistics.median, zip(*((a, b, b - a) for a, b in pairs), strict=True))
            print(
                f"{path.name} ({len(data) / 1e6:.2f} MB), {route}: Python {python:.1f} ms, HTTP {http:.1f} ms, "
                f"added {added:.1f} ms (medians of {repeats})"
            )


def crowd(url: str, process: psutil.Process, masks: dict[bytes, bytes], clients: int, requests: int) -> int:
    """Send the pictures that are the keys of `masks`. Returns how many answers were wrong."""
    pictures, memory_mb = list(masks), []

    def send(first: int) -> int:
        wrong = 0
        with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
            for number in range(first, requests, clients):
                data = pictures[number % len(pictures)]
                wrong += post(client, "mask", data) != masks[data]
                memory_mb.append(process.memory_info().rss / 1e6)
        return wrong

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        wrong = sum(pool.map(send, range(clients)))
    rate = requests / (time.perf_counter() - start)
    print(f"{clients} clients, {requests} requests, {len(set(masks.values()))} distinct masks: {wrong} wrong")
    fifths = (memory_mb[part * requests // 5 : (part + 1) * requests // 5] for part in range(5))
    peaks = ", ".join(f"{max(fifth):.0f}" for fifth in fifths if fifth)
    print(f"{rate:.1f} requests a second; the server's peak memory in each fifth of the run: {peaks} MB")
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="vessels", help="a shipped model")
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--requests", type=int, default=500)
    options = parser.parse_args()

    segmenter = lumenseg.load(options.model)
    with (options.data / "splits.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["dataset"] == DATASETS[segmenter.model.task]]
    paths = [options.data / row["image"] for row in rows[: min(PICTURES, options.requests)]]
    large = sorted(options.data.glob("samples/fundus_*.jpg")) if segmenter.model.task == "vessels" else []
    masks = {data: mask_of(segmenter, data) for data in map(Path.read_bytes, paths)}
    with server("--model", options.model) as (address, process):
        url = f"{address}api/{options.model}/"
        for path in (paths[0], *large):
            overhead(url, segmenter, path, options.repeats)
        sys.exit(1 if crowd(url, process, masks, options.clients, options.requests) else 0)


if __name__ == "__main__":
    main()
