import pytest

from hmsync.lifecycle.grace import GRACE, ObservedTime
from hmsync.model.errors import NotFound
from hmsync.model.times import MICROS_PER_DAY as DAY
from tests.support.lifecycle import live_through
from tests.support.plaintext import decrypted_pages


def test_a_forgotten_memory_can_be_restored_for_30_days_and_is_then_purged(store, clock):
    kept, gone = store.add("Saw a heron."), store.add("Saw a stoat. Never feed stoats.")
    store.sleep()
    store.forget(kept.id), store.forget(gone.id)
    live_through(store, clock, 30)
    assert store.restore(kept.id).status == "active"
    clock.advance(days=1, hours=1)
    assert store.sleep("light").purged == []
    assert gone.id in store.sleep(dry_run=True).purged
    assert len(store.sleep().purged) == 2
    with pytest.raises(NotFound):
        store.get(gone.id)
    assert b"stoat" not in decrypted_pages(store)


@pytest.mark.parametrize("jump", [7, 31, 365])
def test_a_jump_of_the_clock_does_not_shorten_that(store, clock, jump):
    note = store.add("Saw a heron.")
    store.forget(note.id)
    live_through(store, clock, 10)
    clock.advance(days=jump)
    store.sleep()
    live_through(store, clock, 19)
    assert store.restore(note.id).status == "active"


def test_forgetting_again_starts_the_count_again(store, clock):
    note = store.add("Saw a heron.")
    for _ in range(2):
        store.forget(note.id)
        live_through(store, clock, 20)
        assert store.restore(note.id).status == "active"


@pytest.mark.parametrize(
    ("steps", "uptime_steps", "run_out"),
    [
        ([7] * 6, [0] * 6, True),
        ([40], [40], True),
        ([40], [0], False),
        ([365] * 10, [0] * 10, False),
        ([365, -365] * 40, [0] * 80, False),
        ([6, -6] * 40, [0] * 80, False),
        ([365, -365] + [1] * 32, [0] * 34, True),
    ],
)
def test_the_odometer_counts_only_believable_time(steps, uptime_steps, run_out):
    observed = ObservedTime(clock=0, uptime=0)
    for step, up in zip(steps, uptime_steps, strict=True):
        observed = observed.advanced(observed.clock + step * DAY, observed.uptime + up * DAY)
    assert (observed.surely_passed(0) >= GRACE) == run_out


def test_nothing_else_is_deleted_unless_that_is_turned_on(store, clock):
    chatter = store.add("Back in ten minutes.")
    source = store.add("Hello. Never push to main.", kind="exchange")
    store.sleep()
    clock.advance(days=3000)
    store.sleep()
    assert store.count() == 3
    store.set_policy("sleep.forget_archived_after_days", 100)
    [change] = store.sleep().changes
    assert (change.action, change.memory) == ("forgotten", chatter.id)
    assert store.get(source.id).status == "active"
    store.undo(change.id)
    assert store.sleep().changes == []


def test_purging_a_project_takes_all_that_sleep_made_of_it(store, tell):
    kept = store.add("Saw a heron.", project="other")
    things = ("invoices", "refunds", "ledgers", "audits", "exports")
    tell(*(f"Asked Zorblax about {x}. Never skip {x} for Zorblax." for x in things), project="p")
    tell("Zorblax is on port 80 and needs a cert.", "Zorblax moved to port 81.", project="p")
    store.hold("Ring Zorblax", project="p")
    report = store.sleep()
    assert report.doubts and {"extracted", "noticed"} <= report.counts.keys()
    store.purge(project="p")
    assert [memory.id for memory in store.list(status="any", layer=(2, 3, 4, 5, 6))] == [kept.id]
    assert store.sleep().changes == store.wake_summary().changes == []
    assert b"zorblax" not in decrypted_pages(store).lower()


def test_a_purged_extract_is_not_made_again(store):
    store.add("Hello. Never push to main.", kind="exchange")
    [change] = store.sleep().changes
    store.forget(change.memory, purge=True)
    store._device.core.ledger.rebuild_view()
    assert store.sleep().changes == []
