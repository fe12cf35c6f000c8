"""`lasa serve`, over loopback."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import lasa_runtime
from lasa_hf.serve import batching, requests
from lasa_hf.workflows import predict
from tests import tiny
from tests.workflows import samples
from tests.workflows.servers import EXPORT, MARKUP, call, receive, send, serving, settle

pytestmark = pytest.mark.one_version


@pytest.fixture(scope="module")
def port():
    with serving() as number:
        yield number


@pytest.fixture
def gate(monkeypatch):
    """Holds the model until it is set, and records the texts of each batch. The text "fail" fails its batch."""
    gate, answer = threading.Event(), batching.answer
    gate.batches = []

    def held(backend, inputs, spans):
        gate.batches.append([item.texts[0] for item in inputs])
        assert gate.wait(60)
        if "fail" in gate.batches[-1]:
            raise lasa_runtime.LaSAError("It failed.")
        return answer(backend, inputs, spans)

    monkeypatch.setattr(batching, "answer", held)
    return gate


def test_the_rows_are_those_of_the_runtime(port):
    inputs, options = [*tiny.TEXTS, "half \ud83d", {"text": MARKUP, "id": 7}], {"top_k": 2, "abstain_below": 0.9}
    expected = lasa_runtime.load(EXPORT).predict(inputs, spans=True, **options)
    assert call(port, {"inputs": inputs, "spans": True, **options}) == (200, expected)
    assert call(port, {"inputs": []}) == (200, [])
    assert call(port, {"inputs": "good"}) == (200, [lasa_runtime.load(EXPORT)("good")])
    status, schema = call(port, None, "/openapi.json")
    request = schema["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert (status, call(port, request["examples"][0])[0]) == (200, 200)
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("HEAD", "/health")
        assert connection.getresponse().status == 200


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"", 400, "not JSON"),
        (b'{"inputs": ["a"', 400, "not JSON"),
        (b'{"inputs": ["\xff"]}', 400, "not JSON"),
        (b"[" * 5000, 400, "nested too deeply"),
        (b'["a"]', 422, "has to be an object"),
        ({}, 422, "'inputs': Field required"),
        ({"inputs": 5}, 422, "'inputs': Input should be a valid list"),
        ({"inputs": ["a"], "topk": 1}, 422, "The fields are inputs, top_k"),
        ({"inputs": ["a"], "\ud83d": 1}, 422, "The fields are"),
        ({"inputs": ["a"], "top_k": "2"}, 422, "'top_k'"),
        ({"inputs": ["a"], "abstain_below": float("nan")}, 422, "from 0 to 1"),
        ({"inputs": ["a", 5]}, 422, "row 2: expected a text"),
        ({"inputs": [{"body": "a"}]}, 422, "or 'text', and found 'body'"),
        ({"inputs": ["a"] * 9}, 413, "up to 8 inputs"),
        pytest.param(b"a" * 20_000_000, 413, "10,000 bytes", id="large"),
        pytest.param([b"a" * 6000] * 500, 413, "10,000 bytes", id="large, of no stated length"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_why(port, body, status, message):
    found, answer = call(port, body, Connection="close")
    assert found == status
    assert message in answer["detail"]


def test_a_body_is_not_waited_for(port, monkeypatch):
    monkeypatch.setattr(requests, "BODY_SECONDS", 0.1)
    assert call(port, b"", **{"Content-Length": "99999999999"})[0] == 413
    assert call(port, b"{", **{"Content-Length": "2"})[0] == 408


def test_the_token():
    with serving(token="secret") as port:
        for header in ("", "Bearer", "Bearer wrong", "Basic secret", "Bearer sécret"):
            assert call(port, b"not even JSON", Authorization=header)[0] == 401
        assert call(port, {"inputs": ["a"]}, Authorization="bearer secret")[0] == 200
        settle(port)


def test_waiting_requests_share_a_batch_and_a_full_queue_refuses(port, gate):
    bodies = [{"inputs": ["first"]}, {"inputs": ["a", "b"]}, {"inputs": ["c"], "top_k": 1}, {"inputs": ["d"]}]
    connections = []
    for body in [*bodies, {"inputs": ["given", "up", "on"]}]:
        connections.append(send(port, body))
        settle(port)
    assert call(port, {"inputs": ["no room"]}) == (503, {"detail": "The queue is full. Try again shortly."})
    connections.pop().close()
    settle(port)
    connections.append(send(port, {"inputs": ["e"]}))
    settle(port)
    gate.set()
    answers = [receive(connection)[1] for connection in connections]
    assert gate.batches == [["first"], ["a", "b", "d", "e"], ["c"]]
    assert [[row["text"] for row in rows] for rows in answers] == [["first"], ["a", "b"], ["c"], ["d"], ["e"]]
    assert ["top_k" in rows[0] for rows in answers] == [False, False, True, False, False]


def test_one_requests_failure_is_its_own(port, gate):
    connections = []
    for text in ("first", "fail", "last"):
        connections.append(send(port, {"inputs": [text]}))
        settle(port)
    gate.set()
    assert [receive(connection)[0] for connection in connections] == [200, 422, 200]
    assert gate.batches[1] == ["fail", "last"]


def test_concurrent_clients_get_their_own_answers():
    texts = [row["review"] for row in samples.rows("classes", 200)]
    with serving(max_queue=100) as port, ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda text: call(port, {"inputs": [text]})[1][0], texts))
    assert answers == [pytest.approx(row, abs=1e-5) for row in predict(EXPORT, texts)]


@pytest.mark.xfail(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="Only Linux can drop it", run=False)
def test_a_client_that_takes_no_answer_does_not_keep_the_server_from_stopping(monkeypatch):
    monkeypatch.setattr("lasa_hf.serve.server._UNREAD_MILLISECONDS", 200)
    with serving(max_body=1 << 25) as port:
        connection = send(port, {"inputs": [{"text": "a", "kept": "a" * (1 << 24)}]})
        assert connection.sock.recv(1)
    connection.close()


@pytest.mark.parametrize("interrupted", [False, True])
def test_the_command_finishes_an_open_request_on_sigterm_unless_interrupted(interrupted):
    command = [sys.executable, "-m", "lasa_cli", "serve", EXPORT, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | {"LASA_TOKEN": "t"}) as server:
        try:
            port = int(server.stderr.readline().removeprefix("Serving at http://127.0.0.1:"))
            assert call(port, {"inputs": []})[0] == 401
            body = json.dumps({"inputs": ["good"]}).encode()
            connection = send(port, body[:5], Authorization="Bearer t", **{"Content-Length": str(len(body))})
            settle(port)
            server.send_signal(signal.SIGTERM)
            with pytest.raises(ConnectionError):  # noqa: PT012
                while True:
                    settle(port)
            if interrupted:
                server.send_signal(signal.SIGINT)
            else:
                connection.send(body[5:])
                assert receive(connection)[1][0]["text"] == "good"
            assert (server.wait(60), server.stderr.read()) == (130 if interrupted else 0, "")
            connection.close()
        finally:
            server.kill()


def test_the_commands_mistakes(lasa, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = lasa("serve", EXPORT, "--port", taken.getsockname()[1], status=1).err
    assert "Address already in use. Choose another --host or --port." in refused
    assert "from 0 to 65535" in lasa("serve", EXPORT, "--port=70000", status=1).err
    assert "not a model's folder" in lasa("serve", "./missing", "--port=0", status=1).err
    monkeypatch.setenv("LASA_TOKEN", "")
    assert "not empty" in lasa("serve", EXPORT, status=1).err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install "uvicorn' in lasa("serve", EXPORT, "--token=t", status=1).err
