import pytest

from finbench.harness.models.chat import Request
from tests.support import vendors
from tests.support.calling import tool_loop
from tests.support.endpoint import completion

SENTENCE = "Revenue rose 12% to $4,310 million, and the board declared a dividend. "  # About 19 tokens


def counting(tokens, **message):
    return completion("ok", usage={"prompt_tokens": tokens, "completion_tokens": 5}, **message)


@pytest.mark.parametrize(
    ("text", "tokens", "settings", "is_cut"),
    [
        (SENTENCE * 1000, 4096, {}, True),
        (SENTENCE * 220, 2050, {}, True),  # Just over a window of 4,096, of which half is kept.
        (SENTENCE * 330, 4096, {}, True),  # More tokens than words, but a whole window exactly.
        (SENTENCE * 1000, 6000, {}, True),
        (SENTENCE * 1000, 300, {"provider": "ollama"}, True),
        (SENTENCE * 1000, 4096, {"detect_truncation": False}, False),
        (SENTENCE * 1000, 100, {}, False),
        (SENTENCE * 215, 4096, {}, False),
        (("Total" + " " * 200 + "-" * 200 + "\n") * 400, 2048, {}, False),
        ("营业收入同比增长百分之十二，" * 300, 2048, {}, False),
    ],
    ids=range(10),
)
def test_a_cut_prompt_is_no_answer_and_is_paid_for(call, endpoint, text, tokens, settings, is_cut):
    called = call(counting(tokens), request=Request([{"role": "user", "content": text}]), **settings)
    assert (called.reply is None) == is_cut
    assert not is_cut or (called.halt.outcome, f"read {tokens:,} tokens" in called.halt.detail) == (
        "provider_error",
        True,
    )
    assert called.row.known_usd == pytest.approx((tokens + 20) / 1e6)
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(("tokens", "is_cut"), [(3500, True), (3950, False)])
def test_a_conversation_that_grows_cannot_count_fewer_tokens(call, tokens, is_cut):
    called = call(counting(3900, tool_calls=[vendors.CALL]), counting(tokens), talk=tool_loop)
    assert (called.halt is not None and "3,900 at the step before" in called.halt.detail) == is_cut
