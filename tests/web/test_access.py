import os
import stat

import pytest

from hmsync import InvalidInput
from hmsync.web.access import TOKEN_FILE, Access, lasting_token
from hmsync.web.routes import ROUTES
from tests.support.web import TOKEN


@pytest.mark.parametrize("shown", ["", "Bearer ", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"])
def test_every_route_needs_the_token(http, shown):
    for route in ROUTES:
        response = http(route.method, route.path.format(id="abcd"), {"Authorization": shown})
        assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert response.json()["error"]["field"] == "Authorization"


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Host", "elsewhere.test"),
        ("Host", "localhost.elsewhere.test"),
        ("Origin", "http://elsewhere.test"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "http://localhost:51730"),
        ("Origin", "null"),
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(store, http, header, value):
    for method, path in [("POST", "/v1/memories"), ("OPTIONS", "/v1/memories"), ("GET", "/")]:
        response = http(method, path, {header: value}, json={"text": "Planted"})
        assert (response.status, response.json()["error"]["field"]) == (403, header)
        assert "Access-Control-Allow-Origin" not in response.headers
    assert store.list() == []


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "[::1]:7433", "memory.test"])
def test_its_own_names_are_served_on_any_forwarded_port(http, host):
    assert http("GET", "/v1/memories", {"Host": host, "Origin": f"http://{host}"}).status == 200


def test_an_allowed_origin_can_read_answers_and_errors(http):
    origin = {"Origin": "http://localhost:5173"}
    preflight = http("OPTIONS", "/v1/memories", origin | {"Authorization": ""})
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    for response in (preflight, http("GET", "/v1/stats", origin), http("GET", "/v1/x", origin)):
        assert response.headers["Access-Control-Allow-Origin"] == origin["Origin"]


def test_a_ticket_gives_the_token_once_and_is_no_token_itself(http, access):
    ticket = {"Authorization": f"Bearer {access.issue_ticket()}"}
    assert http("GET", "/v1/memories", ticket).status == 401
    assert http("POST", "/page/session", ticket).json() == {"token": TOKEN}
    assert http("POST", "/page/session", ticket).status == 401


@pytest.mark.parametrize(
    "path", ["/app.py", "/page/..%2Fapp.py", "/page/", "/javascript/package.json"]
)
def test_only_the_pages_own_files_are_served(http, path):
    assert http("GET", path).status == 404


def test_a_homes_token_lasts_and_is_private(store, monkeypatch):
    token = lasting_token(store.home)
    assert lasting_token(store.home) == token
    if os.name == "posix":
        assert stat.S_IMODE((store.home / TOKEN_FILE).stat().st_mode) == 0o600

    (store.home / TOKEN_FILE).write_text(f"{TOKEN}\r\n", encoding="utf-8-sig")
    assert lasting_token(store.home) == TOKEN

    monkeypatch.setenv("HMSYNC_API_TOKEN", "short")
    with pytest.raises(InvalidInput, match="HMSYNC_API_TOKEN must hold 16"):
        lasting_token(store.home)


@pytest.mark.parametrize("origin", ["*", "localhost:5173", "http://localhost/app"])
def test_what_is_not_an_origin_cannot_be_allowed(origin):
    with pytest.raises(InvalidInput, match="not an origin"):
        Access(TOKEN, origins=[origin])
