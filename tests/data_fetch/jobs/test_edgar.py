import hashlib
import subprocess
import sys
from datetime import date

import pandas as pd
import pytest

from finbench.core.errors import InputError
from finbench.data_fetch.jobs.filings import fetch_mdna, fetch_releases
from finbench.data_fetch.jobs.wanted import Window
from finbench.data_fetch.net.faults import Stopped, Unreachable
from finbench.data_fetch.readers import read_events
from finbench.runs.table_files import write_table
from tests.support.made_up import DELIVERIES, PROSE, STUB, annual_report, eight_k, submission, ten_k
from tests.support.replay import IDENTITY, NO_SUCH_FILE, THROTTLE_PAGE, Reply, closed_port_url

YEAR = Window(date(2025, 1, 1), date(2025, 12, 31))


def numbered(number):
    return {"accession": f"0000000009-25-{number:06}", "accepted": f"20250{number}03163000"}


@pytest.fixture
def filings(replay):
    replay.add_company("WDG", 7)
    return [replay.add_filing(7, eight_k(**numbered(number))) for number in (3, 6)]


def reasons(job):
    return [drop.reason for drop in job.dropped]


@pytest.mark.parametrize("name", ["events.jsonl.gz", "events.csv", "events.parquet"])
def test_releases_become_events_at_the_headers_time(replay, filings, new_job, tmp_path, name):
    job = new_job()
    write_table(fetch_releases(job, ["WDG"], YEAR), tmp_path / name)
    events = read_events([tmp_path / name]).table
    assert list(events.published_at) == [pd.Timestamp("2025-03-03 21:30Z"), pd.Timestamp("2025-06-03 20:30Z")]
    assert events.text.str.startswith("Widget Reports").all()
    assert {request.headers["User-Agent"] for request in replay.seen} == {IDENTITY}
    assert job.client.receipts[replay.url + filings[0]].sha256 == hashlib.sha256(replay.files[filings[0]]).hexdigest()


def test_everything_left_out_is_counted(replay, new_job):
    for ticker, cik in (("WDG", 7), ("WDG-B", 7), ("QUIET", 8)):
        replay.add_company(ticker, cik)
    replay.add_filing(7, eight_k(**numbered(1)), older=True)
    replay.add_filing(7, eight_k(("EX-99.1", DELIVERIES), **numbered(2)))
    replay.add_filing(7, eight_k(**numbered(3)), items="12.02,8.01")
    replay.add_filing(7, eight_k(**numbered(4)).replace(b"\t8-K", b"\t8-K/A"))
    replay.add_filing(7, eight_k(**numbered(5))[:-80])
    replay.files[replay.add_filing(7, eight_k(**numbered(6)))] = NO_SUCH_FILE
    releases = fetch_releases(job := new_job(), ["WDG", "WDG-B", "QUIET", "GONE"], YEAR)
    assert list(releases.quarterly_results) == [True, False]
    expected = ["the same filer as WDG", "not among", "no 8-K", "an amendment", "the submission is cut", "not found"]
    assert [reason[: len(start)] for reason, start in zip(reasons(job), expected, strict=True)] == expected
    assert not job.is_unfinished


def test_a_second_run_fetches_only_what_is_new_or_damaged(replay, filings, new_job, tmp_path):
    fetch_releases(first := new_job(), ["WDG"], YEAR)
    first.client.cache._path(replay.url + filings[0], ".gz").write_bytes(b"torn")
    latest = replay.add_filing(7, eight_k(**numbered(9)))
    assert len(fetch_releases(new_job(), ["WDG"], YEAR)) == 3
    assert [replay.hits(path) for path in (*filings, latest, "company_tickers")] == [2, 1, 1, 1]


def test_older_pages_are_read_only_when_the_dates_reach_them(replay, filings, new_job):
    replay.add_filing(7, eight_k(**numbered(1)), older=True)
    assert len(fetch_releases(new_job(), ["WDG=7"], Window(date(2025, 2, 1), YEAR.until))) == 2
    assert replay.hits("submissions-001") == 0


def test_a_ticker_that_has_passed_to_another_filer_is_pointed_out(replay, filings, new_job):
    replay.add_company("OLD", 8, "Newcomer Inc.")
    fetch_releases(job := new_job(), ["OLD=7"], YEAR)
    assert "OLD now belongs to Newcomer Inc. (CIK 8)" in job.notes[0]
    del replay.files["/files/company_tickers.json"]
    job.client.cache.forget(replay.url + "/files/company_tickers.json")
    releases = fetch_releases(job := new_job(), ["OLD=7"], YEAR)
    assert len(releases) == 2 and not job.notes


