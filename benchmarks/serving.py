"""The server's latency, and its throughput and memory through model swaps. Needs Linux and wrk.

python benchmarks/serving.py SETS [--model FILE] [--seconds 60] [--wrk PATH]
"""

import argparse
import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPResponse
from itertools import repeat, takewhile
from pathlib import Path

import numpy as np
from measure import STARCAST, run, table

import starcast
from starcast.server.schemas import MOST_PAIRS

HOST, CONNECTIONS, SWAPS = "127.0.0.1", 32, 5
FILTERS = {"category": "Restaurants", "near": [33.45, -112.07], "within": "10km"}
SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000,
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


@contextmanager
def serving(model: Path) -> Iterator[tuple[int, int]]:
    """The server's port and process id."""
    command = [*STARCAST, "serve", str(model), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr:
                print(line, end="", file=sys.stderr)
                if found := re.search(r"http://.*:(\d+)/", line):
                    yield int(found[1]), process.pid
                    return
            raise SystemExit(f"{' '.join(command)} failed.")
        finally:
            process.terminate()


def exchanges(port: int, path: str, questions: Iterable[dict | None]) -> list[tuple[float, bytes]]:
    """Milliseconds and answer for each question in turn. A bare socket adds the least time."""
    found = []
    with socket.create_connection((HOST, port)) as line:
        for question in questions:
            method, body = ("POST", json.dumps(question)) if question else ("GET", "")
            head = f"Host: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            start = time.perf_counter()
            line.sendall(f"{method} {path} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
            response = HTTPResponse(line)
            response.begin()
            answer = response.read()
            found.append((1000 * (time.perf_counter() - start), answer))
            if response.status != 200:
                raise SystemExit(f"{path} answered {response.status}: {answer[:500]!r}")
    return found


def latency(port: int, path: str, questions: Iterable[dict | None]) -> str:
    times = [milliseconds for milliseconds, _ in exchanges(port, path, questions)]
    return f"median {np.median(times):.2f} ms, slowest {max(times):.0f} ms"


def beside_batches(port: int, pairs: list[dict]) -> Iterator[tuple[str, str]]:
    largest = {"pairs": (pairs * MOST_PAIRS)[:MOST_PAIRS], "probabilities": True}
    with ThreadPoolExecutor(1) as pool:
        batches = pool.submit(latency, port, "/predict", [largest] * 5)
        polls = takewhile(lambda _: time.sleep(0.005) or not batches.done(), repeat(None))
        health = latency(port, "/health", polls)
    yield f"{MOST_PAIRS:,} pairs with probabilities", batches.result()
    yield "`/health` meanwhile", health


def under_load(
    port: int, process: int, model: Path, questions: list[dict], seconds: int, wrk: str
) -> Iterator[tuple[str, str]]:
    script, bodies, draft = map(model.with_name, ["load.lua", "bodies", "draft"])
    script.write_text(SCRIPT)
    bodies.write_text("\n".join(map(json.dumps, questions)))
    options = f"--threads 1 --connections {CONNECTIONS} --duration {seconds}".split()
    megabytes = []
    with ThreadPoolExecutor(1) as pool:
        url = f"http://{HOST}:{port}/predict"
        load = pool.submit(run, wrk, *options, "--script", script, url, "--", bodies)
        for swap in range(SWAPS + 1):
            if swap:
                shutil.copy(model, draft).replace(model)
            time.sleep(0.95 * seconds / (SWAPS + 1))
            status = Path(f"/proc/{process}/status").read_text()
            megabytes.append(int(re.search(r"VmRSS:\s*(\d+)", status)[1]) // 1024)
    rate, slow, errors = map(float, load.result().output.split()[-3:])
    swaps = json.loads(exchanges(port, "/health", [None])[0][1])["generation"] - 1
    yield (
        f"Single pairs from {CONNECTIONS} connections for {seconds} s",
        f"{rate:,.0f} a second, 99% within {slow:.0f} ms, {errors:.0f} errors, {swaps} model swaps",
    )
    yield "Memory before the first swap and after each", f"{', '.join(map(str, megabytes))} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--model", type=Path, help="A model of yelp-replay, to spare the fit.")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--wrk", default="wrk")
    given = parser.parse_args()
    bench = given.sets / "bench" / "yelp-replay"
    tested = starcast.read_pairs(bench / "test").pairs.select("user", "item")
    pairs = tested.sample(5000, shuffle=True, seed=0).to_dicts()
    singles = [{"pairs": [pair]} for pair in pairs]
    lists = [{"user": pair["user"]} | FILTERS for pair in pairs[:500]]
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.starcast")
        if given.model:
            shutil.copy(given.model, model)
        else:
            run(*STARCAST, "fit", bench / "train", "-o", model)
        with serving(model) as (port, process):
            rows = [
                ("One prediction", latency(port, "/predict", singles[:2000])),
                ("A top 10 by category and distance", latency(port, "/recommend", lists)),
                *under_load(port, process, model, singles, given.seconds, given.wrk),
                *beside_batches(port, pairs),
            ]
    print(table(["Over HTTP, on `yelp-replay`", "Measured"], rows))


if __name__ == "__main__":
    main()
