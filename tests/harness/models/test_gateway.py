"""The real client and the real retry loop against a loopback server."""

import socket
import time
from email.utils import formatdate

import pytest

from tests.support.calling import PRICE
from tests.support.endpoint import Response, completion, error


@pytest.mark.parametrize(
    ("usage", "usd"),
    [
        (
            {
                "prompt_tokens": 1000,
                "completion_tokens": 100,
                "total_tokens": 1100,
                "prompt_tokens_details": {"cached_tokens": 800},
                "completion_tokens_details": {"reasoning_tokens": 60},
            },
            0.00068,
        ),
        ({"prompt_tokens": 1000, "completion_tokens": 100, "prompt_cache_hit_tokens": 800}, 0.00068),
        ({"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109}, (35 + 74 * 4) / 1e6),
        ({"prompt_tokens": 35, "completion_tokens": 12, "prompt_tokens_details": None, "cost": 0.5}, 0.5),
    ],
)
def test_tokens_are_counted_once(call, usage, usd):
    row = call(completion("ok", usage=usage)).row
    assert row.cost_usd == row.cost_bound_usd == pytest.approx(usd)


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": 0, "completion_tokens": 0}, {"prompt_tokens": "x"}])
def test_a_reply_without_usage_has_an_unknown_cost_with_a_bound(call, usage):
    row = call(completion("ok", usage=usage)).row
    assert row.isna().cost_usd
    assert row.cost_bound_usd > 16_000 * 4 / 1e6


def test_an_unknown_price_is_unknown_and_not_zero(call):
    assert call(completion("ok"), price=None).row[["cost_usd", "cost_bound_usd"]].isna().all()
    assert call(completion("ok"), price=PRICE | {"up_to_tokens": 50}).row.isna().cost_usd


@pytest.mark.parametrize(
    "failure",
    [
        error(200, "upstream died"),
        error(200, code=502),
        Response({"choices": None}),
        Response({"choices": [{"finish_reason": "error", "message": {"content": "half"}}]}),
        Response('{"choices": [{"mess'),
        Response("<html>Bad gateway</html>", 502),
        error(500),
        error(408),
        completion("", finish_reason=None, usage=None),
        None,
    ],
)
def test_a_passing_fault_is_retried_and_both_attempts_are_logged(call, failure):
    called = call(failure, completion("ok"))
    assert called.reply.text == "ok"
    assert called.kinds == ["attempt", "fault", "attempt", "reply"]
    assert called.row.cost_bound_usd > called.row.cost_usd == pytest.approx(140e-6)


def test_retries_are_bounded_and_the_sdk_adds_none(call, endpoint):
    called = call(error(503))
    assert (called.halt.outcome, len(endpoint.requests), called.stopped) == ("provider_error", 3, None)


@pytest.mark.parametrize("header", ["seconds", "milliseconds", "date"])
def test_retry_after_is_honoured_and_a_refusal_costs_nothing(call, header):
    headers = {
        "seconds": {"Retry-After": "0.5"},
        "milliseconds": {"retry-after-ms": "500"},
        "date": {"Retry-After": formatdate(until := int(time.time()) + 2, usegmt=True)},
    }
    called = call(error(429, "You exceeded your current quota", headers[header]), completion("ok"))
    assert called.entries[2].at >= (until if header == "date" else called.entries[1].at + 0.5) - 0.01
    assert called.row.cost_bound_usd == pytest.approx(140e-6)


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (error(401), "OPENAI_API_KEY"),
        (Response([{"error": {"code": 400, "message": "API key not valid."}}], 400), "key was refused"),
        (error(404, code="model_not_found"), "no model m at"),
        (error(429, code="insufficient_quota"), "no credit"),
        (error(402), "no credit"),
        (error(429, headers={"Retry-After": "86400"}), "wait of 86,400 s"),
        (error(400, "This model's maximum context length is 8192 tokens."), "--max-output-tokens"),
    ],
)
def test_a_hopeless_fault_stops_the_model_at_once(call, endpoint, failure, words):
    assert words in call(failure).stopped
    assert len(endpoint.requests) == 1


def test_a_prompt_that_is_too_long_is_the_models_own_outcome(call, endpoint):
    assert call(error(400, type="exceed_context_size_error")).reply.failure.outcome == "too_long"
    assert len(endpoint.requests) == 1


def test_a_server_that_hangs_is_given_up_on(call, endpoint):
    endpoint.respond = lambda request: endpoint.hang()
    assert "no reply within" in call(timeout_seconds=0.1).halt.detail


def test_a_server_that_is_not_there_stops_the_model_and_costs_nothing(call):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        called = call(url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
    assert "cannot reach" in called.stopped
    assert called.row.cost_bound_usd == 0


def test_fields_that_an_endpoint_refuses_are_dropped_or_renamed_on_the_record(call, endpoint):
    called = call(
        error(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        error(400, "This response_format type is unavailable now"),
        completion("ok"),
        attempts=1,
    )
    recorded = [entry.body["parameters"] for entry in called.entries if entry.kind == "attempt"]
    assert recorded == [{k: v for k, v in request.items() if k != "messages"} for request in endpoint.requests]
    assert recorded[0]["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert recorded[-1] == {"model": "m", "max_completion_tokens": 16_000}


def test_a_key_that_the_provider_echoes_is_not_recorded(call, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-madeup-0123456789wxyz")
    called = call(error(401, "Bad key sk-madeup-0123456789wxyz, also known as sk-madeu****wxyz."))
    assert endpoint.headers[0]["Authorization"] == "Bearer sk-madeup-0123456789wxyz"
    assert not any(part in f"{called.entries} {called.stopped}" for part in ("madeu", "wxyz"))


@pytest.mark.parametrize(
    ("failure", "attempts"),
    [
        (error(409), 3),
        (error(529), 4),
        (error(200, code=429), 4),
        (error(400, headers={"x-should-retry": "true"}), 3),
        (error(500, headers={"x-should-retry": "false"}), 1),
        (error(429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000"), 1),
        (error(500, "tools param requires --jinja flag"), 1),
        (Response("x" * 20_000_001), 1),
    ],
)
def test_only_what_may_pass_is_asked_again(call, endpoint, failure, attempts):
    called = call(failure)
    assert (called.halt.outcome, called.stopped, len(endpoint.requests)) == ("provider_error", None, attempts)


@pytest.mark.parametrize(
    "reply", [error(500, "error parsing tool call"), completion(None, "function_call_filter: MALFORMED_FUNCTION_CALL")]
)
def test_a_malformed_call_is_the_models_own_and_is_not_retried(call, reply):
    called = call(reply)
    assert (called.reply.finish_reason, called.kinds) == ("malformed", ["attempt", "reply"])
