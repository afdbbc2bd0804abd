"""The engine for a cluster: shards stay in the workers' memory, and tasks go to them.

Every task is a pure function of objects that Ray can make again, so Ray itself mends the loss of
a worker or a node: it reruns what was running, and rebuilds lost shards from the files.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import zip_longest
from typing import Any

import ray
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from starcast.engines.parcels import Parcel, Reply, reply
from starcast.engines.release import release
from starcast.engines.threads import Engine, Result
from starcast.errors import InputError
from starcast.reporting import notice

_RETRIES = 8  # Finite, so that a task that kills its worker every time ends the fit.
_FAN_IN = 8
_WATCH_SECONDS = 2


@dataclass(eq=False)
class Handle:
    """A value on the cluster. Its `place` among the cluster's cores says which node works on it."""

    parcel: Any
    place: int


@ray.remote(max_retries=_RETRIES)
def _task(function: Callable[..., Any], outputs: int | None, shared: Parcel, *held: Parcel) -> Any:
    """`function(*held, *shared)` as one parcel, or each of its `outputs` as one."""
    result = function(*(parcel.view() for parcel in held), *shared.view())
    if outputs is None:
        return Parcel(result)
    return Parcel(result[0]) if outputs == 1 else tuple(map(Parcel, result))


class RayEngine(Engine):
    """Maps over handles on the cluster, and over anything else on this machine's threads."""

    def __init__(self, threads: int | None = None) -> None:
        super().__init__(threads)
        self.bytes_moved: Counter[str] = Counter()  # "sent" to each node, and "received" from all.
        self._said: set[str] = set()
        self._nodes = _working_nodes()
        if not self._nodes:
            raise InputError("The Ray cluster has no node with a CPU. Start a worker node first.")
        self._cores = self._first_cores = _interleaved(self._nodes)

    def describe(self) -> str:
        nodes = Counter(f"{address} ({cores})" for address, cores in self._nodes.values())
        return ", ".join(name if n == 1 else f"{n} x {name}" for name, n in nodes.items())

    @property
    def size(self) -> tuple[int, int]:
        """The number of nodes, and of workers."""
        return len(self._nodes), len(self._cores)

    def check_releases(self) -> None:
        """Refuse a node whose starcast would compute something else than this one."""

        def probe() -> str:  # Nested, so that it travels as code to a node that lacks starcast.
            try:
                from starcast.engines.release import release
            except ImportError as error:
                return f"cannot import starcast ({error})"
            return f"has starcast {release()}"

        task = ray.remote(num_cpus=0, max_retries=_RETRIES)(probe)
        asked = [task.options(scheduling_strategy=_on(node)).remote() for node in self._nodes]
        for (address, _), found in zip(self._nodes.values(), ray.get(asked), strict=True):
            if found != f"has starcast {release()}":
                raise InputError(
                    f"Version mismatch: this machine has starcast {release()}, but the node "
                    f"{address} {found}. Install the same clone and libraries on every node."
                )

    def place(self, values: Iterable[Any]) -> list[Handle]:
        """Hand values to the cluster, spread evenly over its cores."""
        return [Handle(ray.put(Parcel(value)), place) for place, value in enumerate(values)]

    def map(
        self, function: Callable[..., Result], shards: Sequence[Any], *shared: Any
    ) -> list[Result]:
        if not _are_handles(shards):
            return super().map(function, shards, *shared)
        return self._fetch(self.keep(function, shards, *shared))

    def keep(self, function: Callable[..., Any], shards: Sequence[Any], *shared: Any) -> list[Any]:
        if not _are_handles(shards):
            return super().map(function, shards, *shared)
        common = self._share(shared)
        return [self._start(function, [shard], common, shard.place) for shard in shards]

    def reduce(self, function: Callable[..., Result], held: list[Handle]) -> Result:
        """Merge values a few at a time on the workers, and bring only the last one here."""
        nothing = self._share(())
        while len(held) > 1:
            groups = [held[first : first + _FAN_IN] for first in range(0, len(held), _FAN_IN)]
            held = [self._start(function, group, nothing, n) for n, group in enumerate(groups)]
        return self._fetch(held)[0]

    def shuffle(
        self,
        split: Callable[..., list[Any]],
        held: list[Handle],
        shared: Sequence[Any],
        join: Callable[..., Any],
        keys: Sequence[Any],
    ) -> list[Handle]:
        """`split(value, *shared)` gives a run for each key, and `join(key, *runs)` its value."""
        common, nothing, runs = self._share(shared), self._share(()), []
        for value in held:
            task = _task.options(num_returns=len(keys), **self._where(value.place))
            made = task.remote(split, len(keys), common, value.parcel)
            runs.append([Handle(run, value.place) for run in (made if keys[1:] else [made])])
        return [
            self._start(partial(join, key), gathered, nothing, place)
            for place, (key, *gathered) in enumerate(zip(keys, *runs, strict=True))
        ]

    def spread(
        self, function: Callable[..., Result], jobs: Sequence[Any], *shared: Any
    ) -> list[Result]:
        """`function(job, *shared)` for each job, in order, on whichever core is free."""
        common, call = self._share(shared), partial(reply, function)
        started = [Handle(_task.remote(call, None, common, Parcel(job)), 0) for job in jobs]
        return [self._heard(self._fetch([job])[0]) for job in started]

    def stream(
        self, function: Callable[..., Result], jobs: Iterable[Any], *shared: Any
    ) -> Iterator[Result]:
        """Like `spread`, through Ray Data, which holds back work while results wait to be taken."""
        import ray.data

        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        sent = [handle.parcel for handle in self.place(jobs)]
        numbers = ray.data.range(len(sent), override_num_blocks=len(sent))
        context = numbers.context  # A copy, so the caller's own datasets keep their settings.
        context.enable_progress_bars = context.print_on_execution_start = False
        context.execution_options.preserve_order = True
        work = partial(_stream_batch, function, sent, [self._share(shared)])
        results = numbers.map_batches(work, batch_size=None)
        # `iter_batches` has threads that outlive a reader who stops early, and end the process
        # once the connection is gone. This iterator stops the work when it is dropped.
        for bundle in results.iter_internal_ref_bundles():
            for block in ray.get(bundle.block_refs):
                for answer in block["reply"]:
                    yield self._heard(cloudpickle.loads(answer.as_buffer()))

    def _share(self, values: Sequence[Any]) -> Any:
        """One copy for each node, however many tasks read it."""
        self._watch_nodes()
        parcel = Parcel(values)
        self.bytes_moved["sent"] += parcel.size
        return ray.put(parcel)

    def _start(
        self, function: Callable[..., Any], held: Sequence[Handle], common: Any, place: int
    ) -> Handle:
        task = _task.options(**self._where(place))
        return Handle(task.remote(function, None, common, *(h.parcel for h in held)), place)

    def _where(self, place: int) -> dict[str, Any]:
        """Left alone, Ray would move shards to free cores. Only a dead node's shards move."""
        round_, core = divmod(place, len(self._first_cores))
        node = self._first_cores[core]
        if node not in self._nodes:
            node = self._cores[(core + round_) % len(self._cores)]
        return {"scheduling_strategy": _on(node)}

    def _watch_nodes(self) -> None:
        nodes = _working_nodes()
        for node in self._nodes.keys() - nodes.keys():
            notice(f"Ray lost the node {self._nodes[node][0]}. The others take over its work.")
        if not nodes:
            raise InputError("The Ray cluster has lost all its workers. Start some and run again.")
        joined = nodes.keys() - self._nodes.keys()
        self._nodes, self._cores = nodes, _interleaved(nodes)
        if joined:
            self.check_releases()

    def _fetch(self, held: list[Handle]) -> list[Any]:
        wanted = [handle.parcel for handle in held]
        # With no worker left, Ray would wait for ever.
        while ray.wait(wanted, num_returns=len(wanted), timeout=_WATCH_SECONDS)[1]:
            self._watch_nodes()
        try:
            parcels = ray.get(wanted)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, InputError):
                raise error.cause from None
            raise
        self.bytes_moved["received"] += sum(parcel.size for parcel in parcels)
        return [parcel.copy() for parcel in parcels]

    def _heard(self, answer: Reply) -> Any:
        for message in answer.notices:
            if message not in self._said:
                self._said.add(message)
                notice(message)
        if answer.error:
            raise answer.error
        return answer.result


