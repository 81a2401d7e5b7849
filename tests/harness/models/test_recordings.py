"""Replies recorded from the real services, each replayed to its outcome and its cost."""

import json

import pytest

from finbench.harness.models.chat import Request
from tests.support.calling import TOOL
from tests.support.endpoint import Response

PRICE = {"input": 1, "cached": 0.1, "cache_write": 1.25, "output": 4}
UNKNOWN = None

# For each exchange: how it ends, and its cost in millionths of a dollar, worked out from the recorded usage.
EXPECTED = {
    "anthropic_native_400_context": [("too_long", 0)],
    "deepseek_400_context": [("too_long", 0)],
    "deepseek_401": [("stop_model", 0)],
    "deepseek_tool_loop_reasoning": [("1 call", 566.2), ("2 call", 1191), ("text", 413.6)],
    "gemini_native_400_bad_key": [("stop_model", 0)],
    "gemini_native_429": [("slow_down", 0)],
    "gemini_tool_loop_empty_id": [("1 call", 331), ("text", 202)],
    "gpustack_qwen3_tool_loop": [("1 call", 757.6), ("text", 662.8)],
    "groq_400_tool_use_failed": [("malformed", UNKNOWN)],
    "huggingface_length": [("truncated", 404)],
    "ollama_cloud_400_context": [("too_long", 0)],
    "ollama_cloud_text_instead_of_tool": [("text", 622), ("1 call", 982)],
    "ollama_tool_loop": [("1 call", 771), ("text", 1073)],
    "openai_400_system_role": [("adapt", 0)],
    "openai_404_model": [("stop_model", 0)],
    "openai_cache_write_then_read": [("text", 5039), ("text", 425.2)],
    "openai_parallel_tool_calls": [("2 call", 255)],
    "openai_responses_400_context": [("too_long", 0)],
    "openai_responses_401": [("stop_model", 0)],
    "openai_tool_loop": [("1 call", 357), ("1 call", 452), ("text", 476)],
    "openrouter_400_context": [("too_long", 0)],
    "openrouter_401": [("stop_model", 0)],
    "openrouter_429_upstream": [("slow_down", 0)],
    "openrouter_claude_signed_reasoning": [("text", 235), ("text", 302)],
    "openrouter_claude_tool_loop": [("1 call", 1008), ("text", 958)],
    "openrouter_encrypted_reasoning": [("text", 193.25)],
    "openrouter_length_cache_write": [("truncated", 13550.25)],
    "openrouter_no_cost_field": [("1 call", 306)],
    "openrouter_tool_call_cost": [("1 call", 10587.75)],
    "snowflake_empty_finish_reason": [("1 call", 788), ("text", 726)],
    "zai_reasoning_round_trip": [("text", 705), ("text", 734)],
}
PROVIDERS = {"gemini": "google"} | {name: name for name in ("anthropic", "deepseek", "ollama", "openrouter", "zai")}


def test_every_recording_is_listed(real_data):
    assert {path.stem for path in (real_data / "wire/llm").glob("*.json")} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_recording_replays_to_its_outcome_and_cost(call, endpoint, real_data, name):
    exchanges = json.loads((real_data / "wire/llm" / f"{name}.json").read_text(encoding="utf-8"))
    settings = {"provider": PROVIDERS.get(name.partition("_")[0]), "api": "responses" if "responses" in name else None}
    for exchange, (ending, micro_usd) in zip(exchanges, EXPECTED[name], strict=True):
        asked = exchange["request"].get("messages")
        request = Request(asked if isinstance(asked, list) else [{"role": "user", "content": "hi"}], [TOOL])
        recorded = Response(exchange["response"], exchange["status"], exchange["headers"])
        called = call(recorded, request=request, price=PRICE, attempts=1, **settings)
        first = called.entries[1]
        assert ending == (first.body["remedy"] if first.kind == "fault" else described(called.reply))
        assert first.usd == (UNKNOWN if micro_usd is UNKNOWN else pytest.approx(micro_usd / 1e6))
        if exchange["status"] == 200:
            assert called.reply.served_by.startswith(exchange["response"]["model"])
            assert_goes_back_as_it_came(call, endpoint, called.reply, exchange, settings)


def described(reply):
    if reply.failure:
        return reply.failure.outcome
    return f"{len(reply.tool_calls)} call" if reply.tool_calls else "text" if reply.text else reply.finish_reason


def assert_goes_back_as_it_came(call, endpoint, reply, exchange, settings):
    call(request=Request([reply.message]), **settings)
    (sent,), came = endpoint.requests[-1]["messages"], exchange["response"]["choices"][0]["message"]
    for ours, theirs in zip(sent.pop("tool_calls", []), came.pop("tool_calls", None) or [], strict=True):
        assert ours["id"]
        assert ours == theirs | {"id": theirs["id"] or ours["id"]}
    assert sent == came
