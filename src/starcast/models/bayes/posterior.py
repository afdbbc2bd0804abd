"""The posterior in the size of one draw.

Effects and sensitivities are averaged. Factors rotate as the chain moves, so only their product
has a mean: short runs of draws are stacked side by side, and the stack is cut back to its leading
singular vectors as it grows. Attribute weights ride along as extra rows, which gives newcomers
factors on the same axes.
"""

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.sharded import SIDES, Sharded, ShardedSide
from starcast.engines import Engine
from starcast.kernels.lanes import padded, table
from starcast.models.bayes import features
from starcast.models.bayes.scoring import unrated

_STACKED_RUNS, _SHORTEST_RUN = 24, 4
_ENOUGH_LACKING = 25  # So many entities say as much as a block's average does.
_AVERAGED = ("cuts", "drifts", "mood_means")


def start(data: Sharded, rank: int, draws: int) -> State:
    run = max(-(-draws // _STACKED_RUNS), _SHORTEST_RUN)
    sums: State = {"draws": 0, "total": draws, "run": run, "rank": rank}
    return sums | {name: {"counts": getattr(data, name).counts} for name in SIDES}


def add(sums: State, chain: State, size: int) -> None:
    """Take in one sweep."""
    sums["draws"] += 1
    for key in _AVERAGED:
        _add(sums, key, chain[key])
    for name in SIDES:
        side, total = chain[name], sums[name]
        _add(total, "class_precisions", side["class_precisions"])
        _add(total, "noise", 1 / side["precisions"])
        _add(total, "effect_doubts", side["doubts"][:, 0])
        _add(total, "effect_variances", side["variances"][:, 0])
        _add(total, "effect_squares", np.square(side["means"][:, 0]))
        # A conditional mean carries less noise than a draw. The users' were taken given these
        # very items, so their product is still unbiased.
        _add(total, "run", side["means"] if name == "users" else side["vectors"])
        _add(total, "run_weights", side["weight_means"])
        if name == "items":
            _add(total, "effects", side["means"][:, 0])
    if sums["draws"] % sums["run"] == 0 or sums["draws"] == sums["total"]:
        _close_run(sums, chain, size)


def finish(
    sums: State, data: Sharded, plans: State, link: State, dates: State, engine: Engine
) -> State:
    draws = sums["draws"]
    cuts, drifts, moods = ((sums[key] / draws).astype(np.float32) for key in _AVERAGED)
    fitted: State = {"link": link | {"cuts": cuts}, "size": 2 + sums["users"]["stack"].shape[1]}
    fitted["timeline"] = dates and dates | {"drifts": drifts, "moods": moods}
    fitted["users"], fitted["items"] = engine.map(
        lambda name: _finish_side(sums[name], draws, getattr(data, name), plans[name]), SIDES
    )
    fitted["items"]["block_means"] = _block_means(fitted["items"], data.items)
    for name, other in zip(SIDES, SIDES[::-1], strict=True):
        fitted[name] |= _for_folding(fitted[name], sums[name], fitted[other], sums[other]["counts"])
    return fitted


def _add(sums: State, key: str, values: Floats) -> None:
    if key in sums:
        sums[key] += values
    else:
        sums[key] = np.array(values)


def _close_run(sums: State, chain: State, size: int) -> None:
    length = (sums["draws"] - 1) % sums["run"] + 1
    stacks, importance = [], []
    for name, other in zip(SIDES, SIDES[::-1], strict=True):
        total, side = sums[name], chain[name]
        run = np.vstack([total.pop("run"), total.pop("run_weights")])
        _add(total, "scalars", run[:, :2])
        factors = run[:, 2:size] / np.float32(np.sqrt(length * sums["total"]))
        stacks.append(np.hstack([total["stack"], factors]) if "stack" in total else factors)
        importance.append(np.sqrt(total["counts"] + 1, dtype=np.float32))
        # What the rest of the vector's uncertainty adds to a rating's, with a typical partner.
        partner, shares = chain[other]["vectors"], sums[other]["counts"].astype(np.float32)
        energy = (shares / shares.sum()) @ np.square(partner)
        energy[1], energy[0] = energy[0], 0
        _add(total, "taste_doubts", length * side["doubts"] @ energy)
        total["sensitivity_variance"] = float(side["variances"][:, 1].mean())
        _add(total, "taste_variance", length * side["variances"] @ energy)
    keep = padded(int(1.5 * sums["rank"]) + 4) - 4
    if stacks[0].shape[1] > keep:
        stacks = _compressed(stacks, importance, keep)
    sums["users"]["stack"], sums["items"]["stack"] = stacks


def _compressed(stacks: list[Floats], importance: list[Floats], keep: int) -> list[Floats]:
    """Narrower tables with nearly the same product, above all where there are many ratings."""
    roots = []
    for stack, scale in zip(stacks, importance, strict=True):
        weighted = stack[: len(scale)] * scale[:, None]
        squares, axes = np.linalg.eigh((weighted.T @ weighted).astype(float))
        roots.append(axes * np.sqrt(np.maximum(squares, 0) / np.sum(scale**2, dtype=float)))
    left, strengths, right = np.linalg.svd(roots[0].T @ roots[1])
    scale = np.where(strengths > 1e-6 * strengths[0], strengths, np.inf)[:keep] ** -0.5
    return [
        stacks[0] @ (roots[1] @ right[:keep].T * scale).astype(np.float32),
        stacks[1] @ (roots[0] @ left[:, :keep] * scale).astype(np.float32),
    ]


def _finish_side(total: State, draws: int, of: ShardedSide, plan: State) -> State:
    size = 2 + total["stack"].shape[1]
    rows = table(len(total["stack"]), size + 2)
    rows[:, :2], rows[:, 2:size] = total["scalars"] / draws, total["stack"]
    vectors, weights = rows[: of.size], rows[of.size :]
    if "effects" in total:
        vectors[:, 0] = total["effects"] / draws
    wander = np.maximum(total["effect_squares"] / draws - np.square(vectors[:, 0]), 0)
    side = {
        "plan": plan,
        "vectors": vectors,
        "weights": weights,
        "noise": total["noise"] / np.float32(draws),
        "effect_doubts": (wander + total["effect_doubts"] / draws).astype(np.float32),
        "taste_doubts": (total["taste_doubts"] / draws).astype(np.float32),
        "class_noise": (draws / total["class_precisions"]).astype(np.float32),
        "class_variances": (total["effect_variances"] / draws).astype(np.float32),
        "taste_variances": (total["taste_variance"] / draws).astype(np.float32),
        "mean_effect": float(np.average(vectors[:, 0], weights=of.counts)),
    }
    side["fills"] = _fills(side, of)
    side["stranger"] = list(unrated(side, of.attributes.stranger, np.zeros(1, np.int64)))
    # An entity with no ratings is a newcomer, whether it was listed before the fit or after.
    bare = np.flatnonzero(of.counts == 0)
    priors = unrated(side, of.attributes.take(bare), of.counts[bare])
    for key, values in priors._asdict().items():
        side[key][bare] = values
    return side


def _fills(side: State, of: ShardedSide) -> Floats:
    """What each block of features adds to the vector of a newcomer who lacks it.

    Nothing, where enough rated entities lack it to have shown what that means. Otherwise the
    block holds an arbitrary part of the overall level, and its average must stand in.
    """
    fills, shares = [], np.sqrt(of.counts)
    for block, weights in features.weighted_blocks(side, of.attributes, of.counts):
        has = block.holders(of.size)
        totals = np.bincount(block.columns, block.values * shares[block.entities], block.width)
        average = totals @ weights / max(float(shares @ has), 1)
        fills.append(average / (1 + np.count_nonzero(shares[~has]) / _ENOUGH_LACKING))
    return np.array(fills, np.float32)


def _block_means(side: State, of: ShardedSide) -> Floats:
    """What each block of features adds to the effect, on average over the ratings."""
    means = []
    for block, weights in features.weighted_blocks(side, of.attributes, of.counts):
        effects = block.values * weights[block.columns, 0]
        means.append(effects @ of.counts[block.entities] / of.counts.sum())
    return np.array(means)


def _for_folding(side: State, total: State, partner: State, partner_counts: Ints) -> State:
    """On the final axes: the prior variance of a vector, and the precision that one rating adds."""
    counts, squares = total["counts"].astype(np.float32), partner_counts.astype(np.float32)
    centred = side["vectors"] - counts @ side["vectors"] / counts.sum()
    # Posterior means are shrunken, least so for the most active.
    variances = counts**2 @ np.square(centred) / (counts @ counts)
    variances[1] = total["sensitivity_variance"]
    information = squares @ np.square(partner["vectors"]) / squares.sum()
    information[1] = information[0]
    return {"variances": np.maximum(variances, 1e-6), "information": information}
