import ssl
from base64 import urlsafe_b64encode
from contextlib import nullcontext
from ipaddress import ip_network

import pytest
import trustme
from msgspec.structs import replace

from hmsync_protocol import messages
from hmsync_protocol.login import sign_login
from hmsync_relay.errors import Refused
from hmsync_relay.sessions import CHALLENGE_SECONDS, SESSION_SECONDS, Sessions
from hmsync_relay.web.addresses import check_dialled, client_address
from tests.support.protocol import Key, codes
from tests.support.relay import ProcessRelay

ADDRESS = "https://relay.test"


def sessions_at(now, secret=b"secret"):
    return Sessions(secret, lambda: now, bytes)


def test_any_node_with_the_secret_accepts_a_login_until_it_expires():
    key = Key()
    login = sign_login(key.private, ADDRESS, sessions_at(0).challenge().challenge)
    session = sessions_at(1).login(login).session
    assert sessions_at(SESSION_SECONDS).caller(session) == key.public
    for attempt in (
        lambda: sessions_at(CHALLENGE_SECONDS).login(login),
        lambda: sessions_at(1, b"another relay's").login(login),
        lambda: sessions_at(1).login(replace(login, key=Key().public)),
        lambda: sessions_at(1).login(replace(login, address="https://other.test")),
        lambda: sessions_at(SESSION_SECONDS + 1).caller(session),
        lambda: sessions_at(1, b"another relay's").caller(session),
        lambda: sessions_at(1).caller(urlsafe_b64encode(login.challenge).decode()),
        lambda: sessions_at(1).caller(""),
        lambda: sessions_at(1).caller("é"),
    ):
        with pytest.raises(Refused) as refused:
            attempt()
        assert refused.value.refusal.code == "login"


@pytest.mark.parametrize(
    ("dialled", "public_urls", "accepted"),
    [
        ("https://Relay.test:443/", [ADDRESS], True),
        ("https://relay.test/other", [ADDRESS], False),
        ("http://relay.test", [ADDRESS], False),
        ("http://127.0.0.1:8750", [ADDRESS], False),
        ("http://localhost:9000", [], True),
        ("http://[::1]:9000", [], True),
        ("http://192.0.2.1:8750", [], True),
        ("http://192.0.2.1:8751", [], False),
        ("http://localhost.other.test", [], False),
        ("not an address", [], False),
    ],
)
def test_a_login_must_name_this_relay(dialled, public_urls, accepted):
    with nullcontext() if accepted else pytest.raises(Refused):
        check_dialled(dialled, public_urls, "http://192.0.2.1:8750")


def test_a_login_passed_on_by_another_relay_fails_whatever_the_host_header(start, dial):
    client = dial(start().url, Key(), signs="http://other.test", headers={"Host": "other.test"})
    refusal = client.try_login()
    assert refusal.code == "address"
    assert refusal.message.endswith("--public-url http://other.test")


@pytest.mark.parametrize("path", ["", "/hmsync"])
def test_a_path_prefix_may_be_stripped_or_passed_on(start, found, team, path):
    public = f"{ADDRESS}/hmsync"
    founder = found(start(public_urls=(public,)).url + path, signs=public)
    assert codes(founder.push(team, team.entry(b"chunk"))) == []


@pytest.mark.parametrize("route", [messages.SYNC, messages.SPACES, messages.WATCH])
def test_routes_need_a_session(start, dial, route):
    method = "GET" if route == messages.WATCH else "POST"
    assert dial(start().url, Key()).send(route, method=method).status == 401


def test_tls_is_served_directly(start, found, team, tmp_path):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusting)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    relay = start(kind=ProcessRelay, flags=["--tls-cert", str(tmp_path / "pem")])
    assert relay.url.startswith("https://")
    assert codes(found(relay.url, tls=trusting).push(team, team.entry(b"chunk"))) == []


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "client"),
    [
        ("192.0.2.1", ["192.0.2.9"], "192.0.2.1"),
        ("10.0.0.1", ["192.0.2.9, 192.0.2.1"], "192.0.2.1"),
        ("10.0.0.1", ["192.0.2.1", "10.0.0.2"], "192.0.2.1"),
        ("::ffff:10.0.0.1", [], "10.0.0.1"),
        ("2001:db8::1:2", [], "20010db800000000"),
    ],
)
def test_only_a_trusted_proxy_says_who_the_client_is(peer, forwarded_for, client):
    assert client_address(peer, forwarded_for, [ip_network("10.0.0.0/8")]) == client
