"""Run a function on many jobs on a Dask cluster. Dask gives the jobs of a lost worker to the others."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError

from lumenseg.batch.pool import as_they_finish
from lumenseg.errors import LumensegError, UsageError, needs_extra

with needs_extra("cluster"):
    from distributed import Client, KilledWorker
    from distributed.utils import silence_logging_cmgr

_RECOUNT_S = 5


def run_on_cluster[Job, Answer](
    function: Callable[[Job], Answer], jobs: Iterable[Job], address: str, cancel: threading.Event
) -> Generator[tuple[Job, Answer | None]]:
    """Yield each job with its answer, or with None if it has ended several workers. Waits while there is no worker."""
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UsageError("no Dask scheduler answers at the address given with --scheduler") from error
    with silence_logging_cmgr(logging.CRITICAL), client:  # Dask logs pages of traceback for what is said below
        executor = client.get_executor(pure=False)
        try:
            for job, future in as_they_finish(executor, function, deque(jobs), _Window(client), cancel):
                yield job, None if isinstance(future.exception(), KilledWorker) else future.result()
        except LumensegError:
            raise
        except Exception as error:
            if cancel.is_set():  # a job scheduler stops the cluster and the command together
                return
            if client.status == "running" and not isinstance(error, CancelledError):
                raise LumensegError(f"a Dask worker failed ({type(error).__name__}: {error})") from error
            raise LumensegError("the Dask scheduler was lost. The same command does what is missing.") from error
        finally:
            executor.shutdown(wait=False)


class _Window:
    """Enough jobs under way to keep every worker busy, counted again as workers come and go."""

    def __init__(self, client: Client) -> None:
        self._client, self._size, self._counted = client, 0, -float("inf")

    def __call__(self) -> int:
        if time.monotonic() - self._counted > _RECOUNT_S:
            self._size, self._counted = 8 + 3 * sum(self._client.nthreads().values()), time.monotonic()
        return self._size
