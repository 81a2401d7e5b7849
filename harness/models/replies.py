"""Reading a Chat Completions body: the message, and the tokens counted once."""

from finbench.core.hashing import digest
from finbench.core.numbers import read_number
from finbench.harness.models.chat import Fault, Message, Reply
from finbench.harness.models.pricing import Usage
from finbench.harness.trial import Json

_BROKEN_OFF = ("error", "insufficient_system_resource", "network_error", "abort")
_SYNONYMS = {"model_context_window_exceeded": "length", "sensitive": "content_filter", "safety": "content_filter"}


def read_reply(body: Json) -> Reply:
    usage, billed_usd = read_usage(body), read_bill(body)
    choices = body.get("choices")
    choice = table(choices[0]) if isinstance(choices, list) and choices else {}
    message, finish_reason = choice.get("message"), _finish_reason(choice)
    if finish_reason in ("length", "content_filter", "malformed") and message is None:
        message = {}
    if (
        not isinstance(message, dict)
        or finish_reason in _BROKEN_OFF
        or not (finish_reason or any(map(message.get, ("content", "tool_calls", "refusal"))))
    ):
        raise Fault("status 200 with no reply in it", usage=usage, billed_usd=billed_usd)
    served_by = " via ".join(str(body[name]) for name in ("model", "provider") if body.get(name))
    return Reply(_with_call_ids(message), finish_reason, usage, billed_usd, served_by)


def read_usage(body: Json) -> Usage | None:
    usage = table(body.get("usage"))
    prompt, completion = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    # No prompt is empty: a server that says so does not count tokens, and the cost is unknown.
    if not prompt or (usage.get("completion_tokens") is None and usage.get("total_tokens") is None):
        return None
    details = table(usage.get("prompt_tokens_details"))
    cached = _count(details, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
    cached = min(cached or _count(usage, "cached_tokens"), prompt)
    # Gemini leaves thinking out of completion_tokens, but not out of the total.
    output = max(completion, _count(usage, "total_tokens") - prompt)
    reasoning = _count(table(usage.get("completion_tokens_details")), "reasoning_tokens") or output - completion
    return Usage(prompt, output, cached, min(_count(details, "cache_write_tokens"), prompt - cached), reasoning)


def read_bill(body: Json) -> float | None:
    """OpenRouter's charge in dollars. With the user's own upstream key, that is only its fee."""
    usage = table(body.get("usage"))
    cost = read_number(usage.get("cost"))
    if cost is not None and usage.get("is_byok"):
        upstream = read_number(table(usage.get("cost_details")).get("upstream_inference_cost"))
        cost = None if upstream is None else cost + upstream
    return cost if cost is not None and cost >= 0 else None


def _finish_reason(choice: Json) -> str:
    # Gemini adds its own reason after a colon, and OpenRouter reports a model's bad call as an error.
    reason = str(choice.get("finish_reason") or "").lower()
    if "malformed_function_call" in f"{reason} {choice.get('native_finish_reason')}".lower():
        return "malformed"
    reason = reason.partition(":")[0]
    return _SYNONYMS.get(reason, reason)


def _with_call_ids(message: Message) -> Message:
    """Each call's result must name its call, and some providers give calls no id."""
    message = message | {"role": "assistant"}
    calls = message.pop("tool_calls", None)  # An empty list of calls is refused when it is sent back.
    if calls:
        message["tool_calls"] = [
            table(call)
            | {
                "id": table(call).get("id") or f"call_{digest(number, message, calls)[:12]}",
                "function": table(table(call).get("function")),
            }
            for number, call in enumerate(calls if isinstance(calls, list) else [calls])
        ]
    return message


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _count(counts: Json, name: str) -> int:
    count = read_number(counts.get(name))
    return int(count) if count and 0 < count < 1e12 else 0
