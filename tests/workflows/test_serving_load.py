"""The server beside long texts and idle connections."""

import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from lasa_hf.predict.backends.onnx import OnnxBackend
from lasa_hf.serve import server
from tests.workflows.servers import EXPORT, call, receive, send, serving, settle

pytestmark = pytest.mark.one_version


@pytest.mark.parametrize("client_leaves", [False, True])
def test_a_long_request_holds_no_short_one_and_ends_with_its_client(monkeypatch, client_leaves):
    began, may_go_on, run, long_rows = threading.Event(), threading.Event(), OnnxBackend.run, []

    def held(backend, batch):
        if len(batch[0]["input_ids"]) > 8:
            long_rows.extend(batch)
            began.set()
            assert may_go_on.wait(60)
        return run(backend, batch)

    monkeypatch.setattr(OnnxBackend, "run", held)
    with serving(max_body=1 << 20, max_queue=500) as port:
        long = send(port, {"inputs": ["the film was good " * 5] * 200})
        assert began.wait(60)
        assert call(port, {"inputs": ["good"]})[0] == 200
        if client_leaves:
            long.close()
            settle(port)
        first = len(long_rows)
        may_go_on.set()
        assert client_leaves or len(receive(long)[1]) == 200
    assert first < 200
    assert len(long_rows) == (first if client_leaves else 200)


def test_a_connection_without_a_whole_header_is_dropped(monkeypatch):
    monkeypatch.setattr(server, "_HEADER_SECONDS", 0)
    with serving(keep_alive=1) as port, ExitStack() as stack:
        slow = send(port, b"{", **{"Content-Length": "14"})
        silent, begun = (stack.enter_context(socket.create_connection(("127.0.0.1", port), 60)) for _ in range(2))
        used = stack.enter_context(closing(send(port, None, "/health")))
        used.getresponse().read()
        for each in (begun, used.sock):
            each.sendall(b"GET /health HTTP/1.1\r\nHo")
        assert [each.recv(1) for each in (silent, begun, used.sock)] == [b""] * 3
        slow.send(b'"inputs": []}')
        assert receive(slow) == (200, [])


@pytest.mark.xfail(sys.platform != "linux", reason="It sets Linux's limit on open files", run=False)
def test_running_out_of_files_is_told_once_and_passes():
    limited = 'ulimit -Sn 30 && ulimit -Hn 60 && exec "$@"'
    command = ["sh", "-c", limited, "sh", sys.executable, "-m", "lasa_cli", "serve", EXPORT, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = int(process.stderr.readline().rpartition(":")[2])
            with ExitStack() as stack:
                for count in range(80):
                    stack.enter_context(socket.create_connection(("127.0.0.1", port)))
                    if count == 40:
                        assert "ok" in str(call(port, None, "/health"))
                assert "Too many connections" in process.stderr.readline()
            settle(port)
        finally:
            process.kill()
        assert process.stderr.read() == ""


def test_windows_does_not_share_a_port(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with server.bind("127.0.0.1", 0) as listener:
        assert not listener.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)
