"""The published methods' errors, the cost of `reproduce`, and `knn` against Surprise.

python benchmarks/papers.py SETS [--peers PATH/peers.py --peer-python PYTHON]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import polars as pl
from measure import STARCAST, parser_with_peers, peer, rmse, run, table

import starcast
from starcast.data.pairs import SEGMENTS
from starcast.models import MODULES
from starcast.settings import as_text, configured

# One process from files to predictions, as the peer is.
KNN = """
import sys, starcast
bench, among, out = sys.argv[1:]
fitted = starcast.fit(starcast.read(f"{bench}/train"), starcast.KNN(among=among))
fitted.predict(starcast.read_pairs(f"{bench}/test")).write_parquet(out)
"""
COLD = ("new_user", "new_item", "both_new")
OPTIONS = [
    ("carrillo-means", {"shift": True}),
    ("carrillo-means", {"first_ratings": True}),
    ("carrillo-means", {"half_life": 180}),
    ("carrillo-means", {"half_life": 730}),
    ("carrillo-sandbag", {"deviations": 100}),
    ("carrillo-svd", {"penalty": 0.2}),
    ("carrillo-clusters", {"centres": "affinity"}),
    ("carrillo-blend", {"weights": "inverse-error"}),
    ("carrillo-blend", {"by_segment": False}),
    ("carrillo-blend", {"shift": False}),
    ("gregory", {"formula": "everywhere"}),
    ("gregory", {"formula": "validated"}),
    ("gregory", {"search": True}),
    ("gregory", {"computed_weight": 1}),
    ("gregory", {"override": "yelp"}),
    ("segments", {"known": "carrillo-svd"} | dict.fromkeys(COLD, "carrillo-means")),
]


def errors(bench: Path) -> str:
    models = {name: name for name in MODULES if name not in ("auto", "bayes", "als")}
    for name, changes in OPTIONS:
        label = " ".join([name, *(f"{key}={as_text(value)}" for key, value in changes.items())])
        models[label] = configured(name, changes)
    data, exam = starcast.read(bench / "train"), starcast.read_pairs(bench / "test")
    result = starcast.evaluate(
        data, models, test=exam, answers=bench / "answers.csv", ranking=False
    )
    rows = []
    for model in sorted(result.to_dict()["models"], key=lambda model: model["rmse"]):
        figures = [model, *(model["segments"][segment] for segment in SEGMENTS)]
        rows.append([f"`{model['name']}`", *(f"{part['rmse']:.4f}" for part in figures)])
    return table([f"RMSE on {bench.name}", "all", *SEGMENTS], rows)


def features(bench: Path) -> str:
    """What each of the items' columns is worth to Gregory's ensemble."""
    data, exam = starcast.read(bench / "train"), starcast.read_pairs(bench / "test")
    rows = []
    for column in ("name", "categories", "postcode", "checkins"):
        fewer = starcast.Dataset(data.ratings, data.users, data.items.drop(column))
        error = rmse(starcast.fit(fewer, "gregory").predict(exam)["prediction"], bench)
        rows.append([f"`gregory` without `{column}`", f"{error:.4f}"])
    return table(["Model", f"RMSE on {bench.name}"], rows)


def reproduction(training_set: Path) -> str:
    ran = run(*STARCAST, "reproduce", training_set, "--json")
    row = ["`starcast reproduce`, 2013 training set", f"{ran.seconds:.1f}", f"{ran.megabytes:.0f}"]
    return table(["Command", "Seconds", "Peak MB"], [row])


def neighbours(args: argparse.Namespace) -> str:
    benches = args.sets / "bench"

    def ours(name: str, among: str) -> tuple[str, float, float, float]:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "predictions.parquet"
            runs = [run(sys.executable, "-c", KNN, benches / name, among, out) for _ in range(2)]
            error = rmse(pl.read_parquet(out)["prediction"], benches / name)
        best = min(runs, key=lambda ran: ran.seconds)
        return f"`knn` among {among}, {name}", error, best.seconds, best.megabytes

    rows = [ours("ml-1m", "items"), ours("yelp-replay", "users")]
    if args.peers:
        error, ran = peer(args, benches / "ml-1m", "surprise-knn")
        label = f"Surprise's item kNN, ml-1m ({ran.seconds / rows[0][2]:.1f}x our time)"
        rows.insert(1, (label, error, ran.seconds, ran.megabytes))
    cells = [(label, f"{error:.4f}", f"{s:.1f}", f"{mb:.0f}") for label, error, s, mb in rows]
    return table(["Files to predictions", "RMSE", "Seconds", "Peak MB"], cells)


def main() -> None:
    args = parser_with_peers(__doc__).parse_args()
    # Processes first: a child's peak memory starts from that of its parent.
    print(neighbours(args), end="\n\n", flush=True)
    print(reproduction(args.sets / "yelp-2013" / "yelp_training_set"), end="\n\n", flush=True)
    print(errors(args.sets / "bench" / "yelp-replay"), end="\n\n", flush=True)
    print(features(args.sets / "bench" / "yelp-replay"))


if __name__ == "__main__":
    main()
