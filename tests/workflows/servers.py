"""A server on loopback, and requests to it."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import lasa_runtime
from lasa_hf.serve.access import Access
from lasa_hf.serve.app import create_app
from lasa_hf.serve.server import Server, bind
from lasa_hf.serve.service import Service
from tests.processes import ROOT

EXPORT = ROOT / "tests/workflows/fixtures/export-1"
MARKUP = "<img src=x onerror='document.title=1'> 😀 </p><script>document.title=2</script> &amp;"


@contextmanager
def serving(*models, max_body=10_000, max_queue=8, keep_alive=5, **access):
    service = Service(models or [lasa_runtime.load(EXPORT)], Access(**access), max_body, max_queue)
    with listening(create_app(service), keep_alive) as port:
        yield port


@contextmanager
def listening(app, keep_alive=5):
    server = Server(app, keep_alive)
    with bind("127.0.0.1", 0) as listener, ThreadPoolExecutor(1) as pool:
        listener.listen()
        running = pool.submit(server.run, [listener])
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            running.result()


def send(port, body, path="/predict", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    content = json.dumps(body).encode() if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", path, content, headers)
    return connection


def receive(connection):
    with closing(connection):
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def call(*arguments, **headers):
    return receive(send(*arguments, **headers))


def settle(port):
    """Requests are read in order, so those sent before this one are in the queue when it is answered."""
    for _ in range(3):
        assert call(port, None, "/health") == (200, {"status": "ok"})
