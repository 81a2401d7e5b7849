"""The four kinds of experiment, as figures. Each returns the part of its record that is its own."""

import asyncio
import math
from collections.abc import Sequence

import numpy as np

from finbench.graders.alpha.folds import Folds, fold_moments
from finbench.graders.alpha.performance import Performance, measure
from finbench.harness.trial import Json
from finbench.tracks.research.lab import LabError
from finbench.tracks.research.r1.features import Feature, FeatureStore
from finbench.tracks.research.r1.market import Market
from finbench.tracks.research.r1.notebook import Fit
from finbench.tracks.research.r1.windows import Window, read_window

FEWEST_TRAINING_ROWS = 100


class Studies:
    """The solver is imported on first use, since numba would slow every command that lists the tracks."""

    def __init__(self, market: Market, store: FeatureStore, cost_bps: float) -> None:
        self.market, self.store, self._cost_bps = market, store, cost_bps
        self._latest: tuple[object, Folds] | None = None

    async def evaluate(self, features: Sequence[Feature], window: Window) -> Json:
        folds = await self._folds(features, window)
        pooled = sum(folds.validation[1:], folds.validation[0])
        each = np.array([moments.correlation[-1, :-1] for moments in (pooled, *folds.validation)]).T
        rows = [
            {name: value for name, value in vars(feature).items() if name != "source"} | _ics(ics[0], ics[1:])
            for feature, ics in zip(features, each, strict=True)
        ]
        return {"features": rows, "settings": {}, "noise": self._noise(folds)}

    async def fit(self, features: Sequence[Feature], window: Window, alpha: float, l1_ratio: float) -> Json:
        from finbench.graders.alpha.elastic_net import Penalty, fit, validate

        folds, penalty = await self._folds(features, window), Penalty(alpha, l1_ratio)
        if folds.training[0].rows < FEWEST_TRAINING_ROWS:
            raise LabError(f"a fit trains on the bars before its window, and {window.name} has too few before it")
        found, final = await asyncio.to_thread(lambda: (validate(folds, penalty), fit(folds.everything, penalty)))
        overlap = np.abs(np.nan_to_num(folds.everything.correlation[:-1, :-1]))
        np.fill_diagonal(overlap, 0)
        columns = {"mean": final.means, "weight": final.weights, "standardised_weight": final.standardised}
        columns["largest_correlation"] = overlap.max(axis=1)
        rows = [row | {name: float(v[at]) for name, v in columns.items()} for at, row in enumerate(_named(features))]
        settings = {"alpha": alpha, "l1_ratio": l1_ratio}
        return {"features": rows, "settings": settings, "noise": self._noise(folds)} | _ics(found.ic, found.fold_ics)

    async def ablate(self, fit: Fit, window: Window, groups: Sequence[Sequence[Feature]]) -> Json:
        from finbench.graders.alpha.elastic_net import Penalty, validate

        folds, penalty = await self._folds(fit.features, window), Penalty(fit.alpha, fit.l1_ratio)
        dropped = [[], *([fit.features.index(feature) for feature in group] for group in groups)]
        whole, *rest = await asyncio.to_thread(lambda: [validate(folds, penalty, without) for without in dropped])
        ablations = [
            {
                "without": [feature.name for feature in group],
                "gain": float(np.nan_to_num(whole.ic) - np.nan_to_num(v.ic)),
            }
            | _ics(v.ic, v.fold_ics)
            for group, v in zip(groups, rest, strict=True)
        ]
        features = _named([feature for group in groups for feature in group])
        settings = {"fit": fit.number, "groups": len(groups)}
        return {"features": features, "settings": settings, "ablations": ablations} | _ics(whole.ic, whole.fold_ics)

    async def backtest(self, fit: Fit, max_exposure: float) -> Performance:
        """On the fit's validation window, each row predicted by a model that was trained before it."""
        from finbench.graders.alpha.elastic_net import Penalty, validate, validation_predictions

        window = read_window(fit.window, self.market)
        folds, values = await self._folds(fit.features, window), await self.store.values(fit.features)

        def work() -> Performance:
            models = validate(folds, Penalty(fit.alpha, fit.l1_ratio)).models
            sample, predictions = validation_predictions(self.market.public, values, window.spans, models)
            return measure(sample, predictions, max_exposure, self._cost_bps, np.random.default_rng(0))

        return await asyncio.to_thread(work)

    async def _folds(self, features: Sequence[Feature], window: Window) -> Folds:
        """A fit is usually followed by its ablations and its backtest, which need the same sums."""
        what = ([feature.key for feature in features], window.name)
        if self._latest is None or self._latest[0] != what:
            values = await self.store.values(features)
            self._latest = what, await asyncio.to_thread(fold_moments, self.market.public, values, window.spans)
        return self._latest[1]

    def _noise(self, folds: Folds) -> float:
        """The standard error of a slow feature's IC, as targets overlap. Symbols that move together add to it."""
        return math.sqrt(self.market.facts.horizon / max(1, sum(moments.rows for moments in folds.validation)))


def _named(features: Sequence[Feature]) -> list[Json]:
    return [{"name": feature.name, "key": feature.key} for feature in features]


def _ics(ic: float, fold_ics: Sequence[float] | np.ndarray) -> Json:
    pooled, *each = (float(value) if np.isfinite(value) else None for value in (ic, *fold_ics))
    return {"ic": pooled, "fold_ics": each}
