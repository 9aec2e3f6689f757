"""Bad requests, and the description that says what a good one is."""

from itertools import product
from urllib.parse import quote, urlencode

import jsonschema
import pytest

from hmsync.model.drafts import Draft
from hmsync.model.filters import Filters
from hmsync.web import requests
from hmsync.web.routes import ROUTES
from tests.support.relay import ThreadRelay
from tests.support.work import work

RELEASED = """
    POST /memories, POST /batch, GET /memories, GET /memories/{id}, PATCH /memories/{id},
    DELETE /memories/{id}, POST /memories/{id}/restore, GET /memories/{id}/history,
    GET /memories/{id}/tree, GET /memories/{id}/derived, GET /memories/{id}/related,
    GET /memories/{id}/entities, GET /memories/{id}/retention, POST /search, POST /context,
    GET /brief, POST /sleep, GET /wake-summary, POST /changes/{id}/undo, GET /doubts,
    POST /doubts/{id}/settle, GET /stats, POST /import, GET /users/export, GET /users,
    DELETE /users, GET /sync, POST /sync, GET /devices, GET /members, GET /sessions,
    GET /sessions/{id}, GET /why, GET /shown, POST /memories/{id}/mark, GET /unconfirmed,
    POST /memories/{id}/confirm, POST /memories/{id}/reject, POST /doubts/{id}/reopen,
    GET /changes/marker, GET /memories/{id}/writers, POST /memories/{id}/reopen,
    GET /proposals, POST /proposals/{id}/accept, POST /proposals/{id}/reject, GET /log
"""
AWKWARD = [
    *(None, "", "\0'\"", "abcdef12", "field `text`", "x" * 1_001, 2**64, -1, [""], ["abcdef12"]),
    *({"a": 2**2_000}, "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59Z"),
]
NEEDED = {"text": "x", "query": "x", "prompt": "x", "replace": True, "user": "x", "memories": []}
NEEDED |= {"file": "cart.py", "verdict": "useful", "space": "personal"}


@pytest.mark.parametrize(
    ("line", "body", "status", "field"),
    [
        ("POST /v1/memories", {}, 400, "text"),
        ("POST /v1/memories", {"text": 5}, 400, "text"),
        ("POST /v1/memories", {"text": " "}, 400, "text"),
        ("POST /v1/memories", {"text": "kind", "kind": "rumour"}, 400, "kind"),
        ("POST /v1/memories", {"text": "x", "colour": "red"}, 400, "colour"),
        ("POST /v1/memories", {"text": "x", "user": "ann"}, 400, "user"),
        ("POST /v1/memories", {"text": "x", "importance": 2}, 400, "importance"),
        ("POST /v1/memories", {"text": "x", "tags": ["a", 1]}, 400, "tags[1]"),
        ("POST /v1/memories", {"text": "x", "project": "a\nb"}, 400, "project"),
        ("POST /v1/memories", {"text": "x", "at": "teatime"}, 400, "at"),
        ("POST /v1/memories", {"text": "x", "parent": "abcdef12"}, 404, "parent"),
        ("POST /v1/memories", {"text": "x", "links": ["nonsense"]}, 404, "links"),
        ("POST /v1/memories", {"text": "x", "title": "abcd", "replaces": "abcd"}, 404, "replaces"),
        ("POST /v1/memories", {"text": "x", "a`b": 1}, 400, "a`b"),
        ("POST /v1/memories", {"text": "x", "space": "work"}, 404, "space"),
        ("POST /v1/memories", ["x"], 400, "body"),
        ("POST /v1/memories", b'{"text": "x"', 400, "body"),
        ("POST /v1/memories", b'{"text": "\xff"}', 400, "body"),
        ("POST /v1/memories", b'{"text": "\\ud800"}', 400, "body"),
        pytest.param("POST /v1/memories", b'{"meta":{"a":' + b"[" * 99_999, 400, "body", id="deep"),
        ("POST /v1/memories?usr=ann", {"text": "x"}, 400, "usr"),
        ("POST /v1/memories?user=", {"text": "x"}, 400, "user"),
        ("POST /v1/memories?user=ann&user=bob", {"text": "x"}, 400, "user"),
        ("POST /v1/memories?user=Zo%EB", {"text": "x"}, 400, "user"),
        ("POST /v1/memories?namespace=shop", {"text": "x"}, 400, "user"),
        ("POST /v1/batch", {"memories": [{"text": "x"}, {}]}, 400, "memories[1].text"),
        ("POST /v1/batch", {"memories": [{"text": "x"}, {"text": ""}]}, 400, "memories[1].text"),
        ("POST /v1/batch", {"memories": [{"text": "x", "kind": "y"}]}, 400, "memories[0].kind"),
        ("POST /v1/batch", {"memories": [{"text": "x", "at": "y"}]}, 400, "memories[0].at"),
        ("POST /v1/search", {"query": "x", "limit": 0}, 400, "limit"),
        ("POST /v1/search", {"query": "x", "scope": None}, 400, "scope"),
        ("POST /v1/sleep", {"mode": "nap"}, 400, "mode"),
        ("PATCH /v1/memories/abcd", {}, 400, "body"),
        ("GET /v1/memories?limit=many", None, 400, "limit"),
        ("GET /v1/memories?layer=9", None, 400, "layer[0]"),
        ("GET /v1/memories/abcdef12", None, 404, "id"),
        ("DELETE /v1/memories/abcd", {"purge": True}, 400, "body"),
        ("DELETE /v1/users", None, 400, "user"),
        ("GET /v1/sync?user=ann", None, 400, "user"),
        ("GET /v2/memories", None, 404, None),
        ("PUT /v1/memories", None, 405, None),
    ],
)
def test_a_bad_request_gets_a_4xx_that_names_the_field(store, http, line, body, status, field):
    response = http(*line.split(), **{"body" if isinstance(body, bytes) else "json": body})
    error = response.json()["error"]
    assert (response.status, error["field"]) == (status, field), error
    assert error["next_step"]
    assert (store.list(), store.users()) == ([], [])


