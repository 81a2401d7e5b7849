"""The guides' commands as they are printed, with their models' names pointed at a scripted endpoint."""

import json
import re
from pathlib import Path

import pytest

from finbench.core.hashing import file_sha256
from tests.support import market
from tests.support.endpoint import completion, forecast, prompt_of, tool_call
from tests.support.manual import blocks, commands


@pytest.fixture
def follow(finbench, endpoint):
    names = ("openai/gpt-5-mini", "openai/gpt-4o-mini")
    Path("finbench.toml").write_text("".join(f'[models."{name}"]\nbase_url = "{endpoint.url}"\n' for name in names))
    return lambda block: [finbench(*words[1:]).stdout for words in commands(block)]


def test_comparing_two_models(follow, endpoint):
    market.write_events(Path("articles.csv"), market.events(100))
    market.write_prices(Path("prices.csv"), market.closes())
    endpoint.respond = lambda request: forecast(sum(f"{request['model']}{prompt_of(request)}".encode()) ** 2 % 101)
    cost, run, compare = blocks("guides/compare-two-models.md", "sh")
    assert "Nothing was sent" in follow(cost)[0]
    assert not endpoint.requests
    assert "ΔIC" in follow(run)[0]
    assert len(endpoint.requests) == 400
    assert "tier" in follow(compare)[0]
    page = Path("report.html").read_text(encoding="utf-8")
    assert "gpt-4o-mini" in page
    assert not re.search(r"story \d", page)


def test_finding_the_cheapest_model(follow, finbench, endpoint, working_sandbox):
    def respond(request):
        """It knows an instance by its prices, and is told the truth. The cheaper model fails t2."""
        if "response_format" in request:
            return forecast(1)
        if request["messages"][-1]["role"] == "user" and request.get("tools"):
            return tool_call("run_bash", command="sha256sum data/prices.csv")
        for prices in Path("runs").rglob("instances/*/data/prices.csv"):
            if file_sha256(prices) in prompt_of(request):
                truth = json.loads((prices.parents[1] / "key.json").read_text())["truth"]
                slip = 2 if "t2" in prices.parts and "4o" in request["model"] else 1
                return tool_call("submit_answer", answer={name: slip * value for name, value in truth.items()})
        return completion("ready")

    endpoint.respond = respond
    check, run, route = blocks("guides/cheapest-model.md", "sh")
    assert working_sandbox.name in follow(check)[0]
    follow(run)
    assert "gpt-5-mini" in follow(route)[0]
    routes = finbench("route", "runs/tiers", "--json").json["routes"]
    assert {route["track"]: route["model"] for route in routes} == {
        "t1": "openai/gpt-4o-mini",
        "t2": "openai/gpt-5-mini",
    }
