"""Time a recording through the command, Python and HTTP; or the review of an output folder, over HTTP.

Usage: python benchmarks/interfaces.py RECORDING_OR_FOLDER...

A folder is copied first, so it stays as it is.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from http_api import server

import lumenseg
from lumenseg.media.pictures.masks import read_mask

POLL_S = 0.1


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def client(url: str) -> httpx.Client:
    """`url` is as the server prints it. That of a review ends in its token."""
    address, _, token = url.partition("?token=")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=address, headers=headers, timeout=600, trust_env=False)


def run_job(api: httpx.Client, recording: Path) -> None:
    with recording.open("rb") as file:
        job = api.post("api/polyps/jobs", files={"file": file}).raise_for_status().json()
    while job["state"] in ("queued", "running"):
        time.sleep(POLL_S)
        job = api.get(f"api/jobs/{job['id']}").json()
    if job["state"] != "done":
        raise SystemExit(f"the job ended as {job['state']}")


def time_recording(recording: Path, scratch: Path) -> dict[str, float]:
    """Python and the server are timed on their second run, with the models loaded."""
    command = [sys.executable, "-m", "lumenseg", "polyps", recording, "-o", scratch]
    times = {"command": seconds(partial(subprocess.run, command, check=True, capture_output=True))}
    segmenter = lumenseg.load("polyps")
    for _ in range(2):
        times["Python, which writes nothing"] = seconds(lambda: all(lumenseg.track(recording, segmenter)))
    with server() as (url, _), client(url) as api:
        for _ in range(2):
            times["HTTP"] = seconds(partial(run_job, api, recording))
    return times


def time_review(folder: Path, scratch: Path) -> dict[str, float]:
    """Each decision is about the first input without an error, and is then undone."""
    shutil.copytree(folder, scratch, dirs_exist_ok=True)
    with server(str(scratch)) as (url, _), client(url) as api:
        times = {"page": seconds(lambda: api.get("").raise_for_status())}
        shown = next(each for each in api.get("api/batch").json()["inputs"] if each["status"] != "error")

        def post(route: str, **body: object) -> None:
            answer = api.post(f"api/inputs/{shown['id']}/{route}", json=body | {"revision": shown["revision"]})
            shown.update(answer.raise_for_status().json())

        times["exclude"], times["undo"] = (
            seconds(partial(post, "decisions", kind="exclude")),
            seconds(partial(post, "undo")),
        )
        if (arteries := scratch / "arteries" / f"{Path(shown['file']).stem}.png").exists():
            y, x = (pixels := np.argwhere(read_mask(arteries)))[len(pixels) // 2].tolist()
            for name in ("first swap of a vessel", "next swap"):
                times[name] = seconds(partial(post, "decisions", kind="swap vessel", x=x, y=y))
                post("undo")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    for path in parser.parse_args().paths:
        with tempfile.TemporaryDirectory() as scratch:
            times = (time_review if path.is_dir() else time_recording)(path, Path(scratch))
        print(f"{path.name}: {'; '.join(f'{name} {value:.2f} s' for name, value in times.items())}", flush=True)


if __name__ == "__main__":
    main()