def test_a_body_saved_with_a_byte_order_mark_is_read(http):
    assert http("POST", "/v1/memories", body=b'\xef\xbb\xbf{"text": "x"}').json()["text"] == "x"


@pytest.mark.parametrize("time", ["teatime", "+3d", "2026-03-14T09:30:00+01:00"])
def test_a_time_that_is_refused_gets_an_example(http, time):
    error = http("GET", f"/v1/memories?since={time}").json()["error"]
    assert (error["field"], "write + as %2B" in error["next_step"]) == ("since", True)


def test_a_body_past_the_limit_is_refused(http):
    response = http("POST", "/v1/import", body=b" " * (requests.BODY_BYTES_MAX + 1))
    assert (response.status, response.json()["error"]["field"]) == (413, "body")


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.name)
def test_an_awkward_value_in_any_field_is_taken_or_named(store, http, route, tmp_path):
    if route.name == "space_log":  # Only a space that syncs has one.
        with ThreadRelay(tmp_path) as relay:
            store.connect(relay.url, token=relay.token)
    path = route.path.format(id=store.add("Something to aim at").id)
    fields = route.request.__struct_fields__
    needed = {name: value for name, value in NEEDED.items() if name in fields}

    def send(name, value):
        if name == "id":
            return http(route.method, route.path.format(id=quote(f"a{value}", safe="")), **usual)
        if name.startswith("memories[1]."):
            second = {"text": "x", name.partition(".")[2]: value}
            return http(route.method, path, json={"memories": [{"text": "x"}, second]})
        if route.has_body and name in fields:
            return http(route.method, path, json=needed | {name: value})
        query = urlencode(({} if route.has_body else needed) | {name: value})
        return http(route.method, f"{path}?{query}", **usual)

    usual = {"json": needed} if route.has_body else {}
    names = [*fields, *route.path_fields, *(["user"] if route.for_users else [])]
    if "memories" in fields:
        names += [f"memories[1].{name}" for name in Draft.__struct_fields__]
    wrong = []
    for name, value in product(names, AWKWARD):
        if (response := send(name, value)).status != 200:
            error = response.json()["error"]
            # The id is a plain memory's, and not that of a doubt, a session or a statement.
            aimed_amiss = error["field"] == "id" and (
                response.status == 404 or route.name in ("confirm", "reject", "reopen_conflict")
            )
            is_named = (error["field"] or "").startswith(name) or aimed_amiss
            if response.status >= 500 or not is_named:
                wrong.append((name, repr(value)[:40], error["field"], error["message"][:100]))
    assert not wrong, repr(wrong)


def test_a_fault_of_the_server_is_logged_and_not_shown(store, http, monkeypatch, caplog):
    monkeypatch.setattr(store, "stats", lambda: 1 / 0)
    response = http("GET", "/v1/stats")
    assert (response.status, response.json()["error"]["code"]) == (500, "server_failed")
    assert "ZeroDivisionError" in caplog.text
    assert b"division" not in response.data


def test_the_released_routes_are_all_served_and_described(http):
    paths = http("GET", "/openapi.json", {"Authorization": ""}).json()["paths"]
    described = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert described == {line.strip().replace(" ", " /v1") for line in RELEASED.split(",")}


def test_answers_are_as_described(store, http, tmp_path):
    with ThreadRelay(tmp_path) as relay:
        store.connect(relay.url, token=relay.token)
    parent = store.add("I prefer Postgres for the orders service.", tags=["db"], meta={"n": 1})
    store.add("Postgres runs on db-1", parent=parent.id)
    store.for_user("x").add("Likes tea")
    work(store, parent.id, "Round the cart's total", files=["cart.py"])
    store.sleep()
    description = http("GET", "/openapi.json").json()
    for path, methods in description["paths"].items():
        if "get" not in methods:
            continue
        required = [each["name"] for each in methods["get"]["parameters"] if each["required"]]
        query = {name: NEEDED[name] for name in required if name != "id"}
        response = http("GET", path.format(id=parent.id), fields=query)
        assert response.status == 200, (path, response.data)
        schema = methods["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(response.json(), schema | {"components": description["components"]})


def test_every_filter_of_the_store_is_a_filter_of_the_api():
    internal = {"scope", "with_projectless", "with_removed"}
    assert set(requests.Filters.__struct_fields__) == set(Filters.__struct_fields__) - internal
