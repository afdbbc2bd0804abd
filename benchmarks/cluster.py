"""Ray against threads, and what grows with the number of ratings. Linux only.

    python benchmarks/cluster.py FOLDER [sweeps] [memory] [streaming]

FOLDER keeps the generated data for the next run. `memory` needs 6 GB of memory and 4 of disk. The
script moves into a network namespace of its own, and makes each measurement in a new process.
"""

import argparse
import logging
import multiprocessing
import os
import socket
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from measure import rmse, table

ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
STORE_PER_RATING, LEAST_STORE = 50, 2**30  # Bytes of Ray's object store.
ALS = {"rank": "22"}  # Fixed, since the default follows the data's density.


def kilobytes(path: Path, field: str) -> int:
    lines = [line for line in path.read_text().splitlines() if line.startswith(f"{field}:")]
    return int(lines[0].split()[1]) if lines else 0


def own_peak() -> float:
    """In MB. Unlike `getrusage` in a parent, this leaves out the processes that Ray starts."""
    return kilobytes(Path("/proc/self/status"), "VmHWM") / 1024


def namespace_memory() -> float:
    """The MB of all processes in this network namespace, with shared pages counted once."""
    total, own = 0, Path("/proc/self/ns/net").readlink()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "ns/net").readlink() == own:
                total += kilobytes(process / "smaps_rollup", "Pss")
    return total / 1024


def alone(function, *arguments, watched=False):
    """Call a function in a new process. Watching adds the peak of all processes, but takes time."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        call, peak = pool.submit(function, *arguments), 0.0
        while watched and not wait([call], timeout=1).done:
            peak = max(peak, namespace_memory())
        return call.result() | {"everything": peak}


def generate(folder: Path, ratings: int, users: int, items: int) -> dict:
    import starcast

    starcast.generate(folder, ratings, parquet=True, user_count=users, item_count=items)
    return {}


def city(options: argparse.Namespace, millions: float) -> Path:
    ratings = round(millions * 1e6)
    folder = options.folder / f"{ratings}-{options.users}-{options.items}"
    if not (folder / "answers.csv").exists():
        alone(generate, folder, ratings, options.users, options.items)
    store = max(STORE_PER_RATING * ratings, LEAST_STORE)
    os.environ["RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES"] = str(store)
    return folder


def fit(folder: Path, name: str, settings: dict, ray: str | None, output: Path) -> dict:
    """Files to a saved model, with the time and the traffic of each sweep."""
    import starcast
    from starcast.engines import Engine
    from starcast.settings import configured

    logging.disable()
    steps, sweeps = Engine.steps, []

    def reading(engine):
        moved = getattr(engine, "bytes_moved", {})
        return time.perf_counter(), moved.get("sent", 0), moved.get("received", 0)

    def timed(engine, *arguments):
        for step in steps(engine, *arguments):
            before = reading(engine)
            yield step
            sweeps.append([now - then for now, then in zip(reading(engine), before, strict=True)])

    Engine.steps = timed
    started = time.perf_counter()
    model = starcast.fit(folder, configured(name, settings), ray=ray)
    model.save(output)
    found = {"seconds": time.perf_counter() - started, "peak": own_peak()}
    typical = map(statistics.median, zip(*sweeps[1:], strict=True))  # The first loads kernels.
    predicted = model.predict(starcast.read_pairs(folder / "test"))["prediction"]
    found |= dict(zip(("sweep", "sent", "received"), typical, strict=True))
    return found | {"rmse": rmse(predicted, folder), "file": output.stat().st_size}


def sweeps(options: argparse.Namespace, scratch: Path) -> str:
    folder, rows = city(options, options.sweep_millions), []
    settings = {"als": ALS | {"sweeps": "10"}, "bayes": {"effort": "0.05"}, "means": {}}
    for name in options.model or ["als"]:
        threads, ray = (
            alone(fit, folder, name, settings[name], address, scratch / "model")
            for address in (None, "local")
        )
        rows.append(
            [
                name,
                *(f"{run['sweep']:.2f}" for run in (threads, ray)),
                f"{ray['sweep'] / threads['sweep']:.2f}",
                *(f"{run['seconds']:.0f}" for run in (threads, ray)),
                *(f"{run['rmse']:.4f}" for run in (threads, ray)),
                *(f"{ray[way] / 1e6:.1f}" for way in ("sent", "received")),
            ]
        )
    header = [f"{options.sweep_millions:g} million ratings", "Sweep, threads (s)", "Sweep, Ray (s)"]
    header += ["Ratio", "Fit, threads (s)", "Fit, Ray (s)", "RMSE, threads", "RMSE, Ray"]
    return table([*header, "MB a sweep to each node", "MB a sweep back"], rows)


def memory(options: argparse.Namespace, scratch: Path) -> str:
    rows = []
    for millions in options.memory_millions:
        folder = city(options, millions)
        run = alone(fit, folder, "als", ALS, "local", scratch / "model", watched=True)
        rows.append(
            [
                f"{millions:g} million",
                *(f"{run[key]:,.0f}" for key in ("peak", "everything", "seconds")),
                f"{run['sweep']:.2f}",
                *(f"{run[key] / 1e6:,.1f}" for key in ("sent", "received", "file")),
                f"{run['rmse']:.4f}",
            ]
        )
    header = ["`als` on Ray", "Driver's peak (MB)", "All processes (MB)", "Fit (s)", "Sweep (s)"]
    header += ["MB a sweep to each node", "MB a sweep back", "Model file (MB)", "RMSE"]
    return table(header, rows)


def command(*tokens: object) -> dict:
    from starcast.cli import run

    logging.disable()
    started = time.perf_counter()
    if status := run(list(map(str, tokens))):
        raise RuntimeError(f"starcast {tokens[0]} exited with {status}.")
    return {"seconds": time.perf_counter() - started, "peak": own_peak()}


def streaming(options: argparse.Namespace, scratch: Path) -> str:
    """Predicts the pairs of two tables of ratings with one model."""
    model, output, rows = scratch / "model", scratch / "predictions.parquet", []
    sizes = options.sweep_millions / 10, options.sweep_millions
    alone(command, "fit", city(options, sizes[0]), "--model", "als", "-o", model)
    for millions in sizes:
        tokens = "predict", model, city(options, millions) / "ratings", "-o", output
        runs = alone(command, *tokens), alone(command, *tokens, "--ray", "local")
        cells = (f"{run[key]:,.0f}" for key in ("peak", "seconds") for run in runs)
        rows.append([f"{millions:g} million", *cells])
    header = ["Pairs", "Peak, threads (MB)", "Driver's peak, Ray (MB)", "Threads (s)", "Ray (s)"]
    return table(header, rows)


def main() -> None:
    parts = {part.__name__: part for part in (sweeps, memory, streaming)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--model", action="append", choices=["means", "als", "bayes"])
    parser.add_argument("--sweep-millions", type=float, default=20)
    parser.add_argument("--memory-millions", type=float, nargs="+", default=[10, 100])
    parser.add_argument("--users", type=int, default=500_000)
    parser.add_argument("--items", type=int, default=50_000)
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"there is no part {min(unknown)!r}")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        os.execvp(ISOLATED[0], [*ISOLATED, sys.executable, *sys.argv])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RAY_TMPDIR"] = scratch
        for name in options.parts or parts:
            print(parts[name](options, Path(scratch)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
