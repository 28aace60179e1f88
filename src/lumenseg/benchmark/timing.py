"""Time several functions side by side, and weigh one in a process of its own."""

import multiprocessing
import time
from collections.abc import Callable, Hashable, Mapping

import numpy as np
import psutil

_ROUNDS = 5
_SETTLE_SECONDS = 0.05  # a runtime's idle threads spin for a moment, and would slow whoever came next


def time_in_turn[Key: Hashable](
    jobs: Mapping[Key, Callable[[], object]], seconds: float
) -> dict[Key, dict[str, float]]:
    """Give each job about `seconds`, in rounds, so that a change in the machine's load falls on all of them."""
    times: dict[Key, list[float]] = {key: [] for key in jobs}
    for _ in range(_ROUNDS):
        for key, job in jobs.items():
            time.sleep(_SETTLE_SECONDS)
            job()
            end = time.perf_counter() + seconds / _ROUNDS
            while True:
                start = time.perf_counter()
                job()
                times[key].append((now := time.perf_counter()) - start)
                if now > end:
                    break
    return {
        key: {"median_ms": float(np.median(s) * 1e3), "p95_ms": float(np.percentile(s, 95) * 1e3), "runs": len(s)}
        for key, s in times.items()
    }


def peak_memory_mb(job: Callable[[], object]) -> float:
    """The most resident memory of a fresh Python process that does `job`, which must be picklable."""
    process = multiprocessing.get_context("spawn").Process(target=job)
    process.start()
    watched, peak = psutil.Process(process.pid), 0
    while process.is_alive():
        try:
            peak = max(peak, watched.memory_info().rss)
        except psutil.NoSuchProcess:
            break
        process.join(0.005)
    process.join()
    if process.exitcode:
        raise ChildProcessError(f"the process that measures memory ended with status {process.exitcode}")
    return peak / 1e6
