"""The HTTP client as models use it. tests/sync/test_transport.py has it as sync does."""

import itertools
import os
import ssl
import time
from types import SimpleNamespace

import pytest
import trustme
import truststore

from hmsync.lifecycle.errors import ModelFailed
from hmsync.lifecycle.llm import endpoints
from hmsync.lifecycle.llm.advisor import Advisor
from hmsync.lifecycle.llm.clients import chosen_model
from hmsync.settings.lifecycle import LlmSettings
from tests.support.model_api import ModelApi, completion, in_turn
from tests.support.proxy import Proxy

VERDICT = '{"verdict": "replaces"}'
PROMPT = "Ana keeps the signing key in the blue safe downstairs."


@pytest.fixture(autouse=True)
def no_proxy_of_this_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def waits(monkeypatch):
    waits = []
    clock = SimpleNamespace(sleep=waits.append, monotonic=time.monotonic)
    monkeypatch.setattr(endpoints, "time", clock)
    return waits


@pytest.fixture
def private_api(tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with ModelApi(in_turn(completion("hello")), tls) as api:
        api.ca_file, api.port = str(tmp_path / "ca.pem"), api.server_port
        yield api


def model_at(api, provider="openai", **settings):
    return chosen_model(LlmSettings(provider=provider, model="m", url=api.url, **settings))


@pytest.mark.parametrize("on_this_machine", [True, False])
def test_a_prompt_never_passes_a_proxy_in_clear(on_this_machine, monkeypatch):
    monkeypatch.setattr("hmsync.net.http.is_loopback", lambda url: on_this_machine)
    with ModelApi(in_turn(completion("hello"))) as api, ModelApi(api.respond) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert model_at(api, "ollama")(PROMPT) == "hello"
    assert (len(api.requests), proxy.requests) == (1, [])


def test_tls_tunnels_through_the_proxy(private_api, monkeypatch):
    monkeypatch.setattr("hmsync.net.http.is_loopback", lambda url: False)
    with Proxy(private_api) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        assert model_at(private_api, ca_file=private_api.ca_file)(PROMPT) == "hello"
    assert [request.command for request in proxy.seen] == ["CONNECT"]


def test_the_systems_certificates_decide_whom_to_trust(private_api, monkeypatch):
    with pytest.raises(ModelFailed, match=r"TLS.*`ca_file` under \[llm\]"):
        model_at(private_api)(PROMPT)
    assert private_api.requests == []

    system = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    system.load_verify_locations(private_api.ca_file)
    monkeypatch.setattr(truststore, "SSLContext", lambda protocol: system)
    assert model_at(private_api)(PROMPT) == "hello"


def test_the_user_agent_is_our_own():
    with ModelApi(in_turn(completion("hello"))) as api:
        model_at(api)(PROMPT)
    assert api.requests[0].headers.get_all("User-Agent") == ["hmsync"]


@pytest.mark.parametrize("status", [429, 503, 529])
def test_a_busy_server_is_tried_again_after_the_wait_that_it_asks_for(status, waits):
    busy = [(status, {"Retry-After": 7}, b""), (status, {}, b"")]
    with ModelApi(in_turn(*busy, completion("hello"))) as api:
        assert model_at(api)(PROMPT) == "hello"
    assert waits == [7, 1]


@pytest.mark.parametrize(
    ("status", "headers", "attempts"),
    [(429, {}, 3), (429, {"Retry-After": 600}, 1), (400, {}, 1), (307, {"Location": "/x"}, 1)],
)
def test_attempts_are_bounded(status, headers, attempts, waits):
    with (
        ModelApi(in_turn((status, headers, b""))) as api,
        pytest.raises(ModelFailed, match=f"HTTP {status}"),
    ):
        model_at(api)(PROMPT)
    assert len(api.requests) == attempts


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"error": {"message": "Your credit is too low."}}, "400: Your credit is too low. Check"),
        ({"error": "model 'm' not found"}, "400: model 'm' not found. Check"),
        (b"No\x1b[2J such\nroute", "400: No [2J such route. Check"),
        ({"message": "Wrong key k3y-0f-mine"}, "400: Wrong key [key]. Check"),
        ({"detail": f"Bad input: '{PROMPT}'"}, "400: Bad input: …. Check"),
    ],
)
def test_an_errors_body_is_reported_without_the_key_or_the_prompt(body, said, monkeypatch):
    monkeypatch.setenv("MY_KEY", "k3y-0f-mine")
    with ModelApi(in_turn((400, {}, body))) as api, pytest.raises(ModelFailed) as raised:
        model_at(api, key_variable="MY_KEY")(PROMPT)
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("provider", "response"),
    [
        ("openai", completion(VERDICT, "length")),
        ("anthropic", (200, {}, {"content": [{"text": VERDICT}], "stop_reason": "max_tokens"})),
    ],
)
def test_an_answer_that_was_cut_off_is_not_used(provider, response):
    with ModelApi(in_turn(response)) as api, pytest.raises(ModelFailed, match="cut off"):
        model_at(api, provider)(PROMPT)


@pytest.mark.parametrize(
    ("content", "verdict"),
    [
        ('<think>Maybe {"verdict": "both"}? No {.</think>\n' + VERDICT, True),
        ('Maybe {"verdict": "both"}? No.</think>' + VERDICT, True),
        ('<think>Maybe {"verdict": "both"}, or', None),
        (f"Here it is {{as asked}}:\n```json\n{VERDICT}\n```\nAnything else :}}", True),
        ([{"type": "text", "text": VERDICT[:9]}, {"type": "text", "text": VERDICT[9:]}], True),
        ([{"text": VERDICT}, {"type": "reasoning", "text": '{"verdict": "both"}'}], True),
        (None, None),
    ],
)
def test_an_answer_is_found_among_reasoning_and_in_parts(content, verdict):
    with ModelApi(in_turn(completion(content))) as api:
        assert Advisor(model_at(api)).replaces("a", "b") is verdict


def test_a_reply_that_trickles_for_ever_ends_at_the_deadline():
    blank_lines = (time.sleep(0.01) or b"\n" for _ in itertools.count())
    with (
        ModelApi(in_turn((200, {}, blank_lines))) as api,
        pytest.raises(ModelFailed, match="in time"),
    ):
        model_at(api, timeout_seconds=0.3)(PROMPT)


def test_an_oversized_reply_is_refused():
    with (
        ModelApi(in_turn((200, {}, b" " * 1_000_001))) as api,
        pytest.raises(ModelFailed, match="oversized"),
    ):
        model_at(api)(PROMPT)


@pytest.mark.parametrize("url", ["127.0.0.1:1", "http://", "http://[::1", "http://127.0.0.1:port"])
def test_a_malformed_address_is_named(url):
    with pytest.raises(ModelFailed, match="address"):
        model_at(SimpleNamespace(url=url))(PROMPT)
