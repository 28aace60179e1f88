"""Take one file from a multipart request. FastAPI's own parsing would read it all before any limit was checked."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import BinaryIO

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

_FILE = {"type": "object", "required": ["file"], "properties": {"file": {"type": "string", "format": "binary"}}}
OPENAPI_BODY = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILE}}}}

_EXPECTED = "send multipart/form-data with one file in the field `file`, and any option in the query string"
_LONGEST_NAME = 255
_DISK_RESERVE_BYTES = 100_000_000


@dataclass(frozen=True)
class Upload:
    """`name` is only ever shown: nothing on the server's disk is named after it."""

    name: str
    content: BinaryIO


class _Parser(MultiPartParser):
    spool_max_size = 16_000_000  # a photograph stays in memory; more goes to a temporary file that has no name


@asynccontextmanager
async def receive(request: Request, most_bytes: int, silence_s: float) -> AsyncIterator[Upload]:
    """The request's `file`, which lasts for the block."""
    declared = int(request.headers.get("content-length", 0))
    _check_size(declared, most_bytes)
    if shutil.disk_usage(tempfile.gettempdir()).free < 2 * declared + _DISK_RESERVE_BYTES:
        raise HTTPException(507, "the server's temporary folder has no room for this file")
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(415, _EXPECTED)
    try:
        form = await _Parser(request.headers, _body(request, most_bytes, silence_s), max_files=1, max_fields=0).parse()
    except (MultiPartException, ClientDisconnect) as error:
        raise HTTPException(400, _EXPECTED) from error
    try:
        if not isinstance(file := form.get("file"), UploadFile):
            raise HTTPException(400, _EXPECTED)
        yield Upload(own_name(file.filename or ""), file.file)
    finally:
        await form.close()


def own_name(sent: str) -> str:
    """A file's name without its folders, which may name a patient and would lead out of an unpacked archive."""
    name = re.split(r"[/\\]", sent)[-1].replace("%22", '"')  # as browsers escape it
    name = re.sub(r"[\x00-\x1f\x7f]", " ", name)[-_LONGEST_NAME:]
    return name if PurePosixPath(name).stem.strip(". ") else f"upload{name.rstrip('. ')}"


async def _body(request: Request, most_bytes: int, silence_s: float) -> AsyncGenerator[bytes]:
    chunks, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(silence_s):
                chunk = await anext(chunks, None)
        except TimeoutError as error:
            raise HTTPException(408, f"the upload sent nothing for {silence_s:g} s") from error
        if chunk is None:
            return
        size += len(chunk)
        _check_size(size, most_bytes)  # a chunked request declares no length
        yield chunk


def _check_size(size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise HTTPException(413, f"the upload is past the limit of {most_bytes / 10**6:g} MB")
