"""A rollout's features. Their code runs in a sandbox; the host keeps their values, and can always make them again."""

import asyncio
import hashlib
import json
import re
import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from finbench.core.files import replacing
from finbench.graders.alpha.diversity import sensitivity
from finbench.harness.sandbox import Limits, Workspace
from finbench.tracks.research.r1.confined import INSIDE, Isolated, read_output, temporary_folder
from finbench.tracks.research.r1.market import Market

MOST_IN_A_CALL = 64
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,59}")
_PROBE_ROWS = 5000
_SAMPLE_ROWS = 20_000
_CACHE_BYTES = 4 << 30


class FeatureError(Exception):
    """The model's code failed. The message is for the model."""


@dataclass(frozen=True)
class Feature:
    name: str
    key: str
    """A hash of its values."""
    source: str
    missing_share: float
    price_score: float
    liquidity_score: float


def sample_path(rollout_folder: Path, key: str) -> Path:
    """The feature's values on public rows that are the same for every rollout, for the referee's correlations."""
    return rollout_folder / "features" / f"{key}.npy"


class FeatureStore:
    def __init__(self, market: Market, isolated: Isolated, limits: Limits, cache: Path, rollout: Path | None) -> None:
        self._market, self._isolated, self._cache, self._rollout = market, isolated, cache, rollout
        self._limits = limits

    async def compute(self, source: str, names: Sequence[str]) -> list[Feature]:
        """The named functions of `source`, or with no names all its public ones."""
        sample = await asyncio.to_thread(lambda: self._market.public)
        probe_rows = min(_PROBE_ROWS, int(np.diff(sample.edges).min()) // 2)
        size = len(sample) + 3 * probe_rows * len(sample.symbols)
        limits = replace(self._limits, disk_mb=self._limits.disk_mb + (4 * size * MOST_IN_A_CALL >> 20))
        async with temporary_folder() as folder:
            (scratch := folder / "scratch").mkdir()
            (scratch / "features.py").write_text(source, encoding="utf-8", errors="replace")
            shutil.copyfile(INSIDE / "run_features.py", scratch / "run_features.py")
            command = shlex.join(["python", "run_features.py", str(MOST_IN_A_CALL), str(probe_rows), *names])
            result = await self._isolated(Workspace(self._market.data, scratch, limits), command)
            if result.limit:
                raise FeatureError(f"the features were stopped at the {result.limit} limit")
            if result.exit_code:
                raise FeatureError(result.output.strip() or f"the features ended with exit code {result.exit_code}")
            names = names or _listed(scratch)
            return [
                await asyncio.to_thread(self._keep, name, source, scratch / f"{number}.f4", size)
                for number, name in enumerate(names)
            ]

    async def values(self, features: Sequence[Feature]) -> list[np.ndarray]:
        """Finite, with 0 for what was missing."""
        found = {f.key: self._open(f.key) for f in features if self._path(f.key).exists()}
        while lost := [feature for feature in features if feature.key not in found]:
            together = [feature for feature in lost if feature.source == lost[0].source][:MOST_IN_A_CALL]
            again = await self.compute(lost[0].source, [feature.name for feature in together])
            found |= {old.key: self._open(new.key) for old, new in zip(together, again, strict=True)}
        return [found[feature.key] for feature in features]

    async def restore_samples(self, features: Iterable[Feature]) -> None:
        """Those that stayed on a machine that was lost. One that now fails is constant, and correlates with nothing."""
        assert self._rollout
        lost = [feature for feature in features if not sample_path(self._rollout, feature.key).exists()]
        for source in dict.fromkeys(feature.source for feature in lost):
            together = [feature for feature in lost if feature.source == source]
            try:
                values = await self.values(together)
            except FeatureError:
                values = [np.zeros(len(self._market.public), np.float32)] * len(together)
            for feature, own in zip(together, values, strict=True):
                self._save_sample(feature.key, own)

    def _save_sample(self, key: str, values: np.ndarray) -> None:
        if self._rollout:
            chosen = np.random.default_rng(0).choice(len(values), min(len(values), _SAMPLE_ROWS), replace=False)
            with replacing(sample_path(self._rollout, key)) as partial:
                np.save(partial, values[chosen])

    def _keep(self, name: str, source: str, file: Path, size: int) -> Feature:
        written = read_output(file, 4 * size)
        if len(written) != 4 * size:
            raise FeatureError(f"{name} left no values")
        raw = np.frombuffer(written, np.float32)
        finite, rows = np.isfinite(raw), len(self._market.public)
        cleaned = np.where(finite, raw, np.float32(0))
        values, (original, other_prices, other_liquidity) = cleaned[:rows], cleaned[rows:].reshape(3, -1)
        key = hashlib.sha256(values.data).hexdigest()[:16]
        self._make_room(values.nbytes)
        self._path(key).unlink(missing_ok=True)  # An earlier copy may be mapped.
        np.save(self._path(key), values)
        self._save_sample(key, values)
        scores = (round(sensitivity(original, swapped), 4) for swapped in (other_prices, other_liquidity))
        return Feature(name, key, source, float(1 - finite[:rows].mean()), *scores)

    def _make_room(self, each_bytes: int) -> None:
        oldest_first = sorted(self._cache.iterdir(), key=lambda path: path.stat().st_mtime_ns)
        for path in oldest_first[: -max(_CACHE_BYTES // each_bytes, MOST_IN_A_CALL)]:
            path.unlink()

    def _open(self, key: str) -> np.ndarray:
        return np.asarray(np.load(self._path(key), mmap_mode="r"))

    def _path(self, key: str) -> Path:
        return self._cache / f"{key}.npy"


def _listed(scratch: Path) -> list[str]:
    try:
        names = json.loads(read_output(scratch / "names.json", 100_000))
    except (ValueError, RecursionError):
        names = None
    if not isinstance(names, list) or not 0 < len(names) <= MOST_IN_A_CALL:
        raise FeatureError("the features left no values")
    for name in names:
        if not isinstance(name, str) or not NAME.fullmatch(name):
            raise FeatureError(f"{str(name)[:80]} cannot name a feature: use at most 60 letters, digits and _")
    return names