def _are_handles(shards: Sequence[Any]) -> bool:
    return len(shards) > 0 and isinstance(shards[0], Handle)


def _on(node: str) -> NodeAffinitySchedulingStrategy:
    """Wait for this node while it lives, and go elsewhere once it is dead."""
    return NodeAffinitySchedulingStrategy(node, soft=True)


def _working_nodes() -> dict[str, tuple[str, int]]:
    """The address and the cores of each node that can run tasks."""
    return {
        node["NodeID"]: (node["NodeManagerAddress"], int(node["Resources"]["CPU"]))
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
    }


def _interleaved(nodes: dict[str, tuple[str, int]]) -> list[str]:
    """Each node once for each of its cores, taking turns, so that few shards use many nodes."""
    turns = zip_longest(*([node] * cores for node, (_, cores) in sorted(nodes.items())))
    return [node for turn in turns for node in turn if node]


@lru_cache(maxsize=1)
def _opened(common: Any) -> Any:
    """A worker unpacks a model once, and keeps the lookup tables that it builds from it."""
    return ray.get(common).view()


def _stream_batch(function: Callable[..., Any], jobs: list[Any], common: Any, batch: Any) -> Any:
    import pyarrow as pa

    answers = [reply(function, ray.get(jobs[n]).view(), *_opened(*common)) for n in batch["id"]]
    return pa.table({"reply": pa.array(map(cloudpickle.dumps, answers), pa.large_binary())})
