"""Each sentence about a text track claims what its intervals allow, and no more."""

from dataclasses import fields
from pathlib import Path

import pytest

from finbench.core.undefined import Undefined
from finbench.report.evidence import Board
from finbench.report.text.findings import signal
from finbench.runs.scoring import Scoreboard
from finbench.tracks.text.scores import TextRow


def row(model, low, high, verdict="ΔIC is not detectably above zero", flags=()):
    given = {"model": model, "n": 300, "after": None, "flags": flags, "verdict": verdict, "skill": verdict == "skill"}
    given |= {"ic": 0.2, "ic_ci": (0.1, 0.3), "delta_ic": (low + high) / 2, "delta_ic_ci": (low, high)}
    return TextRow(**{field.name: Undefined("unused") for field in fields(TextRow)} | given)


@pytest.mark.parametrize(
    ("rows", "claim", "evidence"),
    [
        ([row("a", 0.1, 0.3, "skill")], "the text carries signal", "+0.20 (+0.10 to +0.30) more than without it"),
        ([row("a", 0.1, 0.3, "skill", ("short sample",))], "the text may carry signal", "The sample is short"),
        ([row("a", 0.1, 0.3, "may be memory")], "signal is not established", "its training may have covered them"),
        (
            [row("a", 0.1, 0.3, "beta-neutral IC is not detectably above zero")],
            "signal is not established",
            "but its beta-neutral IC is not detectably above zero",
        ),
        (
            [row("blind", 0, 0), row("wide", -0.3, 0.5), row("narrow", -0.01, 0.21)],
            "no signal was detected",
            "The nearest is narrow, whose IC changes by +0.10 (−0.01 to +0.21) with the text, on 300 events. That is no"
            " proof of absence: the intervals allow a gain of up to +0.50.",
        ),
        ([row("blind", 0, 0)], "this run cannot tell", "made no difference"),
    ],
)
def test_the_claim_follows_the_interval(rows, claim, evidence):
    found = signal(Board("b4", None, Scoreboard("b4", "Releases", "text", True, [Path("run")], rows)))
    assert found.claim == f"Releases (b4): {claim}."
    assert evidence in found.evidence
    assert found.tags == ["simulated data"]
