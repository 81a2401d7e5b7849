"""A streamed Chat Completions reply, put back together."""

from collections import defaultdict

from finbench.harness.models.chat import as_object
from finbench.harness.models.replies import table, tables
from finbench.harness.trial import Json


def as_completion(events: str) -> Json:
    """A stream that ends before its finish reason was cut off, and gives a body with no choices."""
    body: Json = {}
    texts: dict[str, list[str]] = defaultdict(list)
    calls: dict[str, Json] = {}
    finish_reason = None
    for line in events.split("\n"):
        chunk = (as_object(line[5:]) if line.startswith("data:") else None) or {}
        body |= {name: chunk[name] for name in ("model", "provider", "usage", "error") if chunk.get(name)}
        for choice in tables(chunk.get("choices")):
            finish_reason = choice.get("finish_reason") or finish_reason
            delta = table(choice.get("delta"))
            for name, piece in delta.items():
                if name != "role" and isinstance(piece, str):
                    texts[name].append(piece)
            for piece in tables(delta.get("tool_calls")):
                _add_to_call(calls, piece)
    if finish_reason:
        message = {"content": "", "tool_calls": list(calls.values())} | {n: "".join(t) for n, t in texts.items()}
        body["choices"] = [{"message": message, "finish_reason": finish_reason}]
    return body


def _add_to_call(calls: dict[str, Json], piece: Json) -> None:
    empty = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
    call, function = calls.setdefault(str(piece.get("index")), empty), table(piece.get("function"))
    call["id"] = piece.get("id") or call["id"]
    call["function"]["name"] = function.get("name") or call["function"]["name"]
    call["function"]["arguments"] += str(function.get("arguments") or "")
