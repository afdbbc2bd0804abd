"""What the benchmark scripts share: timing, scoring and printing a table."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

STARCAST = [str(Path(sys.executable).with_name("starcast"))]


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # Peak resident memory.
    output: str


def run(*command: object, **environment: str) -> Run:
    """Run a command to its end, and stop the benchmark if it fails."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors.read()[-2000:]}")
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def parser_with_peers(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sets", type=Path, help="the folder of data sets, with bench/")
    parser.add_argument("--peers", type=Path, help="the script that runs the peers")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has them")
    return parser


def peer(args: argparse.Namespace, bench: Path, *arguments: str) -> tuple[float, Run]:
    """A peer's error on a benchmark folder, and its run."""
    ran = run(args.peer_python, args.peers, bench, *arguments)
    return float(re.findall(r"rmse (\S+)", ran.output)[0]), ran


def best_seconds(action: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of a few runs, which is the least disturbed."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def rmse(predictions: Sequence[float], benchmark: Path) -> float:
    """The error against a benchmark folder's answers."""
    import numpy as np
    import polars as pl

    answers = pl.read_csv(benchmark / "answers.csv", infer_schema=False)["rating"].cast(float)
    return float(np.sqrt(np.mean((np.asarray(predictions) - answers.to_numpy()) ** 2)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
