"""Real devices, and what stands between them and a relay: proxies, TLS and path prefixes."""

import base64
import os
import random
import ssl
import string
import time
from contextlib import closing
from email.utils import formatdate

import pytest
import trustme

from hmsync import HmsyncError
from hmsync.settings.sync import SyncSettings
from hmsync.sync.transport.http import Http
from hmsync_protocol import messages
from tests.support.proxy import Proxy
from tests.support.sync import MANUAL, eventually, settle, texts


@pytest.fixture(autouse=True)
def no_proxy_of_this_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def proxy(relay):
    with Proxy(relay, prefix="/hmsync") as proxy:
        yield proxy


@pytest.fixture
def proxied(device, relay, proxy):
    a = device("a")
    a.connect(proxy.url, token=relay.token)
    return a


@pytest.fixture
def private(start_relay, tmp_path):
    """A relay whose certificate is from a private authority, and the settings that trust it."""
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    relay = start_relay(tls=tls)
    relay.trusting = f"ca_file = '{tmp_path / 'ca.pem'}'\n"
    return relay


@pytest.fixture
def use_proxy(monkeypatch):
    """Loopback normally bypasses a proxy, but it is all that a test has."""
    monkeypatch.setattr("hmsync.net.http.is_loopback", lambda url: False)
    return lambda url: [monkeypatch.setenv(name, url) for name in ("HTTP_PROXY", "HTTPS_PROXY")]


def noise(size):
    """Text that compresses to no less than five eighths, and has no words to index."""
    return random.randbytes(size).translate(string.punctuation.encode() * 8).decode()


def problem(store):
    return store.sync().relays[0].problem


def test_everything_passes_a_one_megabyte_cap_under_a_prefix(proxied, proxy, device):
    proxy.cap_bodies(1_000_000)
    proxied.add_many({"text": noise(size)} for size in [1_700_000, *[170_000] * 10])
    b = device("b")
    b.join(proxied.invite().code)
    settle(proxied, b)
    assert len(texts(b)) == 11 and texts(b) == texts(proxied)
    assert all(request.path.startswith("/hmsync/v1/") for request in proxy.seen)


def test_a_lower_cap_splits_batches_and_holds_back_only_what_cannot_fit(proxied, proxy, device):
    b = device("b")
    b.join(proxied.invite().code)
    settle(proxied, b)
    proxy.cap_bodies(10_000)
    for size in (40_000, 300_000, 40_000, 40_000, 40_000):
        proxied.add(noise(size))
        proxied.sync()
    proxy.cap_bodies(60_000)
    assert "HTTP 413" in problem(proxied)
    b.sync()
    assert [len(text) for text in texts(b)] == [40_000] * 4
    proxy.cap_bodies(1_000_000)
    settle(proxied, b)
    assert texts(b) == texts(proxied)


def test_memories_sealed_with_one_that_cannot_pass_a_cap_do_not_wait(proxied, proxy, device):
    b = device("b")
    b.join(proxied.invite().code)
    settle(proxied, b)
    proxy.cap_bodies(30_000)
    proxied.add_many({"text": noise(size)} for size in [*[2000] * 20, 100_000, *[2000] * 20])
    assert "HTTP 413" in problem(proxied)
    b.sync()
    assert [len(text) for text in texts(b)] == [2000] * 40
    proxy.cap_bodies(100_000)
    assert proxied.sync().ok and b.sync().ok
    assert texts(b) == texts(proxied)


@pytest.mark.parametrize(
    ("status", "headers", "said"),
    [
        (502, {}, "HTTP 502"),
        (200, {}, "does not answer like an hmsync relay"),
        (308, {"Location": "/elsewhere"}, "HTTP 308"),
        (503, {"Retry-After": "soon"}, "HTTP 503"),
        (200, {"Content-Length": 1000}, "the connection broke"),
    ],
)
def test_a_proxys_own_answer_is_reported_but_never_repeated(proxied, proxy, status, headers, said):
    proxied.add("kept for later")
    proxy.refuse = lambda request: (status, headers)
    reported = problem(proxied)
    assert said in reported and "Ignore" not in reported
    assert all(request.path.startswith("/hmsync/v1/") for request in proxy.seen)
    proxy.refuse = lambda request: None
    assert proxied.sync().ok


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured_even_by_a_new_process(proxied, proxy, device, as_date):
    wait = formatdate(time.time() + 600, usegmt=True) if as_date else 600
    proxy.refuse = lambda request: (429, {"Retry-After": wait})
    assert "HTTP 429" in problem(proxied)
    requests = len(proxy.seen)
    assert not proxied.sync().ok
    proxied.close()
    assert not device("a").sync().ok
    assert len(proxy.seen) == requests


def test_a_private_authority_is_trusted_only_when_named(private, device):
    for name, line, said in (
        ("unset", "", "set `ca_file`"),
        ("missing", "ca_file = 'no such file'", "Correct `ca_file`"),
        ("not pem", f"ca_file = '{__file__}'", "Correct `ca_file`"),
    ):
        with pytest.raises(HmsyncError, match=said):
            device(name, settings=MANUAL + line).connect(private.url, token=private.token)
    trusting = device("a", settings=MANUAL + private.trusting)
    assert trusting.connect(private.url, token=private.token).sync.ok


def test_https_to_a_plain_relay_says_so(relay, device):
    with pytest.raises(HmsyncError, match="does not speak TLS"):
        device("a").connect(relay.url.replace("http:", "https:"), token=relay.token)


def test_sync_and_notices_tunnel_through_a_proxy_with_a_password(private, device, use_proxy):
    with Proxy(private) as proxy:
        login = "Basic " + base64.b64encode(b"ada:p@ss").decode()
        proxy.refuse = lambda r: None if r.headers["Proxy-Authorization"] == login else (407, {})
        use_proxy(proxy.url.replace("//", "//ada:p%40ss@"))
        a = device("a", settings="[sync]\n" + private.trusting)
        assert a.connect(private.url, token=private.token).sync.ok
        [worker] = a._device.sync.scheduler.workers
        eventually(lambda: worker.state.live)
        a.close()
    assert [request.command for request in proxy.seen] == ["CONNECT"] * 2


def test_plain_http_goes_through_the_proxy_unless_no_proxy_names_it(relay, use_proxy, monkeypatch):
    with Proxy(relay) as proxy:
        use_proxy(proxy.url.removeprefix("http://"))
        for no_proxy in ("", "127.0.0.1"):
            monkeypatch.setenv("NO_PROXY", no_proxy)
            with closing(Http(SyncSettings())) as http:
                assert http.post(relay.url, messages.CHALLENGE, "", b"").status == 200
    assert [request.path for request in proxy.seen] == [relay.url + messages.CHALLENGE]


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("http://ada:hunter2@127.0.0.1:{port}", "HTTP 407"),
        ("socks5://ada:hunter2@127.0.0.1:{port}", "HTTPS_PROXY"),
        ("http://ada:hunter2@127.0.0.1:port", "HTTPS_PROXY"),
    ],
)
def test_a_bad_proxy_setting_is_named_without_its_password(private, use_proxy, setting, said):
    with Proxy(private) as proxy, pytest.raises(HmsyncError, match=said) as raised:
        proxy.refuse = lambda request: (407, {})
        use_proxy(setting.format(port=proxy.server_port))
        Http(SyncSettings()).post(private.url, messages.CHALLENGE, "", b"")
    assert "hunter2" not in str(raised.value)
