"""The recall and the speed of lists, against implicit's and against the most popular items.

python benchmarks/recommending.py SETS [--peers PATH/top10.py --peer-python PYTHON]
"""

import re
import statistics
import tempfile
import timeit
from pathlib import Path

import polars as pl
from measure import STARCAST, best_seconds, parser_with_peers, run, table

import starcast
from starcast.data.encoding import encode
from starcast.data.sharded import Sharded
from starcast.fitting import one_blas_thread
from starcast.ranking import fit_visits

MAIN = "yelp-replay"
OTHERS = "ml-100k-u1", "movietweetings", "xwines"


def recall(lists: pl.DataFrame, bench: Path, train: pl.DataFrame) -> float:
    """Per user, the share found of their test ratings in the top 30% of the scale; then the mean.

    Only users and items with training ratings count.
    """
    low, high = train["rating"].min(), train["rating"].max()
    answers = pl.read_csv(bench / "answers.csv", infer_schema=False)
    liked = answers.filter(pl.col("rating").cast(float) >= low + 0.7 * (high - low))
    liked = liked.select("user", "item").unique().join(train, "user", "semi")
    found = lists.select("user", "item", hit=1.0)
    joined = liked.join(train, "item", "semi").join(found, ["user", "item"], "left")
    return joined.group_by("user").agg(pl.col("hit").fill_null(0).mean())["hit"].mean()


def peers_on(bench: Path, script: Path, python: str, **environment: str) -> list[float]:
    """The recall of the most popular items, implicit's recall, and its seconds for all users."""
    printed = run(python, script, bench, **environment).output
    found = re.search(r"most-popular (\S+)\s+implicit-als (\S+) all users in ([\d.]+)s", printed)
    return list(map(float, found.groups()))


def milliseconds(action) -> str:
    return f"{1000 * statistics.median(timeit.repeat(action, number=1, repeat=200)):.1f} ms"


def speeds(model: starcast.Predictor, data: starcast.Dataset, peer: float | None) -> list[tuple]:
    choosing = best_seconds(lambda: list(model.recommend_all(10)), 5)
    against = f" ({choosing / peer:.2f} of implicit's {peer:.2f} s)" if peer else ""
    whole = best_seconds(lambda: starcast.fit(data), 2)
    train = Sharded.of(encode(data)[1])
    with one_blas_thread():
        visits = best_seconds(lambda: fit_visits(train, model.engine, 0))
    top = model.search("", 4)
    user, (item, *others) = data.ratings["user"][0], top["item"]
    rated = dict(zip(others, (5, 4, 1), strict=True))
    filters = {"category": "Mexican", "near": top.select("latitude", "longitude").row(0)}
    pair = pl.DataFrame({"item": [item]})
    return [
        ("Choosing every user's top 10", f"{choosing:.2f} s{against}"),
        ("The visit model", f"{visits:.2f} s ({visits / (whole - visits):.0%} more for `fit`)"),
        ("A user's filtered top 10", milliseconds(lambda: model.recommend(user, **filters))),
        ("Fold-in and one prediction", milliseconds(lambda: model.predict(pair, rated=rated))),
        (
            "Fold-in and a filtered top 10",
            milliseconds(lambda: model.recommend(rated=rated, **filters)),
        ),
        ("Ten similar items", milliseconds(lambda: model.similar(item))),
    ]


def main() -> None:
    parser = parser_with_peers(__doc__)
    parser.add_argument("--others", nargs="*", default=OTHERS, help="more sets to score recall on")
    args = parser.parse_args()
    benches = {name: args.sets / "bench" / name for name in (MAIN, *args.others)}

    with tempfile.TemporaryDirectory() as folder:
        # Processes first: a child's peak memory starts from that of its parent.
        saved, out = Path(folder, "model.starcast"), Path(folder, "lists.csv")
        run(*STARCAST, "fit", benches[MAIN] / "train", "-o", saved)
        runs = [run(*STARCAST, "recommend", saved, "--all-users", "-o", out) for _ in range(3)]
        model, written = starcast.load(saved), pl.read_csv(out, infer_schema=False)
    command = min(runs, key=lambda ran: ran.seconds)

    peers, quickest = {}, None
    if args.peers:
        peers = {name: peers_on(at, args.peers, args.peer_python) for name, at in benches.items()}
        # implicit advises one BLAS thread, so it gets the better of both ways.
        again = peers_on(benches[MAIN], args.peers, args.peer_python, OPENBLAS_NUM_THREADS="1")
        quickest = min(peers[MAIN][2], again[2])

    rows = []
    for name, bench in benches.items():
        data = starcast.read(bench / "train")
        if name == MAIN:
            lists, timed = written, speeds(model, data, quickest)
        else:
            lists = pl.concat(starcast.fit(data).recommend_all(10))
        scores = [recall(lists, bench, data.ratings), *peers.get(name, [])[:2]]
        rows.append([name, *(f"{score:.4f}" for score in scores)])
    header = ["Recall@10", "starcast", "Most popular", "implicit ALS"]
    print(table(header[: len(rows[0])], rows), end="\n\n")
    whole = ("`recommend --all-users`", f"{command.seconds:.1f} s, {command.megabytes:.0f} MB")
    print(table([f"On {MAIN}", "Time"], [whole, *timed]))


if __name__ == "__main__":
    main()
