import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from finbench.harness.models.chat import Reply
from finbench.tracks.text.answers import read_answer


def read(content, finish_reason="stop", assets=(), **message):
    return read_answer(Reply({"content": content, **message}, finish_reason), assets)


@pytest.mark.parametrize(
    ("content", "bps"),
    [
        ('{"return_bps": 35, "confidence": 0.6}', 35),
        ('```json\n{"return_bps": -35.5}\n```', -35.5),
        ('Margins rose 300 bps {wow}, so:\n{"confidence": 0.2, "return_bps": 12} Good luck.', 12),
        ('<think>Maybe {"return_bps": 99}?</think>{"return_bps": 0}', 0),
        ('perhaps {"return_bps": 99}</think>\n{"return_bps": 4}', 4),
        ('Draft: {"return_bps": 99}. Final answer: {"return_bps": 7}', 7),
        ('The form is {"return_bps": 0}.\n```json\n{"return_bps": 7}\n```', 7),
        ('{"forecast": {"return_bps": 8}}', 8),
        ('{"return_bps": "1,250"}', 1250),
        ('{"return_bps": "−35"}', -35),
        ('{"return_bps": −35}', -35),
        ('{"return_bps": "+35 bps"}', 35),
        ([{"type": "thinking", "thinking": "…"}, {"type": "text", "text": '{"return_bps": 3}'}], 3),
    ],
)
def test_a_forecast_is_found(content, bps):
    assert read(content).answer["return_bps"] == bps


@pytest.mark.parametrize(
    "content",
    [
        None,
        "",
        "35",
        "About 35 bps.",
        '{"return_bps": 1,250}',
        '{"return_bps": "1,25"}',
        '{"return_bps": "0,250"}',
        '{"return_bps": "1.5%"}',
        '{"return_bps": "10-20"}',
        '{"return_bps": null}',
        '{"return_bps": true}',
        '{"return_bps": NaN}',
        '{"return_bps": 1e999}',
        '{"return_bps": [35]}',
        '{"return_bps": 35, "return_bps": -35}',
        '{"return_bps": 35',
        '<think>{"return_bps": 35}',
        'Bull: {"return_bps": 50}. Bear: {"return_bps": -50}',
        '{"return_bps": 50} No, wait: {"return_bps": -1,250}',
        '{"a":' * 50_000,
        '{"return_bps": ' + "9" * 5000 + "}",
    ],
    ids=lambda content: repr(content)[:40],
)
def test_what_cannot_be_read_is_never_a_number(content):
    ending = read(content)
    assert (ending.outcome, ending.answer) == ("unparsable", None)


def test_other_endings():
    assert read(None, "length").outcome == read('{"return_bps": 5}', "length").outcome == "truncated"
    assert read(None, refusal="No.").outcome == read("", "content_filter").outcome == "refused"
    assert read("I'm sorry, but I can’t provide financial forecasts.").outcome == "refused"


def test_a_bad_confidence_or_second_asset_is_dropped_and_the_forecast_kept():
    answer = read('{"return_bps": 5, "confidence": 60, "tlt_return_bps": "2%"}', assets=["TLT"]).answer
    assert answer == {"return_bps": 5, "confidence": None, "tlt_return_bps": None}


@given(st.text(st.characters(exclude_characters="<")), st.floats(-1e4, 1e4))
def test_no_preamble_changes_the_number(preamble, bps):
    assert read(f"{preamble}\n{json.dumps({'return_bps': bps})}").answer["return_bps"] == bps
