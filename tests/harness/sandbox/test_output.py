from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from finbench.harness.sandbox.output import STARTED, Output


@given(st.binary(max_size=80) | st.text().map(str.encode), st.integers(1, 60), st.lists(st.integers(0, 120)))
def test_however_it_arrives_output_is_the_whole_or_its_two_ends(printed, limit, cuts):
    stream, output = b"warning" + STARTED.encode() + printed, Output(limit)
    for start, end in pairwise([0, *sorted(cuts), None]):
        output.add(stream[start:end])
    if len(printed) > limit:
        gap = f"\n[... {len(printed) - limit} bytes omitted ...]\n".encode()
        printed = printed[: limit // 2] + gap + printed[limit // 2 - limit :]
    assert output.text() == printed.decode(errors="replace")


def test_duckdbs_progress_bar_is_dropped_but_other_carriage_returns_are_not():
    bar = "\r 43% ▕███▎   ▏ (~2 seconds remaining)    \r100% ▕███████▏ (00:00:04.43 elapsed)     \n"
    output = Output(1000)
    output.add(f"{STARTED}{bar}a,b\r1,2\r\n".encode())
    assert output.text() == "\na,b\r1,2\r\n"
