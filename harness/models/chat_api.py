"""Writing a request for Chat Completions, in an endpoint's dialect."""

from collections.abc import Sequence

from finbench.harness.models.card import ModelCard
from finbench.harness.models.chat import Message, Request, message_text
from finbench.harness.models.providers import Dialect
from finbench.harness.trial import Json

PATH = "/chat/completions"
ITEMS = "response_items"
"""Where a message keeps the Responses API's own form of itself. It is finbench's field, and never sent as such."""
_FILLING = "(no text)"


def parameters(card: ModelCard, dialect: Dialect, request: Request) -> Json:
    sent: Json = {"model": card.id, dialect.cap_field: card.output_cap, **dialect.body}
    if card.temperature is not None:
        sent["temperature"] = card.temperature
    if card.reasoning_effort and dialect.nests_effort:
        sent["reasoning"] = {"effort": card.reasoning_effort}
    elif card.reasoning_effort:
        sent["reasoning_effort"] = card.reasoning_effort
    if request.schema and dialect.takes_schema:
        schema = {"name": "answer", "strict": True, "schema": request.schema}
        sent["response_format"] = {"type": "json_schema", "json_schema": schema}
    if dialect.streams:
        sent |= {"stream": True, "stream_options": {"include_usage": True}}
    return with_extra_body(sent, card)


def with_extra_body(sent: Json, card: ModelCard) -> Json:
    """A table of the user's adds to ours of the same name, so that naming a host does not undo a safeguard."""
    for name, value in card.extra_body.items():
        ours = sent.get(name)
        sent[name] = ours | value if isinstance(ours, dict) and isinstance(value, dict) else value
    return sent


def messages(dialect: Dialect, request: Request) -> Sequence[Message]:
    return [_echoed(dialect, m) if m["role"] == "assistant" else with_role(dialect, m) for m in request.messages]


def with_role(dialect: Dialect, message: Message) -> Message:
    return message | {"role": "user"} if message["role"] == "system" and not dialect.takes_system else message


def _echoed(dialect: Dialect, message: Message) -> Message:
    sent = {name: value for name, value in message.items() if name != ITEMS and name not in dialect.removed_fields}
    if dialect.needs_reasoning_field and not isinstance(sent.get("reasoning_content"), str):
        sent["reasoning_content"] = ""
    if dialect.fills_empty_content and not message_text(sent).strip():
        sent["content"] = _FILLING
    return sent
