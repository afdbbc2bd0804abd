"""The correction's smooth part: a ridge regression whose slopes vary with a few leading inputs.

Most of what `bayes` misses is small and nearly linear, which trees learn only slowly from noisy
ratings.
"""

import numpy as np

from starcast.arrays import Bools, Floats, State
from starcast.engines import Engine
from starcast.kernels.standard import MISSING, standardized
from starcast.models.auto.inputs import GATES

_PENALTY = 5000.0
_GATE_WEIGHT = 0.6  # A change of slope is expected to be smaller than the slope.
_SHARE = 0.8  # The rest is left to the trees, which shrinks what only one of the two sees.
_CHUNK = 4096


def fit(inputs: Floats, residuals: Floats, held: Bools, engine: Engine) -> tuple[State, State]:
    """The regression without the `held` rows, and with them."""
    sample = np.ma.masked_equal(inputs[:: 1 + len(inputs) // 10_000], MISSING).astype(float)
    centers, deviations = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
    varies = deviations > 1e-6 * np.abs(centers)
    sharpness = np.divide(1, deviations, out=np.zeros(len(centers)), where=varies)
    units = {"centers": centers.astype(np.float32), "sharpness": sharpness.astype(np.float32)}

    def gram(rows: Floats) -> Floats:
        width = (1 + GATES) * inputs.shape[1] + 2
        total, room = np.zeros((width, width)), np.ones((_CHUNK, width), np.float32)
        for chunk in np.array_split(rows, 1 + len(rows) // _CHUNK):
            (found, gates), terms = _in_units(units, inputs[chunk]), room[: len(chunk)]
            for gate, products in enumerate(np.hsplit(terms[:, :-2], 1 + GATES)):
                np.multiply(found, gates[:, gate, None], out=products)
            terms[:, -1] = residuals[chunk]  # After the column of ones.
            total += terms.T @ terms
        return total

    def solved(total: Floats) -> State:
        system = total[:-1, :-1] + _PENALTY * np.eye(len(total) - 1)
        weights = (_SHARE * np.linalg.solve(system, total[-1, :-1])).astype(np.float32)
        return units | {"slopes": weights[:-1].reshape(1 + GATES, -1), "level": float(weights[-1])}

    parts = [*np.array_split(np.flatnonzero(~held), 5), np.flatnonzero(held)]
    *kept, rest = engine.map(gram, parts)
    return solved(np.sum(kept, axis=0)), solved(np.sum(kept, axis=0) + rest)


def predict(line: State, inputs: Floats) -> Floats:
    """Not by a matrix product, whose rounding depends on the number of rows."""
    found, gates = _in_units(line, inputs)
    gated = np.einsum("pk,gk->pg", found, line["slopes"])
    return np.einsum("pg,pg->p", gated, gates) + line["level"]


def _in_units(units: State, inputs: Floats) -> tuple[Floats, Floats]:
    found = standardized(inputs, units["centers"], units["sharpness"])
    gates = np.ones((len(found), 1 + GATES), np.float32)
    gates[:, 1:] = _GATE_WEIGHT * found[:, :GATES]
    return found, gates
