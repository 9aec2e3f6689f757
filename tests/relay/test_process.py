"""The relay as an operator runs it: its output, its metrics, and how it stops."""

import asyncio
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hmsync_protocol import messages, wire
from hmsync_protocol.messages import SpaceRequest, SyncReply, SyncRequest
from tests.support.protocol import Key, codes, heard, watching
from tests.support.relay import TOKEN, ProcessRelay, eventually


def test_a_token_is_shown_once_and_no_secret_is_logged(start, dial, team):
    relay = start(kind=ProcessRelay, token=None, flags=["--log-level", "debug"])
    token = relay.shown["token"]
    client = dial(relay.url, team.founder).login()
    assert codes(client.publish(team, token)) == []
    client.send(f"/{token}?{token}")
    with socket.create_connection(("127.0.0.1", relay.port)) as garbled:
        garbled.sendall(f"GET / HTTP/1.1\r\nAuthorization {client.session}\r\n\r\n".encode())
        assert b"400" in garbled.recv(100)
    assert relay.restart().shown["token"] is None

    log = relay.log.read_text()
    assert {"started", "request", "stopping"} <= {json.loads(x)["event"] for x in log.splitlines()}
    assert token not in log and client.session not in log
    assert token.encode() not in relay.stored_bytes()


def test_a_taken_port_is_explained(start, tmp_path):
    serve = ["serve", "--data", tmp_path / "second", "--port", str(start().port)]
    result = subprocess.run([sys.executable, "-m", "hmsync_relay", *serve], capture_output=True)
    assert (result.returncode, result.stdout) == (1, b"")
    assert result.stderr.rstrip().endswith(b"--host and --port.")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot ask a process to stop")
async def test_stopping_finishes_the_upload_in_progress(start, found, team):
    relay = start(kind=ProcessRelay)
    founder, entry = found(relay.url), team.entry(b"chunk")
    body = wire.encode(SyncRequest((SpaceRequest(team.id, entries=(entry.item,)),)))
    founder.headers["Content-Length"] = str(len(body))
    founder.headers["Authorization"] = f"Bearer {founder.session}"
    founder.connection.request("POST", messages.SYNC, body[:10], founder.headers)
    async with watching(founder, team) as watcher:
        await heard(watcher)
        stopping = asyncio.create_task(asyncio.to_thread(relay.stop))
        assert (await watcher.receive()).data == 1001
    founder.connection.send(body[10:])
    assert codes(wire.decode(founder.connection.getresponse().read(), SyncReply).spaces[0]) == []
    assert await stopping == 0
    assert relay.entry_ids() == [entry.id]


def test_killing_it_in_mid_write_loses_nothing_acknowledged(start, database_url, found, dial, team):
    relay = start(kind=ProcessRelay, database_url=database_url)
    acknowledged = []

    def write(client):
        with suppress(OSError, HTTPException):
            while not codes(client.push(team, entry := team.entry(bytes(5000)))):
                acknowledged.append(entry.id)

    with ThreadPoolExecutor(4) as threads:
        writers = threads.map(write, [found(relay.url) for _ in range(4)])
        try:
            eventually(lambda: len(acknowledged) > 100)
        finally:
            relay.kill()
        list(writers)
    revived = start(database_url=database_url)
    items, _ = dial(revived.url, team.founder).login().pull(team)
    assert set(acknowledged) <= {place.id for place in items}


def test_a_full_disk_is_refused_and_then_recovered_from(start, found, team):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can limit the files of another process")
    relay = start(kind=ProcessRelay)
    founder, entry = found(relay.url), team.entry(bytes(700_000))
    _, most = resource.prlimit(relay.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(relay.process.pid, resource.RLIMIT_FSIZE, (300_000, most))
    request = SyncRequest((SpaceRequest(team.id, entries=(entry.item,)),))
    assert founder.call(messages.SYNC, request, SyncReply).code == "unavailable"
    assert founder.pull(team)[0] == []
    assert "disk space" in relay.log.read_text()
    resource.prlimit(relay.process.pid, resource.RLIMIT_FSIZE, (most, most))
    assert codes(founder.push(team, entry)) == []


def test_health_readiness_and_metrics(relay, founder, team):
    founder.push(team, team.entry(b"chunk"), team.entry(b"chunk", by=Key()))
    assert [founder.send(path, method="GET").status for path in ("/healthz", "/readyz", "/")] == [
        200,
        200,
        404,
    ]
    text = founder.send("/metrics", method="GET").data.decode()
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert all(name.startswith("hmsync_") for name, *_ in samples)
    assert samples["hmsync_uploaded_items_total",] == 2
    assert samples["hmsync_refusals_total", "roster"] == 1
    assert samples["hmsync_requests_total", messages.SYNC, "200"] == 2
    assert samples["hmsync_connections",] == 1
    assert team.id.hex() not in text and TOKEN not in text


def test_metrics_can_be_kept_behind_a_token(start, dial):
    client = dial(start(metrics_token="scraper").url, Key())
    assert client.send("/metrics", method="GET").status == 401
    client.session = "scraper"
    assert client.send("/metrics", method="GET").status == 200
