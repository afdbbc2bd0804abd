"""Real servers on loopback, each a process of its own."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

TOKEN = "an-invented-token-for-tests"


def eventually(look):
    """The first true value of `look()`. The limit only keeps a failure from hanging."""
    give_up = time.monotonic() + 300
    while not (found := look()):
        assert time.monotonic() < give_up
        time.sleep(0.05)
    return found


@dataclass
class Server:
    url: str
    client: httpx.Client
    model: Path
    log: Path
    token: str

    def ask(self, path, **question):
        response = self.client.post(path, json=question)
        assert response.status_code == 200, response.text
        return response.json()

    def health(self):
        return self.client.get("/health").json()

    def wait_until(self, **wanted):
        eventually(lambda: wanted.items() <= self.health().items())

    def switch_to(self, predictor):
        generation = self.health()["generation"]
        predictor.save(self.model)
        self.wait_until(generation=generation + 1)


@contextmanager
def running(model_file, folder, token=""):
    model, log = Path(shutil.copy(model_file, folder)), folder / "log"
    command = [sys.executable, "-m", "starcast", "serve", model, "--port", "0"]
    environment = os.environ | {"STARCAST_TOKEN": token, "STARCAST_HOSTS": "stars.test"}
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"http://127\.0\.0\.1:\d+/", log.read_text())

    try:
        url = eventually(address)[0]
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
            yield Server(url, client, model, log, token)
    finally:
        process.terminate()
        process.wait()
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="session")
def server(city_model_file, tmp_path_factory):
    """Serves the city's model, with no token."""
    with running(city_model_file, tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="session")
def locked(city_model_file, tmp_path_factory):
    """Needs a token. Tests may replace its model, so they first switch to the one they need."""
    with running(city_model_file, tmp_path_factory.mktemp("locked"), TOKEN) as server:
        yield server
