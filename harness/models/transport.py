"""The SDK's requests over aiohttp, which takes a fifth of the CPU of its default transport.

The SDK's own adapter for aiohttp reports a broken connection as one that was never made. Such a call may have been
billed, and would be booked as free.
"""

import ssl
import urllib.request
from functools import cache
from urllib.parse import urlsplit

import aiohttp
import httpx2

from finbench.core.errors import InputError

MAX_REPLY_BYTES = 20_000_000
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 4  # Many servers close an idle connection after five, and a request sent into that is lost.


class ReplyTooLarge(httpx2.TransportError):
    pass


class Transport(httpx2.AsyncBaseTransport):
    """It never follows a redirect, which could carry licensed text to a host that the user never named."""

    def __init__(self, url: str, *, use_proxy: bool, unsent: tuple[str, ...]) -> None:
        """`unsent` has the beginnings of the names of headers to leave out."""
        self._url = httpx2.URL(url)
        self._proxy = _proxy_for(self._url) if use_proxy else None
        self._unsent = (*unsent, "accept-encoding")  # aiohttp offers what it can unpack.
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self._session = self._session or self._open()
        named = ((name.decode("latin-1"), value.decode("latin-1")) for name, value in request.headers.raw)
        headers = [(name, value) for name, value in named if not name.lower().startswith(self._unsent)]
        body = bytearray()
        try:
            async with self._session.request(
                request.method, str(request.url), data=request.content, headers=headers, allow_redirects=False
            ) as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise ReplyTooLarge(f"the reply is over {MAX_REPLY_BYTES:,} bytes")
        except aiohttp.ClientHttpProxyError as error:  # Its own text would show the proxy's password.
            raise httpx2.ConnectError(f"the proxy answered {error.status} {error.message}") from None
        except aiohttp.InvalidURL:
            raise httpx2.ConnectError("its address, or its proxy's, is not valid") from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise httpx2.ConnectError(str(error)) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            cause = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
            raise httpx2.ReadError(cause or type(error).__name__) from None
        kept = [header for header in response.raw_headers if header[0].lower() != b"content-encoding"]
        return httpx2.Response(response.status, headers=kept, content=bytes(body))

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    def _open(self) -> aiohttp.ClientSession:
        tls = _certificates() if self._url.scheme == "https" else True
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=tls),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._proxy,
            max_field_size=65_536,
        )


def _proxy_for(url: httpx2.URL) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise InputError(f"the proxy for {url.host} is not an HTTP one; set HTTPS_PROXY to one, or NO_PROXY={url.host}")
    if not _is_address(proxy):  # aiohttp would say so at each call, quoting the proxy's password.
        raise InputError(f"the proxy for {url.host} is not a valid address; in a password, write / ? # as %2F %3F %23")
    return proxy


def _is_address(proxy: str) -> bool:
    try:
        parts = urlsplit(proxy)
        return bool(parts.hostname) and parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
    except ValueError:
        return False


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes as long as fifty calls, so all models share them."""
    return httpx2.create_ssl_context()
