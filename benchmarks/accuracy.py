"""The default model against the best peer: error and time, from raw files to predictions.

python benchmarks/accuracy.py SETS [NAME ...] [--peers PATH/peers.py --peer-python PYTHON] [--docs]
"""

import re
import statistics
import tempfile
from pathlib import Path

import polars as pl
from measure import STARCAST, parser_with_peers, peer, rmse, run, table

# myFM's best settings for each data set.
MYFM = {
    "yelp-replay": "myfm --rank 2",
    "ml-100k-u1": "myfm-ordinal --sweeps 512",
    "ml-1m": "myfm-ordinal --rank 32 --sweeps 300",
    "movietweetings": "myfm",
    "xwines": "myfm-ordinal --rank 3",
}
HEADER = ["Data", "RMSE", "myFM", "Surprise", "Seconds", "myFM's", "Ratio", "Peak MB", "File MB"]
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
LONG_RUN = 120  # Seconds, beyond which noise matters too little to repeat a run.


def two_commands(bench, folder):
    """The error, seconds, peak memory and model size of `fit` and then `predict`."""
    model, out = folder / "model.starcast", folder / "predictions.csv"
    fit = run(*STARCAST, "fit", bench / "train", "-o", model)
    predict = run(*STARCAST, "predict", model, bench / "test", "-o", out)
    error = rmse(pl.read_csv(out, columns=["prediction"])["prediction"], bench)
    memory = max(fit.megabytes, predict.megabytes)
    return error, fit.seconds + predict.seconds, memory, model.stat().st_size / 1e6


def row(name, args, folder):
    """Medians of three rounds, in which the two take turns; one round if that is long."""
    bench, ours, theirs = args.sets / "bench" / name, [], []
    while len(ours) < 3 and not (theirs and theirs[0][1] > LONG_RUN):
        ours.append(two_commands(bench, folder))
        if args.peers:
            error, ran = peer(args, bench, *MYFM[name].split())
            theirs.append((error, ran.seconds))
    error, seconds, memory, size = map(statistics.median, zip(*ours, strict=True))
    errors = times = "", ""
    if theirs:
        myfm_error, myfm_seconds = map(statistics.median, zip(*theirs, strict=True))
        errors = f"{myfm_error:.4f}", f"{peer(args, bench, 'surprise-baseline')[0]:.4f}"
        times = f"{myfm_seconds:.1f}", f"{myfm_seconds / seconds:.1f}x"
    sizes = f"{memory:.0f}", f"{size:.1f}"
    return [f"`{name}`", f"**{error:.4f}**", *errors, f"{seconds:.1f}", *times, *sizes]


def main():
    parser = parser_with_peers(__doc__)
    parser.add_argument("names", nargs="*", default=list(MYFM), help="by default, all five")
    parser.add_argument("--docs", action="store_true", help="replace their rows in the docs")
    args = parser.parse_args()
    print(table(HEADER, []))
    with tempfile.TemporaryDirectory() as folder:
        two_commands(args.sets / "bench" / "movietweetings", Path(folder))  # Compiles the kernels.
        for name in args.names:
            line = table(HEADER, [row(name, args, Path(folder))]).splitlines()[-1]
            print(line, flush=True)
            if args.docs:
                old = rf"^\| `{name}` \| \*\*.*$"
                PAGE.write_text(re.sub(old, line, PAGE.read_text("utf-8"), flags=re.M), "utf-8")


if __name__ == "__main__":
    main()
