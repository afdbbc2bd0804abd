import socket

import pytest

import starcast.server
from starcast import InputError
from starcast.cli import run
from starcast.server.access import Access
from starcast.server.schemas import MOST_ATTRIBUTES, MOST_BYTES, MOST_PAIRS

JSON = {"Content-Type": "application/json"}
PAIR = {"user": "u1", "item": "b1"}


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("[::1]:8000", 200),
        ("Stars.test", 200),
        ("other.test", 400),
        ("localhost.other.test", 400),
        ("other.test:80@localhost", 400),
    ],
)
def test_the_host_header_is_checked(server, host, status):
    for path in ("/", "/health", "/search"):
        assert server.client.get(path, headers={"Host": host}).status_code == status


def test_no_other_origin_is_given_permission(server):
    origin = {"Origin": "http://other.test", "Access-Control-Request-Method": "POST"}
    for method in ("OPTIONS", "POST"):
        response = server.client.request(method, "/recommend", headers=origin, json={})
        assert not [name for name in response.headers if name.startswith("access-control")]
    as_a_form = server.client.post(
        "/recommend", content="{}", headers={"Content-Type": "text/plain"}
    )
    assert as_a_form.status_code == 415


def test_all_that_tells_of_the_data_needs_the_token(locked):
    description = locked.client.get("/openapi.json").json()
    guarded = [
        (method, path)
        for path, operations in description["paths"].items()
        for method, operation in operations.items()
        if "security" in operation
    ]
    assert description["paths"].keys() - {path for _, path in guarded} == {"/health"}
    for given in ("", "Bearer", "Bearer wrong", f"Basic {locked.token}"):
        headers = {"Authorization": given}
        for method, path in guarded:
            assert locked.client.request(method, path, headers=headers).status_code == 401
        assert locked.client.get("/health", headers=headers).status_code == 200
    assert locked.client.get("/model").status_code == 200
    assert locked.token not in locked.log.read_text()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "stars.test"])
@pytest.mark.parametrize("token", ["", "s3cret"])
def test_other_addresses_need_a_long_token(host, token, monkeypatch):
    monkeypatch.setenv("STARCAST_TOKEN", token)
    monkeypatch.setattr(starcast.server, "_bound", lambda *_: pytest.fail("It would listen."))
    with pytest.raises(InputError, match="STARCAST_TOKEN") as refusal:
        starcast.server.serve("model", host)
    assert "s3cret" not in str(refusal.value)


def test_an_exposed_server_answers_to_addresses_but_not_to_strange_names():
    access = Access.of("0.0.0.0", {"STARCAST_TOKEN": "x" * 16})
    assert access.knows_host("192.0.2.1:8000") and not access.knows_host("other.test")
    assert not Access.of("127.0.0.1", {}).knows_host("192.0.2.1:8000")
    assert "xxx" not in repr(access)


def test_bodies_have_a_limit_with_or_without_a_stated_length(server):
    largest = b"{}".ljust(MOST_BYTES)
    for body, status in [(largest, 200), (largest + b" ", 413), (iter([largest, b" "]), 413)]:
        assert server.client.post("/recommend", content=body, headers=JSON).status_code == status


def test_batches_and_tables_have_limits(server):
    assert len(server.ask("/predict", pairs=[PAIR] * MOST_PAIRS)["predictions"]) == MOST_PAIRS
    wide = [{"item": "new", f"column {n}": n} for n in range(MOST_ATTRIBUTES)]
    for question, limit in [
        ({"pairs": [PAIR] * (MOST_PAIRS + 1)}, MOST_PAIRS),
        ({"pairs": [PAIR], "items": wide}, MOST_ATTRIBUTES),
    ]:
        response = server.client.post("/predict", json=question)
        assert response.status_code == 422 and f"at most {limit} " in response.text


@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff", b'{"within": NaN}', b'{"user": "\\ud800"}', b"[" * 5000]
)
def test_what_is_not_json_is_refused(server, body):
    assert server.client.post("/recommend", content=body, headers=JSON).status_code == 422


@pytest.mark.parametrize("cell", ["1e999", "1" * 400, '{"a":' * 150 + "1" + "}" * 150], ids=len)
def test_extreme_attributes_do_no_harm(server, cell):
    body = f'{{"item": "new", "items": [{{"item": "new", "review_count": {cell}}}]}}'
    response = server.client.post("/explain", content=body, headers=JSON)
    assert response.status_code == 422 or 1 <= response.json()["prediction"] <= 5


def test_a_taken_port_and_a_missing_model_are_named(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert run(["serve", "model", "--port", str(taken.getsockname()[1])]) == 2
    assert "Choose another --port" in capsys.readouterr().err
    assert run(["serve", str(tmp_path / "absent"), "--port", "0"]) == 2
    assert "Cannot read the model" in capsys.readouterr().err
