import asyncio
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

import starcast
from starcast.cli import run
from starcast.server import answers
from starcast.server.access import Access
from starcast.server.app import create_app
from starcast.server.watching import WatchedModel

PAIRS = [{"user": "u1", "item": "b1"}]


def stars(server):
    return server.ask("/predict", pairs=PAIRS)["predictions"][0]["prediction"]


@contextmanager
def asked_throughout(server):
    """Yield the predictions that some clients keep getting. Any failed request fails the test."""
    seen, done = {stars(server)}, threading.Event()

    def keep_asking():
        while not done.wait(0.01):
            seen.add(stars(server))

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(keep_asking) for _ in range(4)]
        try:
            yield seen
        finally:
            done.set()
    for client in clients:
        client.result()
    seen.add(stars(server))


def test_an_update_is_served_with_no_failed_request(locked, city_model, tmp_path):
    locked.switch_to(city_model)
    generation = locked.health()["generation"]
    news = tmp_path / "news.csv"
    news.write_text("user,item,rating\n" + "".join(f"n{n},b1,1\n" for n in range(30)))
    with asked_throughout(locked) as seen:
        assert run(["update", str(locked.model), str(news), "-o", str(locked.model)]) == 0
        locked.wait_until(generation=generation + 1)
    old, new = (
        m.predict(PAIRS)["prediction"][0] for m in (city_model, starcast.load(locked.model))
    )
    assert seen == {old, new} and new != old


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(path.read_bytes()[:-4] + b"oops"),
        lambda path: path.unlink(),
    ],
    ids=["cut short", "altered", "removed"],
)
def test_a_damaged_replacement_leaves_the_old_model_serving(locked, city_model, spoil):
    locked.switch_to(city_model)
    logged = len(locked.log.read_text())
    with asked_throughout(locked) as seen:
        spoil(locked.model)
        locked.wait_until(stale=True)
    assert len(seen) == 1
    locked.switch_to(city_model)
    assert locked.health()["stale"] is False
    assert "Still serving the earlier model" in locked.log.read_text()[logged:]


def test_a_replaced_model_is_freed_without_waiting_for_the_collector(city_model, tmp_path):
    city_model.save(tmp_path / "model")
    model = WatchedModel(tmp_path / "model")
    old = [weakref.ref(part) for part in (model.predictor, model.predictor.encoder.items)]
    city_model.save(tmp_path / "model")
    gc.disable()
    try:
        model.refresh()
        assert [part() for part in old] == [None, None]
    finally:
        gc.enable()


def test_large_batches_hold_up_neither_health_nor_small_requests(city_model_file, monkeypatch):
    app = create_app(WatchedModel(city_model_file), Access.of("127.0.0.1", {}))
    started, released = threading.Event(), threading.Event()

    def endless(*_):
        started.set()
        return {"was_released": released.wait(60)}

    monkeypatch.setattr(answers, "predict", endless)

    async def ask():
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            batches = [client.post("/predict", json={"pairs": PAIRS * 100}) for _ in range(8)]
            large = asyncio.gather(*batches)
            await asyncio.to_thread(started.wait, 60)
            assert (await client.get("/health")).json()["status"] == "ready"
            assert "predictions" in (await client.post("/predict", json={"pairs": PAIRS})).json()
            released.set()
            assert all(response.json()["was_released"] for response in await large)

    asyncio.run(ask())
