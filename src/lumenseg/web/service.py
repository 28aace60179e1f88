"""What the routes share: the models, the jobs, the limits, and the threads that compute answers."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from lumenseg.web.jobs import Jobs
from lumenseg.web.limits import Limits, busy
from lumenseg.web.models import Models
from lumenseg.web.uploads import Upload, receive

# The network uses every core, so a second thread only overlaps decoding with it. Each more would hold one more picture.
_THREADS = 2


class Service:
    def __init__(self, models: Models, folder: Path, limits: Limits, device: str = "cpu") -> None:
        self.models, self.limits, self.device = models, limits, device
        self.jobs = Jobs(folder, models, limits)
        self._threads = ThreadPoolExecutor(_THREADS, "lumenseg-request")
        self._under_way = 0  # touched only by the event loop

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold one of the `limits.requests` places for the block, or refuse."""
        if self._under_way >= self.limits.requests:
            raise busy(f"the server is at its limit of {self.limits.requests} requests at a time")
        self._under_way += 1
        try:
            yield
        finally:
            self._under_way -= 1

    @asynccontextmanager
    async def upload(self, request: Request, most_bytes: int) -> AsyncIterator[Upload]:
        """Hold a place and the request's file for the block."""
        with self.place():
            async with receive(request, most_bytes, self.limits.silence_s) as upload:
                yield upload

    async def compute[Answer](self, function: Callable[[], Answer]) -> Answer:
        """Call `function` off the event loop. The caller holds a place."""
        return await asyncio.wrap_future(self._threads.submit(function))

    def close(self) -> None:
        self.jobs.close()
        self._threads.shutdown(cancel_futures=True)


async def _service_of(request: Request) -> Service:
    return request.app.state.service


TheService = Annotated[Service, Depends(_service_of)]
