"""A Chat Completions server on loopback that fails a share of its calls, and keeps its own books."""

import asyncio
import json
import random
import re
import socket
import struct
from collections import Counter, defaultdict
from contextlib import suppress

INPUT_USD_PER_MILLION, OUTPUT_USD_PER_MILLION = 1, 4
FAULTS = ("429", "5xx", "error in a 200", "reset", "hang", "cut body")
_OUTPUT_TOKENS = 20
_LATENCY_SECONDS = 0.05


class FaultyServer:
    """Each prompt names its story. The forecast is the serial number of the request, which traces it."""

    def __init__(self, fault_share: float, seed: int = 0) -> None:
        self.bill_usd = 0.0
        self.faults: Counter[str] = Counter()
        self.serials: dict[int, list[int]] = defaultdict(list)
        """For each story, the requests that asked about it."""
        self.answered: set[int] = set()
        self.requests = self.most_at_once = self._at_once = 0
        self._fault_share = fault_share
        self._random = random.Random(seed)

    async def start(self) -> str:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/v1"

    def close(self) -> None:
        self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while not writer.is_closing():
                head = await reader.readuntil(b"\r\n\r\n")
                request = await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
                await self._respond(request, reader, writer)
        writer.close()

    async def _respond(self, request: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        story = int(re.findall(rb"story (\d+)", request)[0])
        serial = self.requests = self.requests + 1
        self.serials[story].append(serial)
        fault = self._random.choice(FAULTS) if self._random.random() < self._fault_share else None
        heads = self._random.random() < 0.5  # Most faults come in two kinds.
        usage = {"prompt_tokens": len(request) // 4, "completion_tokens": _OUTPUT_TOKENS}
        if fault:
            self.faults[fault] += 1
        if fault != "429" and not (fault == "5xx" and heads):
            micro_usd = usage["prompt_tokens"] * INPUT_USD_PER_MILLION + _OUTPUT_TOKENS * OUTPUT_USD_PER_MILLION
            self.bill_usd += micro_usd / 1e6
        self._at_once += 1
        self.most_at_once = max(self.most_at_once, self._at_once)
        await asyncio.sleep(self._random.uniform(0, _LATENCY_SECONDS))
        self._at_once -= 1

        message = {"role": "assistant", "content": json.dumps({"return_bps": serial, "confidence": 0.5})}
        body = json.dumps({"model": "soak", "choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})
        match fault:
            case None:
                self.answered.add(story)
                writer.write(_http(200, body))
            case "429":
                writer.write(_http(429, '{"error": {"message": "slow down"}}', "Retry-After: 0.1\r\n" * heads))
            case "5xx":
                writer.write(_http(self._random.choice((500, 502, 503, 529)) if heads else 504, "<html>Oops</html>"))
            case "error in a 200":
                failed = {"error": {"code": 502, "message": "upstream died"}, "usage": usage}
                writer.write(_http(200, json.dumps(failed if heads else {"choices": None})))
            case "reset":
                writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                writer.transport.abort()
            case "hang":
                writer.write(_http(200, body)[:-20] if heads else b"")
                await reader.read()
                writer.close()
            case "cut body":
                writer.write(_http(200, body)[:-20] if heads else _http(200, body[:-20]))
                writer.close()


def _http(status: int, body: str, headers: str = "") -> bytes:
    head = f"HTTP/1.1 {status} -\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n{headers}"
    return f"{head}\r\n{body}".encode()
