"""The audit's reassignment test beside vectorised numpy, and its growth with the number of events.

uv run python benchmarks/reassignment.py
"""

import time

import numpy as np
import pandas as pd

from finbench.graders.audit.policy_value import AuditTerms, audit
from finbench.graders.audit.pools import Pools
from finbench.graders.audit.significance import by_reassignment

DRAWS = 5000
PEER_EVENTS = 10_000
CELLS = 500_000
"""Draws times events in one numpy batch, which bounds its memory."""


def decisions(events):
    """The published study's mix: four in five events flat, and just over half of those changed."""
    rng = np.random.default_rng(0)
    rule = rng.choice([-1, 0, 1], events, p=[0.06, 0.82, 0.12])
    from_flat = rng.choice([-1, 0, 1], events, p=[0.015, 0.448, 0.537])
    agent = np.where(rule == 0, from_flat, rule * (rng.random(events) > 0.06))
    columns = {"rule": rule, "agent": agent, "return_bps": rng.normal(60, 1000, events), "eligible": True}
    return pd.DataFrame({"ticker": np.arange(events) // 16, **columns}).astype({"ticker": "str"})


def shuffled(rng, returns, draws, _):
    return rng.permuted(np.broadcast_to(returns, (draws, len(returns))), axis=1)


def partitioned(rng, returns, draws, edges):
    return returns[np.argpartition(rng.random((draws, len(returns)), np.float32), edges, axis=1)]


def with_numpy(pools, place):
    """The payoffs alone. finbench's test also counts each draw's wins, and bins the draws."""
    rng, totals = np.random.default_rng(0), np.zeros(DRAWS)
    for pool in range(len(pools.sizes)):
        returns, change = pools.return_bps[pools.pool == pool], np.sort(pools.change[pools.pool == pool]).astype(float)
        batch, edges = max(1, CELLS // len(returns)), np.flatnonzero(np.diff(change))
        for done in range(0, DRAWS, batch):
            totals[done : done + batch] += place(rng, returns, min(batch, DRAWS - done), edges) @ change
    return totals


def cpu_seconds(repeats, function, *arguments):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def main():
    audit(decisions(100), AuditTerms())
    print(" events  finbench  µs/event  whole audit  permuted  argpartition  speed-up   (CPU seconds)")
    speed_ups, per_event = [], []
    for events in (723, 10_000, 30_000, 100_000):
        log = decisions(events)
        pools = Pools(log["rule"].to_numpy(), (log["agent"] - log["rule"]).to_numpy(), log["return_bps"].to_numpy())
        ours = cpu_seconds(5, by_reassignment, pools, DRAWS, np.random.default_rng(0))
        per_event.append(ours / events)
        line = f"{events:7,}  {ours:8.4f}  {1e6 * ours / events:8.1f}  {cpu_seconds(2, audit, log, AuditTerms()):11.3f}"
        if events <= PEER_EVENTS:
            places = (shuffled, partitioned)
            assert all(abs(with_numpy(pools, place).std() / pools.null_deviation_bps - 1) < 0.05 for place in places)
            peers = [cpu_seconds(5 if events < 1000 else 2, with_numpy, pools, place) for place in places]
            speed_ups.append(min(peers) / ours)
            line += f"  {peers[0]:8.3f}  {peers[1]:12.3f}  {speed_ups[-1]:7.1f}x"
        print(line)
    if min(speed_ups) < 5 or per_event[-1] > 1.5 * per_event[1]:
        raise SystemExit("missed a target: 5 times as fast as numpy, and a steady time per event from 10,000 on")


if __name__ == "__main__":
    main()