@pytest.mark.parametrize(
    "fault",
    [Reply(status=503), Reply(b"<SEC-HEADER>", cut_short=True), Reply(b"", 429, {"Retry-After": "0"}), Reply(b"")],
)
def test_a_passing_fault_is_retried(replay, filings, new_job, fault):
    replay.faults[filings[0]] = [fault]
    assert len(fetch_releases(new_job(), ["WDG"], YEAR)) == 2


@pytest.mark.parametrize("fault", [Reply(status=500), Reply(b"<html>Sign in to this network</html>")])
def test_a_lasting_fault_costs_one_filing_and_is_not_cached(replay, filings, new_job, fault):
    replay.faults[filings[0]] = [fault] * 4
    assert len(fetch_releases(job := new_job(), ["WDG"], YEAR)) == 1
    assert job.is_unfinished
    replay.faults.clear()
    assert len(fetch_releases(new_job(), ["WDG"], YEAR)) == 2


@pytest.mark.parametrize("status", [200, 403, 429])
def test_a_throttle_ends_the_job_at_once_and_the_next_run_goes_on(replay, filings, new_job, status):
    replay.faults[filings[1]] = [Reply(THROTTLE_PAGE, status)]
    with pytest.raises(Stopped, match="wait 10 minutes"):
        fetch_releases(new_job(), ["WDG"], YEAR)
    assert replay.hits(filings[1]) == 1
    assert len(fetch_releases(new_job(), ["WDG"], YEAR)) == 2
    assert replay.hits(filings[0]) == 1


def test_no_identity_no_request(replay, filings, new_job):
    with pytest.raises(InputError, match="FINBENCH_IDENTITY"):
        fetch_releases(new_job(identity=None), ["WDG"], YEAR)
    assert not replay.seen


def test_no_network(new_job):
    with pytest.raises(Unreachable, match="cannot reach EDGAR at 127"):
        fetch_releases(new_job(closed_port_url()), ["WDG"], YEAR)


def test_three_processes_with_their_own_caches_share_the_rate_limit(replay, tmp_path):
    script = """
import pathlib, sys, httpx
from finbench.data_fetch.net.pace import Pace
with httpx.Client() as client:
    for _ in range(8):
        with Pace(sys.argv[1], 10, pathlib.Path(sys.argv[2])).turn():
            client.get(sys.argv[1])
"""
    processes = [subprocess.Popen([sys.executable, "-c", script, replay.url, tmp_path]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    times = sorted(request.at for request in replay.seen)
    assert len(times) == 24
    assert min(later - earlier for earlier, later in zip(times, times[10:], strict=False)) >= 1


def test_mdna_takes_the_main_document_and_the_whole_submission_only_for_a_stub(replay, new_job):
    replay.add_company("WDG", 7)
    paths = []
    for number, main, exhibits in (
        (1, ten_k(PROSE, PROSE), []),
        (2, ten_k(STUB), [("EX-13", annual_report())]),
        (3, ten_k(STUB), []),
    ):
        paths.append(
            replay.add_filing(7, submission("10-K", ("10-K", main), *exhibits, **numbered(number)), primary="k.htm")
        )
        replay.files[paths[-1].rpartition("/")[0] + "/k.htm"] = main.encode()
    header = b"<!--\n<SEC-HEADER>\n<ACCEPTANCE-DATETIME>20250102180000\n<TYPE>10-K\n<FILING-DATE>20250103\n-->"
    replay.files[paths[0].replace(".txt", "-index-headers.html")] = header
    reports = fetch_mdna(job := new_job(), ["WDG"], YEAR)
    assert list(reports.source) == ["Item 7", "EX-13"]
    assert reports.published_at[0] == "2025-01-03T06:00:00-05:00"
    assert [replay.hits(path) for path in paths] == [0, 1, 1]
    assert "incorporated by reference" in reasons(job)[0]


def test_recorded_lists_on_both_clocks_give_the_true_times(replay, new_job, real_data):
    replay.add_recordings(real_data)
    releases = fetch_releases(new_job(), ["AAPL", "NVDA", "TSLA"], Window(date(2025, 8, 20), date(2025, 10, 31)))
    assert releases[["published_at", "quarterly_results"]].to_numpy().tolist() == [
        ["2025-10-30T16:30:35-04:00", True],
        ["2025-08-27T16:22:14-04:00", True],
        ["2025-10-02T09:04:54-04:00", False],
    ]
    reports = fetch_mdna(new_job(), ["CRR=1009672"], Window(date(2018, 1, 1), date(2018, 12, 31)))
    assert list(reports.published_at) == ["2018-03-08T06:00:00-05:00"]
