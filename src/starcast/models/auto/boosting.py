"""Trains the correction with LightGBM, and keeps its trees as arrays."""

from typing import Any

import numpy as np

from starcast.arrays import Bools, Floats, State
from starcast.kernels.trees import DEPTH, sum_trees
from starcast.models.auto.replays import Replay
from starcast.models.bayes.priors import K

_SETTINGS = {
    "objective": "l2",
    "boost_from_average": False,
    "max_depth": DEPTH,
    "num_leaves": int(K("NL", 24)),
    "lambda_l2": K("L2", 50),
    "feature_fraction": K("FF", 0.4),
    "max_bin": 31,
    "bin_construct_sample_cnt": 20_000,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
_PROBE_RATE, _PROBE_ROUNDS = 0.2, 40
_LEAST_TO_JUDGE = 100  # Validation rows.


def train(replays: list[Replay], rate: float, threads: int, seed: int) -> State | None:
    """The trees, and whether they apply within the period and ahead of it; None if neither.

    A quick probe is validated on the latest cut and on a quarter of the folds' users. It decides
    where the correction helps, and how far to boost.
    """
    import lightgbm

    rows = Replay(*map(np.concatenate, zip(*replays, strict=True)))
    residuals = rows.answers - rows.stars
    spread = max(float(residuals.std()), 1e-9)
    held = ~rows.ahead & (rows.users % 4 == 0)
    if sum(replay.ahead[0] for replay in replays) > 1:
        held[-len(replays[-1].ahead) :] = True
    if min(held.sum(), (~held).sum()) < _LEAST_TO_JUDGE:
        return None
    leaf = int(np.clip(len(held) / 50, 20, K("ML", 200)))
    settings = _SETTINGS | {"min_data_in_leaf": leaf, "num_threads": threads, "seed": seed}
    every = lightgbm.Dataset(rows.inputs, residuals / spread, params=settings).construct()

    def boosted(data: Any, rate: float, rounds: int) -> State:
        booster = lightgbm.train(
            settings | {"learning_rate": rate}, data, rounds, keep_training_booster=True
        )
        return _as_arrays(booster.dump_model()["tree_info"], spread)

    probe = boosted(every.subset(np.flatnonzero(~held).tolist()), _PROBE_RATE, _PROBE_ROUNDS)
    rounds, helps = _judged(probe, rows.inputs[held], residuals[held], rows.ahead[held])
    if not helps.any():
        return None
    return boosted(every, rate, round(K("MORE", 1.5) * rounds * _PROBE_RATE / rate)) | {
        "helps": helps
    }


def correction(trees: State, inputs: Floats) -> Floats:
    return sum_trees(inputs, trees["columns"], trees["thresholds"], trees["leaves"])


def _judged(probe: State, inputs: Floats, residuals: Floats, ahead: Bools) -> tuple[int, Bools]:
    """The best number of rounds, and whether the correction helps within the period and ahead."""
    steps = [
        correction({key: array[at : at + 1] for key, array in probe.items()}, inputs)
        for at in range(len(probe["leaves"]))
    ]
    gains = residuals**2 - (residuals - np.cumsum(steps, axis=0)) ** 2
    helps, rounds = np.zeros(2, bool), [1]
    for regime in (False, True):
        here = gains[:, ahead == regime]
        if here.shape[1] >= _LEAST_TO_JUDGE:
            best = int(here.mean(axis=1).argmax())
            helps[int(regime)] = here[best].mean() > here[best].std() / np.sqrt(here.shape[1])
            rounds += [best + 1] * int(helps[int(regime)])
    import os

    if os.environ.get("V"):
        print(rounds, helps, len(inputs))
    return max(rounds), helps


def _as_arrays(trees: list[dict[str, Any]], scale: float) -> State:
    """Complete trees. Below an early leaf, every row goes left."""
    inner = 2**DEPTH - 1
    columns = np.zeros((len(trees), inner), np.uint32)
    thresholds = np.full((len(trees), inner), np.inf)
    leaves = np.zeros((len(trees), inner + 1), np.float32)
    for number, tree in enumerate(trees):
        waiting = [(0, tree["tree_structure"])]
        while waiting:
            at, node = waiting.pop()
            if at >= inner:
                leaves[number, at - inner] = node["leaf_value"] * scale
            elif "leaf_value" in node:
                waiting.append((2 * at + 1, node))
            else:
                columns[number, at], thresholds[number, at] = (
                    node["split_feature"],
                    node["threshold"],
                )
                waiting += [(2 * at + 1, node["left_child"]), (2 * at + 2, node["right_child"])]
    return {"columns": columns, "thresholds": thresholds, "leaves": leaves}
