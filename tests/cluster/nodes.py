"""A real cluster of two nodes on loopback, and what its tests share."""

import time
from contextlib import contextmanager
from itertools import count

import pytest

import starcast
from starcast.engines import Engine

MODELS = ["means", "als", starcast.Bayes(effort=0.15), starcast.Auto(effort=0.05)]
STORE = 300 * 2**20
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda m: getattr(m, "name", m))


class Cluster:
    """A head node, and a second node that can be killed and replaced."""

    def __init__(self, address):
        self.address, self.second = address, None

    def mend(self):
        from ray._private.node import Node
        from ray._private.parameter import RayParams

        if self.second is None:
            self._await(1)
            ports = {"node_manager_port": 0, "min_worker_port": 0, "max_worker_port": 0}
            sizes = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": STORE}
            options = RayParams(
                gcs_address=self.address, include_log_monitor=False, **ports, **sizes
            )
            self.second = Node(options, head=False)
            self._await(2)

    def kill_second(self):
        if self.second:
            self.second.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
        self.second = None

    def _await(self, nodes):
        import ray

        while sum(node["Alive"] for node in ray.nodes()) != nodes:
            time.sleep(0.05)


@contextmanager
def two_nodes(cores_of_head):
    """The second node starts with `mend`."""
    from starcast.engines.defaults import local_cluster

    # By default Ray takes about 15 s to declare a node dead.
    alert = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
    with local_cluster(cores_of_head, object_store_memory=STORE, _system_config=alert) as address:
        cluster = Cluster(address)
        try:
            yield cluster
        finally:
            cluster.kill_second()


def write_parts(folder, *parts):
    (folder / "ratings").mkdir()
    for number, part in enumerate(parts):
        part.write_parquet(folder / "ratings" / f"part-{number}.parquet")
    return folder


def assert_same_file(first, second, folder):
    first.save(folder / "first")
    second.save(folder / "second")
    assert (folder / "first").read_bytes() == (folder / "second").read_bytes()


def at_step(monkeypatch, wanted, action):
    """Call `action` once, before a fit's step of this number."""
    steps, taken = Engine.steps, count()

    def watched(*arguments):
        for step in steps(*arguments):
            if next(taken) == wanted:
                action()
            yield step

    monkeypatch.setattr(Engine, "steps", watched)
