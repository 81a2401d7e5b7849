"""The compiled loop behind the reassignment test."""

import numpy as np

from finbench.graders.compiled import kernel


@kernel
def reassign(
    returns: np.ndarray, starts: np.ndarray, changes: np.ndarray, counts: np.ndarray, draws: int, seed: np.uint64
) -> tuple[np.ndarray, np.ndarray]:
    """The total payoff and the number of wins of each draw. `returns` is shuffled in place.

    Pool p is `returns[starts[p]:starts[p + 1]]`, and `counts[p, k]` of its events get `changes[p, k]`. The last and
    commonest change takes whatever a partial Fisher-Yates shuffle leaves, so at most two thirds are ever drawn. A
    pool is finished before the next begins, which keeps it in the processor's cache.
    """
    payoffs, wins = np.zeros(draws), np.zeros(draws, np.int64)
    state = seed
    last = changes.shape[1] - 1
    for p in range(len(starts) - 1):
        pool = returns[starts[p] : starts[p + 1]]
        size = np.uint64(len(pool))
        rest = changes[p, last]
        pool_total, pool_wins = 0.0, 0
        for value in pool:
            pool_total += value
            pool_wins += rest * value > 0
        for draw in range(draws):
            payoff, won, place = rest * pool_total, pool_wins, np.uint64(0)
            for k in range(last):
                total, ups, downs = 0.0, 0, 0
                for _ in range(counts[p, k]):
                    # SplitMix64 (Steele, Lea and Flood, 2014), inline: a call to numpy's generator would cost more
                    # than all the rest. Scaling 32 bits to the range is uneven by under size / 2³².
                    state += np.uint64(0x9E3779B97F4A7C15)
                    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                    pick = place + (((bits >> np.uint64(32)) * (size - place)) >> np.uint64(32))
                    value = pool[pick]
                    pool[pick] = pool[place]
                    pool[place] = value
                    place += np.uint64(1)
                    total += value
                    ups += value > 0
                    downs += value < 0
                change = changes[p, k]
                payoff += (change - rest) * total
                won += ups * (int(change > 0) - int(rest > 0)) + downs * (int(change < 0) - int(rest < 0))
            payoffs[draw] += payoff
            wins[draw] += won
    return payoffs, wins
