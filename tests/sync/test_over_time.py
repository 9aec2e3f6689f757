"""Wrong clocks, long absences, copied homes, idle devices and newer formats."""

import shutil
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from hmsync.model.errors import NotAllowed
from hmsync.sync.log import outbox
from tests.support.sync import settle, texts


def test_a_clock_a_year_ahead_is_reported_and_wins_nothing(device, relay, clock):
    clock.now = datetime.now(UTC)
    clock.advance(days=365)
    a, b = device("a", clock), device("b")
    a.connect(relay.url, token=relay.token)
    b.join(a.invite().code)
    memory = a.add("from the future")
    settle(a, b)
    assert a.relays()[0].clock_skew_seconds == pytest.approx(365 * 24 * 3600, abs=120)
    assert any(
        "ahead of" in finding.problem for finding in a._device.sync.managing.check(repair=False)
    )

    b.edit(memory.id, text="edited later")
    clock.now = datetime.now(UTC)
    settle(b, a)
    assert texts(a) == texts(b) == ["edited later"]
    assert a._device.sync.managing.check(repair=False) == []


def test_what_was_forgotten_stays_so_when_an_old_device_returns(pair, device, relay, clock):
    a, c = pair
    memory = a.add("we deploy with capistrano")
    settle(a, c)
    stale = relay.snapshot()
    a.forget(memory.id)
    a.sync()
    relay.restore(stale)
    c.close()
    clock.now = datetime.now(UTC)
    clock.advance(days=90)
    c = device("b", clock)
    assert c.search("capistrano")
    c.sleep()
    settle(c, a)

    assert a.get(memory.id).status == c.get(memory.id).status == "forgotten"


def test_recalls_and_sleeps_add_little_and_an_idle_device_nothing(pair, relay):
    a, b = pair
    a.add("we deploy on tuesdays")
    a.sleep()
    settle(a, b)
    before = sum(item.size for item in relay.items().values())
    for _ in range(50):
        for _ in range(10):
            a.search("deploy")
        a.sleep()
        a.sync()
    settle(a, b)
    after = relay.items()
    assert sum(item.size for item in after.values()) - before < 5000

    settle(a, b)
    assert relay.items() == after


def test_a_copied_home_is_just_another_writer(pair, device):
    a, b = pair
    b.close()
    shutil.copytree(b.home, b.home.with_name("copy"))
    b, copy = device("b"), device("copy")
    b.add("from the original")
    copy.add("from the copy")
    settle(b, copy, a)

    assert texts(a) == texts(b) == texts(copy) == ["from the copy", "from the original"]


def test_an_unknown_critical_feature_makes_the_space_read_only(pair, monkeypatch):
    a, b = pair
    sign = outbox.sign_entry
    monkeypatch.setattr(
        outbox, "sign_entry", lambda key, h, chunks: sign(key, replace(h, needs=("warp",)), chunks)
    )
    a.add("still readable")
    settle(a, b)

    assert texts(b) == ["still readable"]
    with pytest.raises(NotAllowed, match="Upgrade"):
        b.add("refused")
