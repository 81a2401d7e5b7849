"""Every text track on real texts and prices, against returns that were computed independently."""

import pandas as pd
import pytest
from scipy import stats

TEXTS = {
    "b1": ["headlines/tech_2022_2024", "headlines/dow_2025"],
    "b2": ["articles/opinion_2025"],
    "b3": ["mdna/mdna"],
    "b4": ["releases/edgar_8k_timed", "releases/edgar_ex99_april_2020"],
    "b6": ["transcripts/calls_2016_2020", "transcripts/calls_2025", "transcripts/calls_2026"],
    "b7": ["fomc/statements", "fomc/minutes"],
}
PRICES = ["us_adj_close", "us_adj_close_extra_2024_2026", "release_firms_ohlcv_2019_2020"]


def run_on(finbench, real_data, track, paths, *flags):
    inputs = [part for path in paths for part in ("--events", real_data / path)]
    inputs += [part for name in PRICES for part in ("--prices", real_data / f"prices/{name}.parquet")]
    scores = finbench("run", track, "--model", "builtin/lexicon", *inputs, *flags, "--out", "run", "--json")
    for subject in ("events", "predictions"):
        finbench("export", "run", subject, "--to", f"{subject}.parquet")
    predictions = pd.read_parquet("predictions.parquet").query("arm == 'text'")[["id", "asset", "model", "return_bps"]]
    return scores, predictions.merge(pd.read_parquet("events.parquet"))


def spearman(rows):
    rows = rows.dropna(subset="outcome_bps")
    return stats.spearmanr(rows["return_bps"], rows["outcome_bps"]).statistic


@pytest.mark.parametrize("track", TEXTS)
def test_outcomes_agree_with_the_reference_and_the_ic_with_scipy(finbench, real_data, track):
    paths = [f"{name}.jsonl.gz" for name in TEXTS[track]]
    scores, rows = run_on(finbench, real_data, track, paths, "--limit", 1008, "--set", "max_chars=5000")
    reference = pd.read_csv(real_data / "prices/event_returns.csv.gz", keep_default_na=False, na_values="")
    reference = reference[reference["file"].isin(TEXTS[track])]
    scored = rows
    rows = rows.merge(reference, on="id", suffixes=("", "_reference"))
    assert rows["id"].nunique() == min(len(reference), 1008)

    # The reference ignores early closes, so it enters before a text of that afternoon was public.
    moved = rows[rows["entry_date"] != rows["entry_date_reference"]]
    assert moved["entry_date_reference"].str[5:].str.match("07-03|11-2|12-24").all()
    assert moved["published_at"].str[11:13].between("13", "15").all()
    same = rows.drop(moved.index)
    days = 20 if track in ("b2", "b3") else 5
    exposure = {"b1": same["beta"], "b7": 0}.get(track, 1)
    expected = same[f"ret_{days}d"].where(same["asset"] != "TLT", same["tlt_5d"]) - exposure * same[f"spy_{days}d"]
    assert same["outcome_bps"].tolist() == pytest.approx((1e4 * expected).tolist(), abs=0.05)

    own = scored[scored["asset"] == scored["ticker"]]
    assert scores.row()["ic"] == pytest.approx(
        sum(len(kind) * spearman(kind) for _, kind in own.groupby("kind")) / len(own)
    )


def test_b5_runs_beside_its_position_weight_baseline(finbench, real_data):
    scores, rows = run_on(finbench, real_data, "b5", ["holdings/holdings_13f.csv.gz"])
    row = scores.row("builtin/position-weight")
    assert row["n"] > 300
    assert row["ic"] == pytest.approx(spearman(rows[rows["model"] == "builtin/position-weight"]))


def test_t1_runs_on_real_prices(finbench, real_data, working_sandbox):
    data = real_data / "prices/megacap_ohlcv_2004_2024.parquet"
    result = finbench("run", "t1", "--model", "builtin/careful", "--data", data, "--seeds", 2, "--out", "run", "--json")
    assert result.row(family="execution")["perfect"] == 2
