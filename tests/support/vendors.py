"""Endpoints that refuse what each vendor is known to refuse. Each calls a tool once, and then answers."""

import json

from tests.support.endpoint import USAGE, Response, completion, error

CALL = {"id": "call_1", "type": "function", "function": {"name": "price", "arguments": '{"ticker": "ACME"}'}}
SIGNED_CALL = CALL | {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
NEEDS_RESPONSES = error(
    400,
    "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions."
    " To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
)


def echoed(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


def plain(request, content=None, call=CALL, **fields):
    if "tools" in request and not echoed(request):
        return completion(content, "tool_calls", tool_calls=[call], **fields)
    return completion('{"checked_sum": 42}' if "response_format" in request else "done")


def response(*output, status="completed", **fields):
    usage = {
        "input_tokens": 1000,
        "input_tokens_details": {"cached_tokens": 800},
        "output_tokens": 100,
        "output_tokens_details": {"reasoning_tokens": 60},
    }
    return Response({"model": "scripted", "status": status, "error": None, "output": output, "usage": usage} | fields)


def said(text):
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def openai(request):
    if "max_tokens" in request:
        return error(400, "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    if "messages" in request:
        return NEEDS_RESPONSES if "tools" in request and request.get("reasoning_effort") != "none" else plain(request)
    if any("name" not in tool for tool in request.get("tools", ())):
        return error(400, "Missing required parameter: 'tools[0].name'.")
    kinds = [item.get("type") for item in request["input"]]
    if "function_call_output" in kinds:
        is_whole = REASONING in request["input"] and request["input"][-1]["call_id"] == "call_1"
        return response(said("done")) if is_whole else error(400, "Item 'fc_1' lacks its required 'reasoning' item.")
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", **CALL["function"]}
    return response(REASONING, call) if "tools" in request else response(REASONING, said("done"))


def google(request):
    for message in echoed(request):
        if "reasoning_content" in message:
            return Response([error(400, 'Invalid JSON payload received. Unknown name "reasoning_content"').body], 400)
        if message["tool_calls"] != [SIGNED_CALL] or message["content"] != "":
            return Response([error(400, "Function call is missing a thought_signature.").body], 400)
    return plain(request, "", SIGNED_CALL, reasoning_content="hmm")


def deepseek(request):
    if any(message.get("reasoning_content") != "hmm" for message in echoed(request)):
        return error(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    if "response_format" in request:
        return error(400, "This response_format type is unavailable now")
    return plain(request, "", reasoning_content="hmm")


def moonshotai(request):
    for message in echoed(request):
        if not message["content"]:
            return error(400, "Invalid request: the message at position 2 with role 'assistant' must not be empty")
        if "reasoning_content" not in message:
            return error(400, "thinking is enabled but reasoning_content is missing in assistant tool call message")
    return plain(request, "")


def alibaba(request):
    if not request.get("stream"):
        return error(400, "parameter.enable_thinking must be set to false for non-streaming calls")
    if any(message["tool_calls"] != [CALL] or message["reasoning_content"] != "hmm" for message in echoed(request)):
        return error(400, "not what was streamed")
    if echoed(request):
        return stream({"content": "do"}, {"content": "ne"})
    arguments = CALL["function"]["arguments"]
    return stream(
        {"reasoning_content": "h", "content": None},
        {"reasoning_content": "mm"},
        {"tool_calls": [CALL | {"index": 0, "function": {"name": "price", "arguments": arguments[:5]}}]},
        {"tool_calls": [{"index": 0, "id": "", "function": {"arguments": arguments[5:]}}]},
    )


def stream(*deltas):
    chunks = [{"choices": [{"delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks += [{"choices": [{"delta": {}, "finish_reason": "stop"}]}, {"choices": [], "usage": USAGE}]
    events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    return Response(events, headers={"Content-Type": "text/event-stream"})
