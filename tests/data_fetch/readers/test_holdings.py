import pandas as pd
import pytest

from finbench.core.errors import InputError
from finbench.data_fetch.readers import read_holdings

HEADER = "fund,quarter,filing_date,accepted_at,cusip,ticker,value,shares\n"
ROW = "Alpha,Q2 2024,2024-08-14,,001234567,NA,100,10\n"


def test_cusips_stay_text_and_an_acceptance_time_is_preferred(save):
    holdings = read_holdings(save(HEADER + ROW + "Beta,2024Q2,2024-08-14,2024-08-14 16:30,37833100,AAPL,1,1\n")).table
    assert holdings["cusip"].tolist() == ["001234567", "037833100"]
    assert holdings["ticker"].tolist() == ["NA", "AAPL"]
    assert holdings["date_only"].tolist() == [True, False]
    assert holdings["published_at"][1] == pd.Timestamp("2024-08-14T20:30Z")
    assert set(holdings["report_date"]) == {pd.Timestamp("2024-06-30")}


def test_equal_lots_are_kept_but_a_filing_in_two_files_counts_once(save):
    paths = save(HEADER + ROW + ROW)
    assert read_holdings(paths + paths).table["shares"].sum() == 20
    with pytest.raises(InputError, match="with other holdings"):
        read_holdings(paths + save(HEADER + ROW, "other.csv"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("001234567", "3.78E+107", "made a number by a spreadsheet"),
        ("2024-08-14", "2024-06-30", "is not after the quarter"),
        (",10\n", ",-10\n", "is negative"),
        (",10\n", ",\n", "gives no amount"),
    ],
)
def test_faulty_rows_are_refused(save, old, new, message):
    with pytest.raises(InputError, match=f"row 2.*{message}"):
        read_holdings(save(HEADER + ROW.replace(old, new)))
