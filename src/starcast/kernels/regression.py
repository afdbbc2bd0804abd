"""One Gibbs sweep over a sparse regression, for eight targets at once.

With residuals r, entity precisions p and a feature's values x, its weight w has precision
P = 1/variance + sum(p x^2) and mean (sum(p x r) + w sum(p x^2)) / P.
"""

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import kernel
from starcast.kernels.lanes import LANES, load, root, spread, store
from starcast.kernels.normal import mixed, normal


@kernel
def sweep_features(
    starts: Ints,
    entities: Ints,
    values: Floats,
    groups: Ints,
    variances: Floats,
    seed: int,
    cells: Floats,
    weights: Floats,
    means: Floats,
    sums: Floats,
) -> None:
    """Redraw `weights`, and keep the residuals in step.

    A row of `cells` is an entity's residuals, then its precisions. `means` receives each weight's
    conditional mean. A row of `sums` receives a group's sum of squared means, then how many of
    its weights the data determine: their ratio estimates the group's variance.
    """
    for feature in range(len(starts) - 1):
        first, last = np.uint64(starts[feature]), np.uint64(starts[feature + 1])
        pull = evidence = spread(0)
        for cell in range(first, last):
            at, value = entities[cell] * 2 * LANES, spread(values[cell])
            weighted = load(cells, at + LANES) * value
            pull += weighted * load(cells, at)
            evidence += weighted * value
        here, group = feature * LANES, groups[feature]
        old = load(weights, here)
        variance = spread(1) / (evidence + spread(1) / load(variances, group * LANES))
        mean = (pull + evidence * old) * variance
        store(means, here, mean)
        key = mixed(np.uint64(seed), feature)
        for lane in range(LANES):
            weights[feature, lane] = normal(key, lane)
        new = mean + load(weights, here) * root(variance)
        store(weights, here, new)
        at = group * 2 * LANES
        store(sums, at, load(sums, at) + mean * mean)
        store(sums, at + LANES, load(sums, at + LANES) + evidence * variance)
        for cell in range(first, last):
            at = entities[cell] * 2 * LANES
            store(cells, at, load(cells, at) - spread(values[cell]) * (new - old))
