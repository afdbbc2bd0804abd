"""Time, memory and error of `auto` on invented data of awkward shapes.

python benchmarks/shapes.py [--ratings N ...] [--only SHAPE ...] [--commands]
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from measure import STARCAST, run, table

HELD_OUT = 0.1
RANK = 4


@dataclass(frozen=True)
class Shape:
    label: str
    per_user: int = 8  # Ratings, on average.
    per_item: int = 30
    busiest_user: int = 0  # Ratings; at most a quarter of them all, as is the next.
    busiest_item: int = 0
    columns: int = 0  # Half describe the users, and half the items.
    unique: bool = False


SHAPES = {
    "city": Shape("The generated city"),
    "user": Shape("A user with 50,000 ratings", busiest_user=50_000),
    "item": Shape("An item with 500,000 ratings", busiest_item=500_000),
    "bare": Shape("No attributes"),
    "wide": Shape("200 attribute columns", per_user=30, columns=200),
    "unique": Shape("Attributes unique to each row", unique=True),
    "dense": Shape("Dense", per_user=50, per_item=100),
}


def visits(shape, count, rng):
    """Distinct pairs of a user and an item, with long tails on both sides."""
    import numpy as np

    busiest = [min(most, count // 4) for most in (shape.busiest_user, shape.busiest_item)]
    least = int(2 * count**0.5)  # Leaves room for so many distinct pairs.
    users = max(count // shape.per_user, busiest[1], least)
    items = max(count // shape.per_item, busiest[0], least)
    user, item = ((size * rng.random(2 * count) ** 2).astype(int) for size in (users, items))
    keys = np.concatenate(
        [np.arange(busiest[0]), np.arange(busiest[1]) * items, user * items + item]
    )
    first = np.sort(np.unique(keys, return_index=True)[1])[:count]
    return np.divmod(rng.permutation(keys[first]), items)


def attributes(shape, effects, rng):
    """Columns of numbers, categories and text in turn. Only the first two tell anything."""
    import numpy as np
    import polars as pl

    size, columns = len(effects), {}

    def labels(prefix, numbers):
        return prefix + pl.Series(numbers).cast(pl.String)

    for number in range(shape.columns // 2):
        values = rng.standard_normal(size) + effects * 2 * (number < 2)
        if number % 10 == 9:
            first, second, third = (labels(" w", rng.integers(2000, size=size)) for _ in range(3))
            columns[f"text{number}"] = first + second + third
        elif number % 2:
            columns[f"kind{number}"] = labels("k", (values * number).astype(int))
        else:
            columns[f"size{number}"] = np.round(values, 3)
    if shape.unique:
        serial = rng.permutation(size)
        columns = {"serial": serial, "tag": labels("t", serial), "note": labels("no. ", serial)}
    return columns


def invent(shape, count):
    """Ratings from planted effects and tastes, and the tables of users and items."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    pairs = dict(zip(("user", "item"), visits(shape, count, rng), strict=True))
    vectors, ids, tables = [], {}, {}
    for side, index in pairs.items():
        planted = 0.45 * rng.standard_normal((index.max() + 1, 1 + RANK), np.float32)
        names = side[0] + pl.int_range(len(planted), eager=True).cast(pl.String)
        vectors.append(planted[index])
        ids[side] = names.gather(index)
        if columns := attributes(shape, planted[:, 0], rng):
            tables[f"{side}s"] = pl.DataFrame({side: names, **columns})
    a, b = vectors
    liking = a[:, 0] + b[:, 0] + (a[:, 1:] * b[:, 1:]).sum(axis=1) + rng.normal(3.6, 0.8, len(a))
    time = pl.from_epoch(pl.Series(np.sort(rng.integers(1.3e9, 1.6e9, len(a)))))
    stars = np.clip(np.round(liking), 1, 5).astype(int)
    return pl.DataFrame({**ids, "rating": stars, "time": time}), tables


def write(name, count, folder):
    """Lay out train/, test/ and answers.csv, which hold the latest ratings."""
    if name == "city":
        run(*STARCAST, "generate", "--ratings", count, "-o", folder)
        return folder
    ratings, tables = invent(SHAPES[name], round(count * (1 + HELD_OUT)))
    for part in ("train", "test"):
        (folder / part).mkdir(parents=True)
    for stem, frame in {"ratings": ratings[:count], **tables}.items():
        frame.write_csv(folder / "train" / f"{stem}.csv")
    ratings[count:].drop("rating").write_csv(folder / "test" / "pairs.csv")
    ratings[count:].write_csv(folder / "answers.csv")
    return folder / "train"


def errors(train, folder):
    """The RMSE of the predictions on file, and of `means`."""
    import polars as pl
    from measure import rmse

    import starcast

    plain = starcast.fit(train, "means").predict(starcast.read_pairs(folder / "test"))
    found = pl.read_parquet(folder.with_name("predictions.parquet")), plain
    return [f"{rmse(frame['prediction'], folder):.3f}" for frame in found]


def other_commands(train, folder, model):
    """Those that take a user or an item are given the busiest."""
    user, item = ("u1", "b1") if train == folder else ("u0", "i0")
    return {
        "inspect": (train,),
        "evaluate": (train,),
        "recommend": (model, "--user", user),
        "recommend --all-users": (model, "-o", model.with_name("lists.parquet")),
        "explain": (model, "--user", user, "--item", item),
        "update": (model, folder / "answers.csv", "-o", model.with_name("updated.starcast")),
    }


def measure(name, count, commands, aside):
    with tempfile.TemporaryDirectory() as scratch:
        folder, model = Path(scratch, "data"), Path(scratch, "model.starcast")
        train = aside.submit(write, name, count, folder).result()
        steps = {
            "fit": (train, "-o", model),
            "predict": (model, folder / "test", "-o", folder.with_name("predictions.parquet")),
        }
        steps |= other_commands(train, folder, model) if commands else {}
        runs = {step: run(*STARCAST, *step.split(), *rest) for step, rest in steps.items()}
        auto, means = aside.submit(errors, train, folder).result()
    return {
        "Shape": SHAPES[name].label,
        "Ratings": f"{count:,}",
        **{f"`{step}`": f"{r.seconds:.1f} s, {r.megabytes:.0f} MB" for step, r in runs.items()},
        "RMSE": auto,
        "RMSE of `means`": means,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", nargs="+", type=int, default=[1000, 200_000, 2_000_000])
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--commands", action="store_true", help="time the other commands too")
    args = parser.parse_args()
    # The data stay in another process: a child's peak memory starts from that of its parent.
    with ProcessPoolExecutor(1) as aside:
        rows = [
            measure(name, count, args.commands, aside)
            for name in args.only
            for count in args.ratings
        ]
    print(table(list(rows[0]), [row.values() for row in rows]))


if __name__ == "__main__":
    main()
