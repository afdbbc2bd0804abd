"""How good the chances of each star are, and how much of a refit `update` recovers.

python benchmarks/decisions.py SETS
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from measure import best_seconds, table

import starcast
from starcast.data.pairs import SEGMENTS


def chances(bench):
    fitted = starcast.fit(bench / "train")
    given = pl.read_csv(bench / "answers.csv", columns=["rating"])["rating"]
    found = fitted.predict(starcast.read_pairs(bench / "test"), probabilities=True)
    levels, scale = found.select("^p_.*$").to_numpy(), fitted.encoder.scale
    loss = -np.log(levels[np.arange(len(given)), scale.codes(given.to_numpy())]).mean()
    liking = levels[:, scale.levels >= scale.liked_from].sum(axis=1)
    misses = liking - (given >= scale.liked_from).to_numpy()
    off = np.mean([abs(misses[tenth].mean()) for tenth in np.array_split(np.argsort(liking), 10)])
    inside = given.is_between(found["low"], found["high"])
    covered = [inside.filter(found["segment"] == segment) for segment in SEGMENTS]
    cells = [f"{part.mean():.1%}" if len(part) >= 100 else "" for part in covered]
    return [f"`{bench.name}`", f"{loss:.4f}", f"{off:.3f}", *cells]


def updating(bench):
    """Take in the first half of the test period, and score on the second."""
    data, pairs = starcast.read(bench / "train"), starcast.read_pairs(bench / "test").pairs
    given = pl.read_csv(bench / "answers.csv", columns=["rating"])["rating"].cast(float)
    later = pairs.with_columns(given).select(data.ratings.columns).sort("time")
    first, second = later[: len(later) // 2], later[len(later) // 2 :]
    both = starcast.Dataset(pl.concat([data.ratings, first]), data.users, data.items)
    stale, rows = starcast.fit(data), []
    ways = {"Neither": lambda: stale, "`update`": lambda: stale.update(first)}
    for label, way in (ways | {"A refit": lambda: starcast.fit(both)}).items():
        missed = way().predict(second.drop("rating"))["prediction"] - second["rating"]
        rows.append((label, (missed**2).mean() ** 0.5, best_seconds(way)))
    gain = rows[0][1] - rows[-1][1]
    cells = [(w, f"{e:.4f}", f"{(rows[0][1] - e) / gain:.0%}", f"{s:.2f}") for w, e, s in rows]
    return table([f"`{bench.name}`", "RMSE", "Share of the gain", "Seconds"], cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder with bench/")
    benches = parser.parse_args().sets / "bench"
    rows = [chances(benches / name) for name in ("yelp-replay", "ml-100k-u1", "movietweetings")]
    print(table(["Data", "Log loss", "Chance of liking, off by", *SEGMENTS], rows), end="\n\n")
    print(updating(benches / "movietweetings"))


if __name__ == "__main__":
    main()
