import os
import socket
from urllib.parse import urlsplit

import psutil

from hmsync.web import Client
from tests.support.web import running


def test_serve_listens_on_loopback_shares_the_store_and_stops_cleanly(store):
    with running("serve", "--port", "0") as (process, started):
        sockets = psutil.Process(process.pid).net_connections()
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        assert started["token"] == (store.home / "api-token").read_text()
        with Client(started["url"], started["token"]) as client:
            added = client.add("Written over HTTP")
    assert process.returncode == 0 or os.name == "nt"
    assert store.list() == [added]


def test_ui_has_a_token_of_its_own_that_is_kept_nowhere(store):
    with running("ui") as (_, started):
        address = urlsplit(started["url"])
        with Client(f"http://{address.netloc}", address.fragment.removeprefix("token=")) as client:
            assert client.list() == []
    assert not (store.home / "api-token").exists()


def test_a_port_in_use_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", "--port", taken.getsockname()[1])
    assert outcome.code == 1
    assert outcome.err.endswith("Choose another --port or --host.\n")
