"""HTTP to one endpoint: a deadline, and the key kept out of whatever comes back."""

import asyncio
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import httpx2
import openai

from finbench import __version__
from finbench.core.errors import InputError
from finbench.harness.models.card import ModelCard
from finbench.harness.models.chat import Fault, Remedy
from finbench.harness.models.providers import hosted_at
from finbench.harness.models.transport import ReplyTooLarge, Transport

# Shorter "keys" are placeholders such as EMPTY, and removing those would corrupt replies.
_SHORTEST_SECRET = 8


@dataclass(frozen=True, slots=True)
class Received:
    status: int
    headers: Mapping[str, str]
    text: str


class Line(Protocol):
    """A Connection, here or on a cluster's worker."""

    async def post(self, path: str, content: bytes) -> Received: ...

    async def close(self) -> None: ...


class Connection:
    def __init__(self, card: ModelCard) -> None:
        self._card = card
        self._key = os.environ.get(card.key_variable, "").strip()
        if not self._key and not card.on_loopback and card.follows not in ("vllm", "llamacpp", "ollama"):
            raise InputError(f"{card.name} needs a key: set the environment variable {card.key_variable}")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{card.key_variable} holds characters that no key has; copy it again")
        # Some firewalls turn away the headers by which they know a library.
        unsent = ("x-stainless-",) if hosted_at(card.base_url) == "openai" else ("x-stainless-", "openai-")
        # A proxy from the environment cannot reach this machine's loopback.
        transport = Transport(card.base_url or "", use_proxy=not card.on_loopback, unsent=unsent)
        self._client = openai.AsyncOpenAI(
            api_key=self._key or "none",
            base_url=card.base_url,
            max_retries=0,
            timeout=None,
            default_headers={"User-Agent": f"finbench/{__version__}"},
            http_client=httpx2.AsyncClient(transport=transport, trust_env=False, follow_redirects=False),
        )

    async def post(self, path: str, content: bytes) -> Received:
        card = self._card
        try:
            # One deadline for the whole exchange: a read timeout never fires on a server that trickles.
            async with asyncio.timeout(card.timeout_seconds):
                # The raw response keeps unknown fields and spares the SDK's typed copy of each request.
                response = await self._client.post(f"{card.base_url}{path}", content=content, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            response = error.response
        except TimeoutError:
            raise Fault(f"no reply within {card.timeout_seconds:g} s") from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise self._explained(error.__cause__ or error) from None
        return Received(response.status_code, response.headers, self._redacted(response.text))

    async def close(self) -> None:
        await self._client.close()

    def _explained(self, cause: BaseException) -> Fault:
        if isinstance(cause, ReplyTooLarge):
            return Fault(str(cause), Remedy.GIVE_UP)
        reason = self._redacted(str(cause) or type(cause).__name__)
        if isinstance(cause, httpx2.ConnectError):
            return Fault(f"cannot reach {self._card.base_url} ({reason})", billed_usd=0.0, unreachable=True)
        return Fault(f"the connection broke ({reason})")

    def _redacted(self, text: str) -> str:
        if len(self._key) < _SHORTEST_SECRET:
            return text
        text = text.replace(self._key, "[key]").replace(self._key.replace("/", "\\/"), "[key]")
        if "***" in text and '"choices"' not in text and '"output"' not in text:
            # Errors echo a key's two ends around a mask.
            text = re.sub(r"(?<![\w-])[\w-]{0,40}\*{3,200}[\w-]{0,40}", "[key]", text)
        return text
