"""Speed beside the headline: `als`, batch prediction, threads, start-up and growth.

python benchmarks/speed.py SETS [--only PART ...] [--peers PATH/peers.py --peer-python PYTHON]
"""

import re
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from measure import STARCAST, best_seconds, parser_with_peers, peer, rmse, run, table

import starcast
from starcast.data.encoding import encode
from starcast.engines import Engine
from starcast.fitting import fit_state

CMFREC = {"ml-1m": "--rank 32 --penalty 15", "yelp-replay": "--rank 8 --penalty 30"}
SURPRISE_RATE = """
import sys, time, pandas, surprise
train, test = (pandas.read_csv(path, dtype={"user": str, "item": str}) for path in sys.argv[1:])
data = surprise.Dataset.load_from_df(train, surprise.Reader())
model, times = surprise.SVD(n_epochs=1).fit(data.build_full_trainset()), []
for _ in range(3):
    start = time.perf_counter()
    [model.predict(user, item).est for user, item in zip(test.user, test.item)]
    times.append(time.perf_counter() - start)
print(len(test) / min(times))
"""


def startup(args, folder):
    bench, model = args.sets / "bench" / "yelp-replay", folder / "model.starcast"
    fit = (*STARCAST, "fit", bench / "train", "-o", model)
    ten = folder / "ten.csv"
    pl.read_csv(bench / "answers.csv", n_rows=10).drop("rating").write_csv(ten)
    predict = (*STARCAST, "predict", model, ten)
    cold = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    first, second = (run(*fit, **cold).seconds + run(*predict, **cold).seconds for _ in range(2))
    rows = [
        ["Compiling, in the first `fit` and `predict`", first - second],
        ["The first `demo`", run(*STARCAST, "demo", NUMBA_CACHE_DIR=str(folder / "none")).seconds],
        ["`starcast --help`", best_seconds(lambda: run(*STARCAST, "--help"), 5)],
        ["Ten pairs from the `yelp-replay` model", best_seconds(lambda: run(*predict, **cold), 5)],
    ]
    return table(["Start-up", "Seconds"], [(label, f"{seconds:.2f}") for label, seconds in rows])


def growth(args, folder):
    rows = []
    for ratings in (10**6, 10**7):
        city = folder / f"city-{ratings}"
        run(*STARCAST, "generate", "--ratings", ratings, "-o", city)
        ran = run(*STARCAST, "fit", city, "-o", folder / "model.starcast")
        rows.append([f"{ratings:,}", f"{ran.seconds:.0f}", f"{ran.megabytes:.0f}"])
    return table(["Generated ratings", "Seconds to fit `auto`", "Peak MB"], rows)


def als(args, folder):
    rows = []
    for name, settings in CMFREC.items():
        bench = args.sets / "bench" / name
        data, pairs = starcast.read(bench / "train"), starcast.read_pairs(bench / "test")
        error = rmse(starcast.fit(data, "als").predict(pairs)["prediction"], bench)
        seconds = best_seconds(partial(starcast.fit, data, "als"))
        rows.append([f"`{name}`", f"{error:.4f}", f"{seconds:.2f}"])
        if args.peers:
            runs = [peer(args, bench, "cmfrec", *settings.split()) for _ in range(3)]
            theirs = min(float(re.findall(r"fit alone (\S+)s", ran.output)[0]) for _, ran in runs)
            rows[-1] += [f"{runs[0][0]:.4f}", f"{theirs:.2f}", f"{theirs / seconds:.1f}x"]
    return table(["Data", "`als` RMSE", "Seconds", "cmfrec RMSE", "Seconds", "Ratio"], rows)


def batches(args, folder):
    bench = args.sets / "bench" / "ml-1m"
    files = bench / "train" / "ratings.csv", bench / "test" / "pairs.csv"
    data, pairs = starcast.read(bench / "train"), pl.read_csv(files[1], infer_schema=False)
    rates = {}
    for model in (starcast.Means(), starcast.ALS(), starcast.Auto()):
        predict = partial(starcast.fit(data, model).predict, pairs)
        rates[f"`{model.name}`"] = len(pairs) / best_seconds(predict, 5)
    if args.peers:
        rates["Surprise SVD"] = float(run(args.peer_python, "-c", SURPRISE_RATE, *files).output)
    slowest = min(rates.values())
    rows = [
        (name, f"{round(rate, -3):,.0f}", f"{rate / slowest:.1f}x") for name, rate in rates.items()
    ]
    return table(["Model", "Pairs a second", "Ratio"], rows)


def threads(args, folder):
    rows = []
    for name, effort in (("ml-1m", 0.15), ("yelp-replay", 1)):
        _, train = encode(starcast.read(args.sets / "bench" / name / "train"))
        one, two = (
            best_seconds(partial(fit_state, starcast.Bayes(effort), train, Engine(count), 0))
            for count in (1, 2)
        )
        rows.append([f"`{name}`, effort {effort}", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x"])
    return table(["Sampling `bayes`", "One thread, seconds", "Two", "Ratio"], rows)


def main():
    # Processes first: a child's peak memory starts from that of its parent.
    parts = {part.__name__: part for part in (startup, growth, als, batches, threads)}
    parser = parser_with_peers(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in args.only:
            print(parts[name](args, Path(folder)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
