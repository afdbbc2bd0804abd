"""Learns from the replays what `bayes` misses, and checks that it helps."""

import numpy as np

from starcast.arrays import Bools, Floats, State
from starcast.engines import Engine
from starcast.kernels.standard import MISSING
from starcast.models.auto import boosting, ridge
from starcast.models.auto.replays import Replay

_PROBE_RATE, _PROBE_ROUNDS = 0.3, 16
_FURTHER = 1.3  # With all the rows and a slower rate, boosting can go on for longer.
_LEAST_TO_JUDGE = 100  # Validation rows.
_SELDOM = 0.001
_ERRORS = 1.7  # Standard errors of gain that the best of the rounds may show by chance.


def train(replays: list[Replay], rate: float, engine: Engine, seed: int) -> State | None:
    """The correction, and how much of it helps within the period and ahead of it; None if none.

    A quick probe is validated on the latest cut and on a quarter of the folds' users. It decides
    where the correction helps, and how far to boost. `replays` is emptied, to save memory.
    """
    latest = len(replays[-1].ahead) * (sum(replay.ahead[0] for replay in replays) > 1)
    inputs = np.concatenate([batch for replay in replays for batch in replay.inputs])
    misses, users, ahead = map(np.concatenate, zip(*(r[1:] for r in replays), strict=True))
    replays.clear()
    held = (~ahead & (users % 4 == 0)) | (np.arange(len(ahead)) >= len(ahead) - latest)
    if min(held.sum(), (~held).sum()) < _LEAST_TO_JUDGE:
        return None

    def left_by(line: State) -> Floats:
        found = engine.map_rows(lambda rows: ridge.predict(line, inputs[rows]), len(inputs), 8192)
        return misses - np.concatenate(found)

    probe_line, line = ridge.fit(inputs, misses, held, engine)
    booster, left = boosting.Booster(inputs, engine.threads, seed), left_by(probe_line)
    probe = booster.trees(left, _PROBE_RATE, _PROBE_ROUNDS, ~held)
    gains = misses[held] ** 2 - (left[held] - _by_round(probe, inputs[held])) ** 2
    rounds, helps = _judged(gains, ahead[held])
    if not helps.any():
        return None
    trees = booster.trees(left_by(line), rate, round(_FURTHER * rounds * _PROBE_RATE / rate))
    needed = np.flatnonzero((inputs[::8] == MISSING).mean(axis=0) < _SELDOM)
    return {"line": line, "trees": trees, "helps": helps, "needed": needed}


def predict(correction: State, inputs: Floats) -> Floats:
    """Nothing for a pair that lacks an input which the replays had: it is unlike any of them."""
    step = ridge.predict(correction["line"], inputs) + boosting.predict(correction["trees"], inputs)
    return np.where((inputs == MISSING)[:, correction["needed"]].any(axis=1), 0, step)


def _by_round(trees: State, inputs: Floats) -> Floats:
    steps = [
        boosting.predict({key: array[at : at + 1] for key, array in trees.items()}, inputs)
        for at in range(len(trees["leaves"]))
    ]
    return np.cumsum(steps, axis=0)


def _judged(gains: Floats, ahead: Bools) -> tuple[int, Floats]:
    """The best number of rounds, and the share of the correction to apply in each kind of replay.

    The share grows with the evidence: a correction that barely validates is mostly noise.
    """
    helps, rounds = np.zeros(2), [1]
    for kind in (0, 1):
        here = gains[:, ahead == kind]
        if here.shape[1] >= _LEAST_TO_JUDGE:
            best = int(here.mean(axis=1).argmax())
            gain, by_chance = here[best].mean(), _ERRORS * here[best].std() / np.sqrt(here.shape[1])
            if gain > by_chance:
                helps[kind] = 1 - (by_chance / gain) ** 2
                rounds.append(best + 1)
    return max(rounds), helps
