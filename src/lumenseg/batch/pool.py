"""Run a function on many jobs in worker processes, with only a few jobs under way at a time.

This module imports no numerical library, so that a worker can set their threads before they load.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from functools import partial

_MOST_WORKERS = 61 if os.name == "nt" else 1024  # Windows can wait on no more
# By default glibc returns each picture's arrays to the system, and fetching them again takes a tenth of the time.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}


def available_cores() -> int:
    """The cores that this process may use, which under SLURM are those of its allocation."""
    return os.process_cpu_count() or 1


def as_they_finish[Job, Answer](
    executor: Executor,
    function: Callable[[Job], Answer],
    waiting: deque[Job],
    window: Callable[[], int],
    cancel: threading.Event,
) -> Generator[tuple[Job, Future[Answer]]]:
    """Take jobs from `waiting`, at most `window()` at a time. A broken executor leaves the rest there."""
    running: dict[Future[Answer], Job] = {}
    while not cancel.is_set():
        try:
            while waiting and len(running) < window():
                future = executor.submit(function, waiting[0])
                running[future] = waiting.popleft()
        except BrokenExecutor:
            pass
        if not running:
            return
        for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future


def run_in_processes[Job, Answer](
    function: Callable[[Job], Answer], jobs: Iterable[Job], workers: int, cancel: threading.Event
) -> Generator[tuple[Job, Answer | None]]:
    """Yield each job with its answer, or with None if it ends its process even when it runs alone."""
    waiting, suspects = deque(jobs), deque[Job]()
    for name, value in _KEEP_MEMORY.items():
        os.environ.setdefault(name, value)  # a worker reads them as it starts
    while (waiting or suspects) and not cancel.is_set():
        alone = bool(suspects)
        count = 1 if alone else min(workers, _MOST_WORKERS)
        window = 1 if alone else 2 * count
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)
        try:
            for job, future in as_they_finish(pool, function, suspects or waiting, partial(int, window), cancel):
                if not isinstance(future.exception(), BrokenExecutor):
                    yield job, future.result()
                elif not alone:
                    suspects.append(job)
                elif not cancel.is_set():
                    yield job, None
        finally:
            pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to handle
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[name] = "1"
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
