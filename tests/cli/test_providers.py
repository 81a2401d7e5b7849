"""Checking a model, naming its effort, and keeping a file from providers, from the command line."""

import shutil
from pathlib import Path

import pytest

from finbench.harness.models.destinations import is_among
from tests.support import vendors
from tests.support.calling import card_at
from tests.support.endpoint import Endpoint, completion, error, forecast
from tests.support.market import files


def statuses(result):
    return [check["status"] for check in result.json["models"][0]["checks"]]


@pytest.mark.parametrize(
    ("respond", "expected", "status"),
    [
        (vendors.openai, ["works", "works", "works"], 0),
        (vendors.deepseek, ["works", "limited", "works"], 0),
        (lambda request: completion("42"), ["works", "limited", "fails"], 1),
        (
            lambda request: error(400) if vendors.echoed(request) else vendors.plain(request),
            ["works"] * 2 + ["fails"],
            1,
        ),
        (lambda request: completion(None, "length"), ["works", "not checked", "not checked"], 1),
        (lambda request: error(401), ["fails", "not checked", "not checked"], 1),
    ],
)
def test_doctor_checks_key_schema_and_tools(finbench, endpoint, scripted, respond, expected, status):
    endpoint.respond = respond
    assert statuses(finbench("doctor", *scripted, "--json", status=status)) == expected


@pytest.mark.parametrize(
    ("price", "is_wordy", "calls"),
    [("0.25,0,2", True, 3), ("2,0,10", True, 3), ("5,0,25", False, 3), ("10,0,50", True, 1), ("150,0,600", True, 0)],
)
def test_doctor_spends_a_cent_at_most(finbench, endpoint, price, is_wordy, calls):
    def respond(request):
        reply = vendors.plain(request)
        prompt_tokens = len(str(request)) // 4 + 500 * ("tools" in request)
        output_tokens = request["max_tokens"] if is_wordy else 30
        reply.body["usage"] = {"prompt_tokens": prompt_tokens, "completion_tokens": output_tokens}
        return reply

    endpoint.respond = respond
    flags = ["--model", "claude-like", "--base-url", endpoint.url, "--token-price", price, "--json"]
    result = finbench("doctor", *flags, status=int(calls < 3))
    assert result.json["models"][0]["cost_usd"] <= 0.01
    assert len(endpoint.requests) == calls


def test_two_efforts_are_two_models_and_a_dropped_schema_is_flagged(finbench, endpoint, tmp_path):
    def respond(request):
        is_refused = request["reasoning_effort"] == "low" and "response_format" in request
        return error(400, "response_format is not supported") if is_refused else forecast(1)

    endpoint.respond = respond
    flags = ["--model", "m@low,m@high", "--base-url", endpoint.url, *files(tmp_path, 3), "--out", "run", "--json"]
    result = finbench("run", "b4", *flags)
    assert {request["model"] for request in endpoint.requests} == {"m"}
    assert ["schema not enforced" in result.row(name)["flags"] for name in ("m@low", "m@high")] == [True, False]


@pytest.fixture
def elsewhere():
    server = Endpoint()
    yield server
    server.close()
    assert not server.requests


@pytest.fixture
def restrict(finbench, endpoint, elsewhere):
    def write(pattern):
        Path("finbench.toml").write_text(
            f'[models.allowed]\nbase_url = "{endpoint.url}"\n[models.other]\nbase_url = "{elsewhere.url}"\n'
            f'[restrict]\n"{pattern}" = ["openai", "{endpoint.url}"]\n'
        )

    return write


def test_a_restriction_outlives_the_settings_and_the_file(finbench, restrict, elsewhere, tmp_path):
    restrict("events.csv")
    command = ["run", "b4", *files(tmp_path, 3), "--out", "run", "--model", "allowed,builtin/lexicon"]
    assert "events.csv may go only to openai or" in finbench.refuses(*command, "--model", "other")
    assert not Path("run").exists()
    finbench(*command)

    Path("finbench.toml").unlink()
    Path("events.csv").rename("renamed.csv")
    finbench("score", "run", "--prices", "prices.csv")
    moved = ["--base-url", elsewhere.url]
    for flags in (
        ["--model", "new", *moved],
        ["--model", "openai/gpt-5-mini", *moved],
        ["--seeds", 2, *moved],
        ["b2", "--events", "renamed.csv", "--prices", "prices.csv", "--model", "new", *moved],
    ):
        assert "may go only to" in finbench.refuses("run", "--out", "run", *flags)
    finbench("run", "--out", "run", "--seeds", 2)


def test_a_restriction_binds_a_run_that_began_without_it(finbench, restrict, tmp_path):
    finbench("run", "b4", *files(tmp_path, 3), "--out", "run", "--model", "builtin/lexicon")
    restrict("ev*.csv")
    Path("events.csv").unlink()
    assert "may go only to" in finbench.refuses("run", "--out", "run", "--model", "other")


@pytest.mark.parametrize("pattern", ["licensed", "licensed/*.csv", "**/copy.csv"])
def test_a_copy_of_a_restricted_file_is_restricted(finbench, restrict, tmp_path, pattern):
    flags = files(tmp_path, 3)
    Path("licensed").mkdir()
    shutil.copy("events.csv", "licensed/copy.csv")
    restrict(pattern)
    assert "may go only to" in finbench.refuses("run", "b4", *flags, "--out", "run", "--model", "other")


def test_the_cutoff_probe_keeps_to_a_restriction_on_prices(finbench, restrict, tmp_path):
    files(tmp_path)
    restrict("prices.csv")
    assert "prices.csv may go only to" in finbench.refuses("cutoff", "other", "--prices", "prices.csv")


def test_a_slip_in_a_restriction_is_refused(finbench, restrict, tmp_path):
    command = ["run", "b4", *files(tmp_path, 3), "--out", "run", "--model", "other"]
    restrict("evnets.csv")
    assert "evnets.csv, and there is no such file" in finbench.refuses(*command)
    Path("finbench.toml").write_text('[restrict]\n"events.csv" = "opnai"\n')
    assert "'opnai' is not local" in finbench.refuses(*command)


@pytest.mark.parametrize(
    ("url", "settings", "allowed", "passes"),
    [
        ("https://api.openai.com/v1", {}, "openai", True),
        ("http://api.openai.com/v1", {}, "openai", False),
        ("https://api.openai.com.example.org/v1", {"provider": "openai"}, "openai", False),
        ("https://openrouter.ai/api/v1", {"id": "openai/gpt-5"}, "openai", False),
        ("http://localhost:11434/v1", {"provider": "ollama"}, "ollama", True),
        ("http://localhost:11434/v1", {"provider": "ollama", "id": "gpt-oss:120b-cloud"}, "local", False),
        ("https://ollama.example.org/v1", {"provider": "ollama"}, "ollama", False),
        ("https://llm.example.org/v1", {}, "https://llm.example.org", True),
        ("https://llm.example.org.example.com/v1", {}, "https://llm.example.org", False),
    ],
)
def test_the_address_decides_where_a_model_is(url, settings, allowed, passes):
    assert is_among(card_at(url, **settings), [allowed]) == passes
