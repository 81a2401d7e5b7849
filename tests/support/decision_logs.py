"""Decision logs: one made up to match the published study's totals, and random ones."""

import numpy as np
import pandas as pd

# rule, agent, eligible, events, mean return in bps
_STUDY = [
    (0, 1, True, 294, 47.7),
    (0, -1, True, 8, -143.5),
    (0, 0, True, 245, (547 * 67.4 - 294 * 47.7 + 8 * 143.5) / 245),
    (1, 0, True, 4, 600.0),
    (1, -1, True, 2, 500.0),
    (1, 1, True, 74, (80 * 90.0 - 3400) / 74),
    (-1, 0, True, 2, 108.8),
    (-1, -1, True, 41, (43 * 45.0 - 217.6) / 41),
    (0, 0, False, 53, -400.0),
]


def study_log():
    """The study's counts and its means by transition. The returns about those means are simulated."""
    rng = np.random.default_rng(1)
    parts = []
    for rule, agent, eligible, events, mean_bps in _STUDY:
        noise = rng.normal(0, 1200, events)
        returns = mean_bps + noise - noise.mean()
        parts.append(pd.DataFrame({"rule": rule, "agent": agent, "return_bps": returns, "eligible": eligible}))
    log = pd.concat(parts).sample(frac=1, random_state=1).reset_index(drop=True)
    days = pd.Timestamp("2020-01-15") + pd.to_timedelta(log.index // 44 * 105, "D")
    return log.assign(
        id=[f"e{number}" for number in log.index],
        ticker=[f"F{number % 44}" for number in log.index],
        decided_at=days.strftime("%Y-%m-%d"),
        window_start=(days + pd.Timedelta(days=1)).strftime("%Y-%m-%d"),
    )


def random_log(seed, events=120, firms=9):
    rng = np.random.default_rng(seed)
    rule, eligible = rng.integers(-1, 2, events), rng.random(events) < 0.85
    return pd.DataFrame(
        {
            "ticker": [f"F{firm}" for firm in rng.integers(firms, size=events)],
            "rule": rule,
            "agent": np.where(eligible & (rng.random(events) < 0.7), rng.integers(-1, 2, events), rule),
            "return_bps": 100 * rng.normal(0.5, 4, events).round(),
            "eligible": eligible,
            "decided_on": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=events), "D"),
        }
    )
