"""Which names, sites and content types the server takes."""

import base64
import http.client
import os
from contextlib import closing

import pytest

from lasa_hf.serve import server
from tests.workflows.servers import EXPORT, call, send, serving

pytestmark = pytest.mark.one_version

BODY = {"inputs": ["good"]}
SITE = "https://app.example"


@pytest.fixture(scope="module")
def port():
    with serving(hosts=("ml.example",), origins=(SITE,), root_path="/models/a") as number:
        yield number


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        *(({"Host": name}, 200) for name in ("LocalHost", "a.localhost:80", "[::1]:80", "[::1]", "ML.example:443")),
        *(({"Host": name}, 403) for name in ("other.example", "localhost.example", "127.0.0.1.example:80", "é")),
        ({"Host": "other.example", "Origin": "http://other.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000", "Sec-Fetch-Site": "same-site"}, 403),
        *(({"Origin": site}, 403) for site in ("null", "", "https://other.example", f"{SITE}.other.example")),
        ({"Origin": SITE}, 200),
        # The server's own page, through a proxy that rewrites the host.
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://proxy.example", "X-Forwarded-Host": "proxy.example"}, 200),
        ({"Content-Type": "Application/JSON; charset=utf-8"}, 200),
        ({"Content-Type": "text/plain; a=application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
    ],
    ids=str,
)
def test_a_request_is_judged_by_its_headers(port, headers, status):
    assert call(port, BODY, **headers)[0] == status


def test_a_refusal_covers_every_route_and_names_its_flag(port):
    for path in ("/", "/info", "/docs", "/openapi.json", "/health"):
        assert "--allow-host" in call(port, None, path, Host="other.example")[1]["detail"]
        assert "--allow-origin" in call(port, None, path, Origin="https://other.example")[1]["detail"]


def test_an_allowed_site_can_read_answers_and_refusals(port):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        connection.request("OPTIONS", "/predict", headers={"Origin": SITE, **asked})
        response = connection.getresponse()
        assert (response.status, response.headers["Access-Control-Allow-Headers"]) == (200, "authorization")
    for body in (BODY, {}):
        with closing(send(port, body, Origin=SITE)) as connection:
            assert connection.getresponse().headers["Access-Control-Allow-Origin"] == SITE


def test_a_proxy_may_keep_the_prefix_or_strip_it(port):
    assert call(port, BODY, "/models/a/predict") == call(port, BODY) == (200, call(port, BODY)[1])
    assert call(port, None, "/models/a/openapi.json")[1]["servers"] == [{"url": "/models/a"}]


def test_the_token_can_be_a_password():
    with serving(token="se:cret") as port:
        for pair, status in ((b"anyone:se:cret", 200), (b"se:cret", 401), (b"anyone:", 401)):
            assert call(port, BODY, Authorization=f"Basic {base64.b64encode(pair).decode()}")[0] == status
        assert call(port, BODY, Authorization="Basic é")[0] == 401


@pytest.mark.parametrize(
    ("flags", "is_local", "expected"),
    [
        ([], True, {"other.example": False}),
        ([], False, {"other.example": True}),
        (["--token=t"], True, {"other.example": True}),
        (["--token=t", "--allow-host=ML.example"], False, {"other.example": False, "ml.example": True}),
    ],
)
def test_the_command_checks_names_where_only_its_address_protects_it(lasa, monkeypatch, flags, is_local, expected):
    apps = []
    monkeypatch.setattr(server, "run", lambda app, *_: apps.append(app))
    monkeypatch.setattr(server, "is_loopback", lambda _: is_local)
    lasa("serve", EXPORT, "--port=0", *flags)
    access = apps[0].user_middleware[0].kwargs["access"]
    assert {name: access.refusal({"host": name}) is None for name in expected} == expected


def test_the_commands_flags(lasa, monkeypatch):
    calls = []
    monkeypatch.setattr(server, "run", lambda *arguments: calls.append(arguments))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    lasa("serve", EXPORT, "--port=0", "--root-path=/a/", f"--allow-origin={SITE}/", "--keep-alive=75", "--threads=3")
    ((app, _, keep_alive),) = calls
    access = app.user_middleware[0].kwargs["access"]
    assert (access.root_path, access.origins, keep_alive) == ("/a", (SITE,), 75)
    assert os.environ["OMP_NUM_THREADS"] == "3"
    for flag in ("--allow-origin=app.example", f"--allow-host={SITE}", "--root-path=a", '--root-path=/"'):
        assert "takes a value like" in lasa("serve", EXPORT, flag, status=1).err
    assert "at least 1" in lasa("serve", EXPORT, "--threads=0", status=1).err
