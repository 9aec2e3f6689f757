import random

import pytest

from hmsync.storage import changesets, edit_rows, outgoing, snapshots
from hmsync.storage.fold import fold
from hmsync.storage.spaces import PERSONAL_ID
from tests.storage.replicas import Replica, exchange


@pytest.fixture
def edits_read(monkeypatch):
    read, decode = [], edit_rows.decode_edit
    monkeypatch.setattr(edit_rows, "decode_edit", lambda body: read.append(1) or decode(body))
    return read


def test_late_edits_read_no_more_than_early_ones_here_or_on_another_device(edits_read):
    a, b = Replica("a"), Replica("b")
    ledger, costs = a.core.ledger, []
    for n in range(120):
        edits_read.clear()
        id = a.add(f"Build {n} passed", key="ci")
        a.edit(id, tags=[f"t{n % 3}"])
        ledger.snapshot(PERSONAL_ID, id)
        with ledger.batch() as sql:
            outgoing.mark_sealed(sql, waiting := outgoing.oldest(sql, PERSONAL_ID, 10, 10_000))
        b.receive([changesets.pack(edit.body) for edit in waiting])
        costs.append(len(edits_read))
    assert max(costs[-20:]) <= max(costs[:20])
    assert b.get(id).text == "Build 119 passed"


def _change(chance, replica, id, source):
    writer, ref, word = replica.core.writer, replica.find(id), f"w{chance.randrange(99)}"
    chance.choice(
        [
            lambda: replica.add(word, key="k"),
            lambda: replica.edit(id, text=f"{replica.get(id).text}\n{word}"),
            lambda: replica.edit(id, project=word, tags=chance.sample("abcd", 2)),
            lambda: replica.edit(id, parent=chance.choice([source, None])),
            lambda: writer.change(ref, added={"derived_from": (source,)}),
            lambda: writer.change(ref, added={"tags": ("a",)}, removed={"tags": ("a", "b")}),
            lambda: writer.change(ref, counters={"recalled": 1}),
            lambda: writer.forget(ref),
            lambda: writer.restore(ref),
        ]
    )()


@pytest.mark.parametrize("seed", range(8))
def test_a_snapshot_always_agrees_with_a_whole_fold(seed):
    chance, replicas = random.Random(seed), [Replica(f"{seed}{name}") for name in "ab"]
    source, id = replicas[0].add("source"), replicas[0].add("text", key="k")
    exchange(*replicas)
    for step in range(70):
        replica = chance.choice(replicas)
        replica.clock.advance(seconds=chance.randint(-20, 100))
        ledger = replica.core.ledger
        if step % 25 == 24:
            with ledger.batch() as sql:
                outgoing.write_as(sql, PERSONAL_ID, f"person {step}")
        elif chance.random() < 0.25:
            sent = chance.choice(replicas).change_sets()
            replica.receive(chance.sample(sent[-6:], 2) if chance.random() < 0.6 else sent)
        else:
            _change(chance, replica, id, source)
        edits = ledger.edits(PERSONAL_ID, id)
        whole, kept = snapshots.of_edits(edits).snapshot, ledger.snapshot(PERSONAL_ID, id)
        assert ledger.state(PERSONAL_ID, id) == kept.state == fold(edits)
        assert (dict(kept.heads), kept.sources) == (dict(whole.heads), whole.sources)
        assert len({signed.id for signed in edits}) == len(edits)
