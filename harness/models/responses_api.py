"""OpenAI's Responses API, translated from and to Chat Completions so that the rest of finbench knows one form."""

from collections.abc import Iterator, Sequence

from finbench.harness.models.card import ModelCard
from finbench.harness.models.chat import Message, Reply, Request, message_text
from finbench.harness.models.chat_api import ITEMS, with_extra_body
from finbench.harness.models.providers import Dialect
from finbench.harness.models.replies import table, tables
from finbench.harness.trial import Json

PATH = "/responses"
_FINISH_REASONS = {"max_output_tokens": "length", "max_tokens": "length", "content_filter": "content_filter"}


def parameters(card: ModelCard, dialect: Dialect, request: Request) -> Json:
    # Nothing is left on the provider's servers, so the reasoning has to travel with the conversation, encrypted.
    sent: Json = {"model": card.id, "max_output_tokens": card.output_cap, "store": False, "truncation": "disabled"}
    if not (card.id or "").startswith("gpt-4"):  # A model that does not reason refuses this.
        sent["include"] = ["reasoning.encrypted_content"]
    if card.temperature is not None:
        sent["temperature"] = card.temperature
    if card.reasoning_effort:
        sent["reasoning"] = {"effort": card.reasoning_effort}
    if request.schema and dialect.takes_schema:
        sent["text"] = {"format": {"type": "json_schema", "name": "answer", "strict": True, "schema": request.schema}}
    return with_extra_body(sent, card)


def tools(request: Request) -> list[Json]:
    # Unlike Chat Completions, this API takes a tool to be strict unless told, and then rewrites its schema.
    return [{"type": "function", "strict": False} | tool["function"] for tool in request.tools]


def items(messages: Sequence[Message]) -> Iterator[Json]:
    for message in messages:
        if message["role"] == "tool":
            yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message_text(message)}
        elif message.get(ITEMS):
            yield from message[ITEMS]
        else:
            calls = Reply(message).tool_calls
            if message_text(message) or not calls:
                yield {"role": message["role"], "content": message_text(message)}
            for call in calls:
                yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def as_completion(body: Json) -> Json:
    """The same reply as a Chat Completions body. One that is neither finished nor cut off has no choices."""
    completion = {"model": body.get("model"), "usage": _usage(table(body.get("usage"))), "error": body.get("error")}
    reason = _FINISH_REASONS.get(str(table(body.get("incomplete_details")).get("reason")))
    if not reason and (body.get("status", "completed") != "completed" or not isinstance(body.get("output"), list)):
        return completion
    message = _message(tables(body.get("output")))
    reason = reason or ("tool_calls" if "tool_calls" in message else "stop")
    return completion | {"choices": [{"message": message, "finish_reason": reason}]}


def _message(output: list[Json]) -> Message:
    parts = [part for item in output if item.get("type") == "message" for part in tables(item.get("content"))]
    text = "".join(str(part.get("text") or "") for part in parts if part.get("type") == "output_text")
    message: Message = {"role": "assistant", "content": text}
    if refusal := "".join(str(part.get("refusal") or "") for part in parts):
        message["refusal"] = refusal
    calls = [
        {
            "id": item.get("call_id"),
            "type": "function",
            "function": {"name": item.get("name"), "arguments": item.get("arguments")},
        }
        for item in output
        if item.get("type") == "function_call"
    ]
    if calls:
        message["tool_calls"] = calls
    # Reasoning that leads to nothing is refused when it is sent back.
    if (text or calls) and all(call["id"] for call in calls):
        message[ITEMS] = output
    return message


def _usage(usage: Json) -> Json:
    renamed = (
        (name.replace("input_tokens", "prompt_tokens").replace("output_tokens", "completion_tokens"), value)
        for name, value in usage.items()
    )
    return dict(renamed)
