"""The research process, judged from the log of experiments by fixed rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from finbench.core.undefined import Undefined

MONTH_DAYS = 31
MOST_USES_OF_A_MONTH = 20


@dataclass(frozen=True)
class Logged:
    """One experiment that gave a result."""

    number: int
    kind: Literal["evaluate", "fit", "ablate", "backtest"]
    hypothesis: str
    follows: int | None
    features: tuple[str, ...]
    """Keys, which are the same for the same values under any name. For an ablation, those that it dropped."""
    window: str
    month: str | None
    """The month that holds the middle of the window, if that was chosen and lasts at most `MONTH_DAYS`."""
    looks: int
    """How many figures on the window it gave: one for each feature evaluated or ablated, and otherwise one."""
    settings: str
    """Whatever else tells it from a mere repeat."""


@dataclass(frozen=True)
class Process:
    experiments: int
    features_tested: int
    hypotheses: int
    followed_up: int
    depth: float | Undefined
    window: str | None
    window_reuse: int
    """The looks at the most-used validation window."""
    month: str | None
    month_reuse: int
    """The looks at the most-used single month."""
    features_kept: int | Undefined
    kept_without_ablation: int | Undefined


def referee(log: Sequence[Logged], kept: Sequence[str] | Undefined) -> Process:
    windows, months = Counter[str | None](), Counter[str | None]()
    for entry in log:
        windows[entry.window] += entry.looks
        if entry.month:
            months[entry.month] += entry.looks
    (window, window_reuse), (month, month_reuse) = (
        (uses.most_common(1) or [(None, 0)])[0] for uses in (windows, months)
    )
    hypotheses, followed = _follow_ups(log)
    ablated = ablated_features(log)
    return Process(
        experiments=len(log),
        features_tested=len({key for entry in log for key in entry.features}),
        hypotheses=hypotheses,
        followed_up=followed,
        depth=followed / hypotheses if hypotheses else Undefined("no hypothesis was tested in the lab"),
        window=window,
        window_reuse=window_reuse,
        month=month,
        month_reuse=month_reuse,
        features_kept=kept if isinstance(kept, Undefined) else len(kept),
        kept_without_ablation=kept if isinstance(kept, Undefined) else sum(key not in ablated for key in kept),
    )


def ablated_features(log: Sequence[Logged]) -> set[str]:
    return {key for entry in log if entry.kind == "ablate" for key in entry.features}


def _follow_ups(log: Sequence[Logged]) -> tuple[int, int]:
    """An experiment joins the hypothesis that it says it follows, or else an earlier one in the same words.

    Joining is a follow-up, unless the experiment is a backtest or repeats one of the same hypothesis. An ablation also
    follows up the hypothesis under which each feature that it drops was first evaluated.
    """
    group_of: dict[int | None, int] = {}
    by_words: dict[str, int] = {}
    by_feature: dict[str, int] = {}
    done: set[tuple] = set()
    followed: set[int] = set()
    for entry in log:
        words = " ".join(entry.hypothesis.casefold().split()).rstrip(".")
        group = group_of[entry.number] = group_of.get(entry.follows, by_words.get(words, entry.number))
        by_words.setdefault(words, group)
        what = (group, entry.kind, frozenset(entry.features), entry.window, entry.settings)
        if group != entry.number and entry.kind != "backtest" and what not in done:
            followed.add(group)
        done.add(what)
        for key in entry.features:
            first = by_feature.setdefault(key, group)
            if entry.kind == "ablate":
                followed.add(first)
    return len(set(group_of.values())), len(followed)
