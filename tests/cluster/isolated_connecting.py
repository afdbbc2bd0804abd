"""Starting a local cluster, and failing to join one. Run by test_ray.py."""

import os
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest
import ray
from cluster.nodes import two_nodes

import starcast
from starcast.engines import connect

pytestmark = pytest.mark.usefixtures("isolated")


def test_a_closed_port(city):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(starcast.InputError, match=f"Cannot reach a Ray cluster at {address}"):
            starcast.fit(city, ray=address)


def test_another_kind_of_server(city):
    def answer():
        with server.accept()[0] as line:
            line.recv(100)
            line.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer).start()
        with pytest.raises(starcast.InputError, match="another kind of server"):
            starcast.fit(city, ray=f"127.0.0.1:{server.getsockname()[1]}")


@pytest.mark.parametrize("address", ["", "6379", "127.0.0.1", "127.0.0.1:0", "ray://127.0.0.1:1"])
def test_what_is_no_address(city, address):
    with pytest.raises(starcast.InputError, match="is not the address of a Ray cluster"):
        starcast.fit(city, ray=address)


def test_auto_follows_the_environment(city, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "no port")
    with pytest.raises(starcast.InputError, match=r"no port.*HOST:PORT"):
        starcast.fit(city, ray="auto")


def test_a_local_cluster_keeps_to_itself_and_leaves_a_working_model(tmp_path, caplog):
    folder = starcast.generate(tmp_path / "parts", 3000, parquet=True)
    environment = dict(os.environ)
    with connect("local", threads=1):
        model = starcast.fit(folder, "als", ray="local")
        listening = subprocess.check_output(["ss", "-Hltn"], text=True).splitlines()
        logs = {path.name for path in Path(os.environ["RAY_TMPDIR"]).glob("ray/*/logs/*")}
    assert "Using Ray with 1 worker on 1 node: 127.0.0.1" in caplog.text
    assert listening
    assert [line for line in listening if "127.0.0.1" not in line.split()[3]] == []
    assert "raylet.out" in logs
    assert "dashboard.log" not in logs  # The process that reports usage and asks for metadata.
    assert not ray.is_initialized()
    assert dict(os.environ) == environment
    assert model.recommend("u1").equals(starcast.fit(folder, "als").recommend("u1"))


def test_a_machine_that_is_no_node(city, monkeypatch):
    monkeypatch.setattr("starcast.engines.connecting._knock", lambda address: None)
    monkeypatch.setattr("ray._private.services.find_node_ids", set)
    monkeypatch.setattr(ray, "init", None)
    with pytest.raises(starcast.InputError, match="Run starcast on one of the cluster's nodes"):
        starcast.fit(city, ray="127.0.0.1:6379")


def test_a_cluster_without_workers_is_not_waited_for(city):
    with two_nodes(cores_of_head=0) as cluster:
        with pytest.raises(starcast.InputError, match="no node with a CPU"):
            starcast.fit(city, ray=cluster.address)
        cluster.mend()
        with connect(cluster.address) as engine:
            asleep = engine.keep(time.sleep, engine.place([600]))
            cluster.kill_second()
            with pytest.raises(starcast.InputError, match="lost all its workers"):
                engine.reduce(max, asleep)
