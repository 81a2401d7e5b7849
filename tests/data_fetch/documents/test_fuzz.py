"""Damaged files give a result or one clean error. FINBENCH_FUZZ_CASES makes the run longer."""

import io
import json
import os
import random
import re

from finbench.core.errors import FinbenchError
from finbench.data_fetch.documents.extract import extract
from finbench.data_fetch.jobs.bars import parse_klines
from finbench.data_fetch.jobs.job import unzip
from tests.support import made_up
from tests.support.replay import read

CASES = int(os.environ.get("FINBENCH_FUZZ_CASES", 300))
SPLINTERS = [
    *b"<table> </table> <tr> <td> </td> <pre> </pre> <sup> </sup> <DOCUMENT> </DOCUMENT> <TEXT> <!-- <![CDATA[".split(),
    *b"&#0; &#xD800; &#1; &#11; \x00 \xff\xfe \xe2\x80 99999999999999999999999 -1 1e999 nan".split(),
    *b"| $ ( ) <a/href=//[>".split(),
    *[
        b"<td colspan=99999 rowspan=0>",
        b"\n",
        b"\r",
        b" " * 500,
        b"<p>Item 7.</p>",
        b"<p>Item 2.02</p>",
        "²٣İ".encode(),
    ],
]


def damaged(raw, rng):
    for _ in range(rng.choice([1, 1, 2, 5, 20])):
        at = rng.randrange(len(raw) + 1)
        end = at + rng.choice([1, 8, 200, 5000])
        digits = re.compile(rb"\d+").search(raw, at)
        raw = rng.choice(
            [
                raw[:at] + raw[end:],
                raw[:at] + rng.choice(SPLINTERS) + raw[at:],
                raw[:at] + rng.randbytes(3) + raw[at + 3 :],
                raw[:at] + raw[at:end] * 3 + raw[end:],
                raw[: digits.start()] + rng.choice([b"", b"0", b"99", *SPLINTERS]) + raw[digits.end() :]
                if digits
                else raw,
                raw[:at] if rng.random() < 0.2 else raw,
            ]
        )
    return raw


def fuzz(parse, samples, cases):
    outcomes = set()
    for case in range(cases):
        rng = random.Random(case)
        try:
            parse(damaged(rng.choice(samples), rng))
            outcomes.add("read")
        except FinbenchError as error:
            assert "\n" not in str(error), case
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def as_json(raw):
    return json.dumps(extract(io.BytesIO(raw)), allow_nan=False, ensure_ascii=False).encode()


def test_made_up_documents():
    samples = [
        made_up.eight_k(),
        made_up.ten_k(made_up.PROSE, made_up.PROSE).encode(),
        made_up.submission("10-K", ("10-K", made_up.ten_k(made_up.STUB)), ("EX-13", made_up.annual_report())),
        made_up.thirteen_f("2024-03-31", [("111111111", 5, 10), ("222222222", 6, 10, "Put"), ("333333333", 7, 1)]),
        made_up.fed_statement("June 18, 2025"),
        made_up.fed_minutes(),
        made_up.fed_calendar(("20250618", "July 09, 2025")),
    ]
    fuzz(as_json, samples, 5 * CASES)


def test_real_documents(real_data):
    files = [
        file
        for folder in ("edgar_raw/8k", "edgar_raw/13f", "edgar_raw/annual", "wire/fed")
        for file in sorted(real_data.glob(folder + "/*"))
    ]
    fuzz(as_json, [raw for raw in map(read, files) if len(raw) < 600_000], CASES // 3)


def test_bars():
    fuzz(parse_klines, [made_up.klines(1_735_689_540_000, 20).encode()], CASES)


def test_archives():
    fuzz(lambda raw: unzip(io.BytesIO(raw)), [made_up.zipped(made_up.PROSE)], CASES)
