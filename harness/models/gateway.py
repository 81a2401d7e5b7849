"""Any OpenAI-compatible endpoint as a model."""

import asyncio
import json
import os
import re

import httpx2
import openai

from finbench.core.errors import InputError
from finbench.harness.models.card import ModelCard
from finbench.harness.models.catalogue import PROVIDERS
from finbench.harness.models.chat import Fault, Model, Remedy, Reply, Request
from finbench.harness.models.faults import error_in, explain
from finbench.harness.models.replies import read_reply
from finbench.harness.trial import Json

MAX_REPLY_CHARACTERS = 20_000_000
# Shorter "keys" are placeholders such as EMPTY, and removing those would corrupt replies.
_SHORTEST_SECRET = 8
_SCHEMA_WORDS = re.compile(r"response_format|json_schema|structured output", re.IGNORECASE)


class Gateway(Model):
    def __init__(self, card: ModelCard) -> None:
        super().__init__(card)
        self._key = os.environ.get(card.key_variable, "").strip()
        if not self._key and not card.on_loopback:
            raise InputError(f"{card.name} needs a key: set the environment variable {card.key_variable}")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{card.key_variable} holds characters that no key has; copy it again")
        self._takes_schema = True
        self._cap_field = "max_completion_tokens" if card.base_url == PROVIDERS["openai"].base_url else "max_tokens"
        self._client = openai.AsyncOpenAI(
            api_key=self._key or "none",
            base_url=card.base_url,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=10),
            # A proxy from the environment cannot reach this machine's loopback, and a redirect could carry
            # licensed text to a host that the user never named.
            http_client=openai.DefaultAsyncHttpxClient(trust_env=not card.on_loopback, follow_redirects=False),
        )

    def parameters(self, request: Request) -> Json:
        card = self.card
        sent: Json = {"model": card.id, self._cap_field: card.output_cap, **card.extra_body}
        if card.temperature is not None:
            sent["temperature"] = card.temperature
        if card.reasoning_effort:
            sent["reasoning_effort"] = card.reasoning_effort
        if request.schema and self._takes_schema:
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            sent["response_format"] = {"type": "json_schema", "json_schema": schema}
        return sent

    async def reply(self, request: Request) -> Reply:
        sent = self.parameters(request) | {"messages": request.messages}
        if request.tools:
            sent["tools"] = request.tools
        response = await self._post(sent)
        body = self._body(response)
        if response.status_code == 200 and not error_in(body):
            return read_reply(body)
        result = explain(response.status_code, response.headers, body, self.card)
        if isinstance(result, Reply):
            return result
        if response.status_code in (400, 422, 501) and self._adapt(sent, json.dumps(body)):
            result.remedy, result.retry_after = Remedy.ADAPT, 0.0
        raise result

    async def close(self) -> None:
        await self._client.close()

    async def _post(self, sent: Json) -> httpx2.Response:
        try:
            # One deadline for the whole exchange: a read timeout never fires on a server that trickles.
            async with asyncio.timeout(self.card.timeout_seconds):
                # The raw response keeps unknown fields and spares the SDK's typed copy of each request.
                content = json.dumps(sent).encode()
                return await self._client.post("/chat/completions", content=content, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            return error.response
        except TimeoutError:
            raise Fault(f"no reply within {self.card.timeout_seconds:g} s") from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            reason = self._redacted(str(cause) or type(cause).__name__)
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise Fault(f"cannot reach {self.card.base_url} ({reason})", billed_usd=0.0, unreachable=True) from None
            raise Fault(f"the connection broke ({reason})") from None

    def _body(self, response: httpx2.Response) -> Json:
        text = response.text
        if len(text) > MAX_REPLY_CHARACTERS:
            raise Fault(f"the reply is over {MAX_REPLY_CHARACTERS:,} characters", Remedy.GIVE_UP)
        text = self._redacted(text)
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = None
        if isinstance(body, list) and len(body) == 1:  # Gemini wraps its errors in a list.
            body = body[0]
        return body if isinstance(body, dict) else {"error": {"message": f"not a JSON reply: {text[:200]}"}}

    def _adapt(self, sent: Json, complaint: str) -> bool:
        """Drop or rename a field that this endpoint does not know. Each attempt's record shows what it sent."""
        if "max_tokens" in sent and "max_completion_tokens" in complaint and "support" in complaint.lower():
            self._cap_field = "max_completion_tokens"
            return True
        if "response_format" in sent and _SCHEMA_WORDS.search(complaint):
            self._takes_schema = False
            return True
        return False

    def _redacted(self, text: str) -> str:
        if len(self._key) < _SHORTEST_SECRET:
            return text
        text = text.replace(self._key, "[key]").replace(self._key.replace("/", "\\/"), "[key]")
        if "**" in text and '"choices"' not in text:  # Errors echo a key's two ends around a mask.
            text = re.sub(r"(?<![\w-])[\w-]{0,40}\*{3,200}[\w-]{0,40}", "[key]", text)
        return text
