"""Settling: verify, get prices, score each lock by its own rule, and put the results beside it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from finbench import __version__
from finbench.core.undefined import as_json
from finbench.data_fetch.readers import read_prices, require_ticker
from finbench.preregistration.commits import SETTLED
from finbench.preregistration.git import now
from finbench.preregistration.history import Entry
from finbench.preregistration.leaderboard import Board, Leaderboard, board_of, leaderboard_of, measure_all
from finbench.preregistration.pool import Pool, key_of, pools
from finbench.preregistration.results_file import Results, SettledOutcome, write_results
from finbench.preregistration.supply import Supplier
from finbench.preregistration.verdicts import Verification
from finbench.preregistration.verification import Register
from finbench.tracks.text.frozen import Frozen


@dataclass(frozen=True)
class SettledLock(Board):
    results: str | None
    """The file beside the lock, once some event has matured."""
    changed: bool


@dataclass(frozen=True)
class Settlement:
    verification: Verification
    locks: Sequence[SettledLock]
    leaderboard: Leaderboard | None
    """None when a lock that was named fails verification."""
    prices: str | None
    """Where they came from."""


@dataclass(frozen=True)
class PriceSource:
    files: Sequence[Path]
    columns: Mapping[str, str]
    supplier: Supplier
    tell: Callable[[str], None]

    @property
    def name(self) -> str:
        # The address may come from the author's own finbench.toml, so a reader has to see it.
        services = self.supplier.services
        return ", ".join(file.name for file in self.files) or getattr(services, f"{services.price_source}_url")

    def read(self, register: Register) -> pd.DataFrame | None:
        """None when none were given and no window has closed."""
        every = pools([entry.lock for entry in register.counted])
        files = self.files or self._fetched(every)
        if not files:
            return None
        reading = read_prices(files, self.columns if self.files else {})
        for note in reading.notes:
            self.tell(note)
        if every and not reading.table["ticker"].isin([pool.rule.benchmark for pool in every]).any():
            require_ticker(reading.table, every[0].rule.benchmark, "benchmark")
        return reading.table

    def _fetched(self, every: Sequence[Pool]) -> Sequence[Path]:
        tickers: dict[str, None] = {}
        first_entries = []
        for pool in every:
            events = pool.events()
            if len(closed := events[events["exit_at"] <= now()]):
                tickers |= dict.fromkeys([pool.rule.benchmark, *pool.rule.other_assets, *sorted(set(closed["ticker"]))])
                first_entries.append(closed["entry_at"].min().date())
        return self.supplier.prices(list(tickers), min(first_entries)) if tickers else ()


def settle(register: Register, named: Sequence[Path], source: PriceSource) -> Settlement:
    """The locks named, or all. The leaderboard is always of all."""
    verification = register.verification(named)
    asked = register.named(named)
    if any(not verdict.ok for verdict in asked):
        return Settlement(verification, (), None, None)
    prices = source.read(register)
    measured, notes = measure_all(register, prices)
    frozen = {lock.name: one.frozen for one in measured for lock in one.pool.locks}
    entries = [entry for entry in register.counted if not asked or entry.lock.name in {v.name for v in asked}]
    locks = [_settle_one(entry, frozen[entry.lock.name], register, source.name) for entry in entries]
    return Settlement(
        verification, locks, leaderboard_of(register, measured, notes), None if prices is None else source.name
    )


def _settle_one(entry: Entry, frozen: Frozen, register: Register, source: str) -> SettledLock:
    board = board_of(Pool([entry.lock]), frozen, register)
    if board.state == "pending":
        return SettledLock(**vars(board), results=None, changed=False)
    ids = {key_of(event): event.id for event in entry.lock.events}
    rows = frozen.outcomes[frozen.outcomes["id"].isin(ids)].join(frozen.events["beta"], on="id")
    rows = rows.assign(id=rows["id"].map(ids)).sort_values(["entry_date", "id"], kind="stable").astype(object)
    outcomes = tuple(SettledOutcome(**row) for row in rows.where(rows.notna(), None).to_dict("records"))
    results = Results(lock=entry.lock.name, lock_sha256=entry.sha256, state=board.state, outcomes=outcomes)
    figures = as_json({name: getattr(board, name) for name in ("come_back", "text", "pnl_is_interim", "pnl")})
    path = entry.beside(SETTLED)
    changed = write_results(
        register.history.repository.root / path,
        results,
        figures | {"prices": source, "finbench": __version__},
        # Prices that lack some of its tickers must not replace a whole back-test with a part of one.
        only_for_outcomes=board.carried > 0,
    )
    return SettledLock(**vars(board), results=path, changed=changed)
