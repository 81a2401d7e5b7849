"""An execution track's table: how many of each model's episodes were right."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

import pandas as pd

from finbench.core.undefined import Undefined
from finbench.harness.models.card import ModelCard
from finbench.harness.results import outcome_counts, spend
from finbench.harness.trial import OWN_OUTCOMES
from finbench.tracks.execution.instance import AnswerKey
from finbench.tracks.track import labels

_NONE_GRADED = Undefined("no episode was graded")


@dataclass(frozen=True)
class ExecutionRow:
    track: str
    model: str
    runs: int
    """Episodes that were graded. One that failed through no fault of the model is not."""
    planned: int
    coverage: float
    perfect: int
    """Episodes with every statistic inside the strict band."""
    strict: float | Undefined
    loose: float | Undefined
    """The share of statistics inside the band, averaged over graded episodes."""
    mistakes: Mapping[str, int]
    flags: tuple[str, ...]
    outcomes: Mapping[str, int]
    cost_usd: float | Undefined
    cost_bound_usd: float | Undefined


def score_episodes(
    track: str, trials: pd.DataFrame, keys: Mapping[str, AnswerKey], cards: Mapping[str, ModelCard], *, simulated: bool
) -> list[ExecutionRow]:
    rows = []
    for name, own in trials.groupby("model", sort=False):
        graded = own[own["outcome"].isin(OWN_OUTCOMES)]
        # An episode that the model itself ended without an answer has every statistic wrong.
        answers = [(keys[item], answer or {}) for item, answer in zip(graded["item"], graded["answer"], strict=True)]
        grades = [key.grade(answer) for key, answer in answers]
        rows.append(
            ExecutionRow(
                track=track,
                model=name,
                runs=len(graded),
                planned=len(own),
                coverage=len(graded) / len(own),
                perfect=sum(grade.perfect for grade in grades),
                strict=fmean(grade.strict for grade in grades) if grades else _NONE_GRADED,
                loose=fmean(grade.loose for grade in grades) if grades else _NONE_GRADED,
                mistakes=dict(Counter(mistake for key, answer in answers if (mistake := key.mistake_in(answer)))),
                flags=(
                    *labels(cards[name], simulated_data=simulated),
                    *["unfinished trials"] * (len(graded) < len(own)),
                ),
                outcomes=outcome_counts(own),
                **vars(spend(own)),
            )
        )
    return sorted(rows, key=lambda row: (row.perfect / max(row.runs, 1), row.runs), reverse=True)
