"""The correction's trees: trained with LightGBM, and kept as arrays."""

import os
from typing import Any

import numpy as np

from starcast.arrays import Bools, Floats, State
from starcast.kernels.trees import DEPTH, sum_trees

# LightGBM's threads spin 300,000 times at each wait, which on a busy machine stalls the fit.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
_SETTINGS = {
    "objective": "l2",
    "boost_from_average": False,
    "max_depth": DEPTH,
    "num_leaves": 24,
    "lambda_l2": 50,
    "feature_fraction": 0.4,
    "max_bin": 31,
    "bin_construct_sample_cnt": 8000,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class Booster:
    """Bins the inputs once, for several sets of trees."""

    def __init__(self, inputs: Floats, threads: int, seed: int) -> None:
        import lightgbm

        leaf = int(np.clip(len(inputs) / 50, 20, 200))
        self.settings = _SETTINGS | {"min_data_in_leaf": leaf, "num_threads": threads, "seed": seed}
        self.rows = lightgbm.Dataset(inputs, np.zeros(len(inputs)), params=self.settings)
        self.rows.construct()

    def trees(self, targets: Floats, rate: float, rounds: int, used: Bools | None = None) -> State:
        import lightgbm

        spread = max(float(targets.std()), 1e-9)  # The settings suit targets of unit variance.
        rows = self.rows.set_label(targets / spread)
        if used is not None:
            rows = rows.subset(np.flatnonzero(used).tolist())
        settings = self.settings | {"learning_rate": rate}
        fitted = lightgbm.train(settings, rows, rounds, keep_training_booster=True)
        return _as_arrays(fitted.dump_model()["tree_info"], spread)


def predict(trees: State, inputs: Floats) -> Floats:
    return sum_trees(inputs, trees["columns"], trees["thresholds"], trees["leaves"])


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
