"""Requests' bodies are read within limits on their size, their time and their sum."""

import asyncio
import re
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import IO, TypeVar

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from affetto_server.common.budgets import ByteBudget
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import decode_text
from affetto_spec.limits import MAX_INPUT_BYTES, UPLOAD_S, UPLOAD_STALL_S

MAX_JSON_BYTES, MAX_FIELD_BYTES, MAX_FIELDS = 8_000_000, 1000, 32
FILES = {"file": MAX_INPUT_BYTES["SOURCE"], "reference": MAX_INPUT_BYTES["REFERENCE"]}
MAX_BASE64_BYTES = FILES["reference"] * 7 // 5
"""A reference in JSON, with room for line breaks and escapes."""
BLOCK_BYTES = 1 << 18

T = TypeVar("T")


class Body:
    """Its bytes count as they arrive, so an upload that stalls holds only what it has sent."""

    def __init__(self, request: web.Request, held: ExitStack, budget: ByteBudget) -> None:
        self._request, self._held = request, held
        self._hold, self.size = held.enter_context(budget.share()), 0
        self._deadline = asyncio.get_running_loop().time() + UPLOAD_S

    async def read(self, limit: int) -> bytes:
        self._refuse_over(limit, self._request.content_length or 0, "the body")
        data = bytearray()
        await self._copy(self._request.content.read, data.extend, limit, "the body")
        return bytes(data)

    async def json(self) -> bytes:
        """Only its `reference` may be large, since a long list or object takes long to parse."""
        data = await self.read(MAX_JSON_BYTES + MAX_BASE64_BYTES)
        opened = re.search(rb'"reference"\s{0,9}:\s{0,9}"', data)
        reference_bytes = max(data.find(b'"', opened.end()) - opened.end(), 0) if opened else 0
        self._refuse_over(
            MAX_JSON_BYTES, len(data) - reference_bytes, "the body, less any reference,"
        )
        return data.removeprefix(b"\xef\xbb\xbf")

    async def form(self) -> dict[str, str | IO[bytes]]:
        """Files go to disk. Parts that are empty, as a browser sends them, are left out."""
        self._refuse_over(sum(FILES.values()), self._request.content_length or 0, "the body")
        if self._request.content_type != "multipart/form-data":
            raise InvalidArgumentError("the body must be a multipart form, with a part named file")
        fields: dict[str, str | IO[bytes]] = {}
        try:
            parts = await self._request.multipart()
            for _ in range(MAX_FIELDS):
                if (part := await self._in_time(parts.next())) is None:
                    return fields
                if not isinstance(part, BodyPartReader) or not part.name:
                    raise ValueError
                fields |= await self._field(part, part.name[:40])
        except (ValueError, AssertionError, RuntimeError, LookupError, HttpProcessingError):
            raise InvalidArgumentError("the body is not a well-formed multipart form") from None
        raise InvalidArgumentError(f"the form has over {MAX_FIELDS} parts")

    async def _field(self, part: BodyPartReader, name: str) -> dict[str, str | IO[bytes]]:
        if name in FILES:
            file = self._held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            await self._copy(part.read_chunk, file.write, FILES[name], name)
            file.flush()
            return {name: file} if file.tell() or name == "file" else {}
        data = bytearray()
        await self._copy(part.read_chunk, data.extend, MAX_FIELD_BYTES, name)
        return {name: decode_text(bytes(data), name)} if data else {}

    async def _copy(
        self,
        read: Callable[[int], Awaitable[bytes]],
        write: Callable[[bytes], object],
        limit: int,
        name: str,
    ) -> None:
        before = self.size
        while block := await self._in_time(read(BLOCK_BYTES)):
            self.size += len(block)
            self._refuse_over(limit, self.size - before, name)
            self._hold(self.size)
            write(block)

    async def _in_time(self, reading: Awaitable[T]) -> T:
        deadline = min(asyncio.get_running_loop().time() + UPLOAD_STALL_S, self._deadline)
        try:
            async with asyncio.timeout_at(deadline):
                return await reading
        except TimeoutError:
            raise web.HTTPRequestTimeout(
                text=f"the body stalled for {UPLOAD_STALL_S:g} s, or took over {UPLOAD_S:g} s"
            ) from None

    @staticmethod
    def _refuse_over(limit: int, size: int, name: str) -> None:
        if size > limit:
            message = f"the size of {name} is over the limit of {limit} bytes"
            raise web.HTTPRequestEntityTooLarge(limit, size, text=message)
