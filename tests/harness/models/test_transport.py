import asyncio
import gzip

import httpx2
import pytest

from finbench.core.errors import InputError
from finbench.harness.models.transport import MAX_REPLY_BYTES, ReplyTooLarge, Transport


def exchange(reply, *, monkeypatch=None):
    """One POST to a server that sends `reply`. With `monkeypatch`, the server is the proxy to a closed port."""
    heard = []

    async def serve(reader, writer):
        heard.append((await reader.readuntil(b"\r\n\r\n{}")).decode())
        writer.write(reply)
        writer.close()

    async def post():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            if monkeypatch:
                monkeypatch.setenv("http_proxy", url)
                monkeypatch.setenv("no_proxy", "")
                url = "http://127.0.0.1:9"
            transport = Transport(url, use_proxy=bool(monkeypatch), unsent=("x-unsent",))
            async with httpx2.AsyncClient(transport=transport) as client:
                return await client.post(f"{url}/v1", content=b"{}", headers={"X-Unsent-OS": "1", "X-Kept": "1"})

    return asyncio.run(post()), heard[0]


def packed(body):
    body = gzip.compress(body, 1)
    return b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def test_a_packed_reply_is_unpacked_once_and_unwanted_headers_stay_home():
    response, heard = exchange(packed("é".encode()))
    assert response.text == "é"
    assert "X-Kept" in heard and "unsent" not in heard.lower()


def test_the_limit_on_size_counts_what_a_reply_unpacks_to():
    with pytest.raises(ReplyTooLarge):
        exchange(packed(b" " * (MAX_REPLY_BYTES + 1)))


@pytest.mark.parametrize("reply", [b"", b"not HTTP\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut"])
def test_a_request_that_arrived_is_never_reported_as_unsent(reply):
    with pytest.raises(httpx2.ReadError):
        exchange(reply)


def test_the_environments_proxy_is_used_or_refused(monkeypatch):
    assert exchange(packed(b""), monkeypatch=monkeypatch)[1].startswith("POST http://127.0.0.1:9/v1 ")
    monkeypatch.setenv("http_proxy", "socks5://127.0.0.1:9")
    with pytest.raises(InputError, match="not an HTTP one"):
        Transport("http://127.0.0.1:9", use_proxy=True, unsent=())


@pytest.mark.parametrize("proxy", ["me:s3cret@127.0.0.1:port", "me:s3cret/more@127.0.0.1:9", "me:1#s3cret@127.0.0.1:9"])
def test_a_malformed_proxy_is_refused_without_its_password(monkeypatch, proxy):
    monkeypatch.setenv("http_proxy", proxy)
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(InputError, match="not a valid address") as refusal:
        Transport("http://127.0.0.1:9", use_proxy=True, unsent=())
    assert "s3cret" not in str(refusal.value)
