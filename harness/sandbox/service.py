"""A host service on a Unix socket: one JSON object a line, in and out."""

import asyncio
import json
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from finbench.harness.sandbox.records import MB, Service

MAX_REQUEST_BYTES = 4 * MB
MAX_NESTING = 64
MAX_CONNECTIONS = 16


class ServiceSocket:
    """Answers one request at a time, so that a service can keep a count or a journal without a lock."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._turn = asyncio.Lock()
        self._connections: dict[asyncio.Task[None], asyncio.StreamWriter] = {}
        self._server: asyncio.Server | None = None
        self._serving = False
        self._failure: BaseException | None = None

    async def start(self, path: Path) -> None:
        self._server = await asyncio.start_unix_server(self._accept, path, limit=MAX_REQUEST_BYTES)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Serve one command. Then finish the request in hand, drop the rest, and raise what the service raised."""
        self._serving = True
        try:
            yield
        finally:
            self._serving = False
            for writer in self._connections.values():
                writer.transport.abort()
        if self._connections:
            await asyncio.wait(self._connections)
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    async def close(self) -> None:
        if self._server:
            self._server.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not self._serving:
            writer.close()
        elif len(self._connections) >= MAX_CONNECTIONS:
            writer.write(_line({"error": f"at most {MAX_CONNECTIONS} connections may be open at once"}))
            writer.close()
        else:
            task = asyncio.create_task(self._converse(reader, writer))
            self._connections[task] = writer
            task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._connections.pop(task).close()
        if not task.cancelled():
            self._failure = self._failure or task.exception()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while line := await _next_line(reader, writer):
            async with self._turn:
                if writer.is_closing():
                    return
                try:
                    request = _parse(line)
                except ValueError as error:
                    reply = {"error": f"a request is one JSON object on one line: {error}"}
                else:
                    reply = await self._service(request)
            writer.write(_line(reply))
            with suppress(ConnectionError):
                await writer.drain()
            await asyncio.sleep(0)  # a flood of buffered requests must not keep the event loop to itself


async def _next_line(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bytes:
    try:
        return await reader.readline()
    except ValueError:
        writer.write(_line({"error": f"a request may hold at most {MAX_REQUEST_BYTES:,} bytes"}))
    except ConnectionError:
        pass
    return b""


def _parse(line: bytes) -> dict[str, Any]:
    try:
        request = json.loads(line, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise ValueError(f"nested more than {MAX_NESTING} deep") from None
    if not isinstance(request, dict):
        raise ValueError("not an object")
    level: list[Any] = [request]
    for _ in range(MAX_NESTING):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [member for group in members for member in group if isinstance(member, dict | list)]
    if level:
        raise ValueError(f"nested more than {MAX_NESTING} deep")
    return request


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite; send null for a missing one")
    return number


def _line(reply: dict[str, Any]) -> bytes:
    return json.dumps(reply).encode() + b"\n"
