import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from finbench.graders.factors.parser import MAX_DEPTH, ExpressionError, parse


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("-($Close / ref($close, 1) - 1)", "Mul(-1, Sub(Div(close, Ref(close, 1)), 1))"),
        ("high - low - open * 2", "Sub(Sub(high, low), Mul(open, 2))"),
        ("-close ** 2 ^ -0.5", "Mul(-1, Pow(close, Pow(2, -0.5)))"),
        ("close > open + 1e-3", "Greater(close, Add(open, 0.001))"),
        ("Corr(close,\n volume, 10.0) * −2", "Mul(Corr(close, volume, 10), -2)"),
    ],
)
def test_spellings(text, meaning):
    assert parse(text).text == meaning
    assert parse(meaning) == parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ref(close, -1)", "would look ahead, at character 12: Ref(close, ▶-1)"),
        ("Delta(close, -5)", "would look ahead"),
        ("Ref(close, 1 - 2)", "whole number of bars"),
        ("Mean(close, 2.5)", "whole number of bars"),
        ("Mean(close, 10d)", "no unit"),
        ("Std(close, 1)", "from 2 to 5,000"),
        ("Mean(close, 5001)", "from 1 to 5,000"),
        ("Mean(clsoe, 5)", "did you mean close?), at character 6"),
        ("Stdd(close, 5)", "did you mean Std?"),
        ("Corr(close, 5)", "Corr(x, y, n) takes 3 arguments, not 2"),
        ("Mean(close, 5", "expected ',' or ')' and found the end"),
        ("Mean(, 5)", "use single quotes"),
        ("low < close < high", "do not chain"),
        ("close.__class__", "found '.'"),
        ("__import__('os')", "no function is called __import__"),
        ("1 + 2", "uses no field"),
        ("close * 1e999", "too large"),
        ("", "found the end"),
        ("close\x1b[2J", "\\x1b"),
        ("(" * 5000 + "close", "40 levels"),
        ("-" * 5000 + "close", "40 levels"),
        ("close" + "+close" * 50, "40 levels"),
        ("+".join(["(" + "*".join(["low"] * 11) + ")"] * 10), "limit of 200"),
        (" " * 10_001, "10,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_errors_point_at_the_place(text, message):
    with pytest.raises(ExpressionError) as raised:
        parse(text)
    assert message in str(raised.value) and "▶" in str(raised.value) and "\n" not in str(raised.value)


def test_the_deepest_expression_parses_back_from_its_own_text():
    deepest = parse("-1" + "*close" * (MAX_DEPTH - 1))
    assert deepest.depth == MAX_DEPTH and parse(deepest.text) == deepest


def test_keys_and_structures():
    first, swapped, tuned = map(parse, ("2 * Corr(low, high, 5)", "Corr(high,low,5)*2.0", "3 * Corr(high, low, 9)"))
    assert first.key == swapped.key != tuned.key
    assert first.structure == tuned.structure != parse("2 * Cov(low, high, 5)").structure
    assert parse("low - high").key != parse("high - low").key


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"(),+-*/<^ 5", "**", "close", "Mean(", "Abs(", "0", ",3)", *"$e.é٣\0"])))
def test_any_text_parses_or_is_refused(pieces):
    with contextlib.suppress(ExpressionError):
        found = parse("".join(pieces))
        assert parse(found.text) == found
