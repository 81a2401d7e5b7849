"""An OpenAI-compatible endpoint on loopback that answers at once, so that only the client's cost is measured.

It prints its port. `GET /count` gives the number of calls so far.
"""

import asyncio
import json
import re
import zlib

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class Endpoint(asyncio.Protocol):
    calls = 0

    def connection_made(self, transport) -> None:
        self._transport, self._buffer = transport, b""

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        head, whole, rest = self._buffer.partition(b"\r\n\r\n")
        length = int(found[1]) if (found := _LENGTH.search(head)) else 0
        if not whole or len(rest) < length:
            return
        self._buffer = rest[length:]
        body = json.dumps({"calls": Endpoint.calls} if head.startswith(b"GET") else _completion(rest[:length])).encode()
        self._transport.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )


def _completion(request: bytes) -> dict:
    Endpoint.calls += 1
    answer = json.dumps({"return_bps": zlib.crc32(request) % 401 - 200, "confidence": 0.6})
    tokens = len(request) // 4
    return {
        "id": f"call-{Endpoint.calls}",
        "object": "chat.completion",
        "created": 0,
        "model": "instant",
        "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": answer}}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 16, "total_tokens": tokens + 16},
    }


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Endpoint, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
