"""How many files a folder holds, and how many a sync opens."""

from random import Random

from hmsync.sync.folder.compaction import plan_merge
from hmsync.sync.tables.folder_index import File
from tests.support.folders import files_in, opened_under
from tests.support.sync import settle, texts


def test_a_year_of_daily_syncs_leaves_few_files_and_an_idle_check_opens_none(device, folder, clock):
    a, b = device("a", clock), device("b", clock)
    words = a.connect_folder(folder).recovery_key
    b.connect_folder(folder, code=a.invite().code)
    for day in range(365):
        store = b if day % 7 > 4 else a
        store.add(f"What was learnt on day {day}")
        store.sync()
        clock.advance(days=1)
    settle(a, b)
    assert len(files_in(folder)) <= 60

    a.close()
    a = device("a", clock)  # it remembers what it has read
    with opened_under(folder) as opened:
        assert a.sync().ok
        assert b.sync().ok
        assert opened == []
        a.add("One more")
        settle(a, b)
        assert 0 < len(opened) < 40
    (c := device("c", clock)).connect_folder(folder, recovery_key=words)
    assert len(texts(c)) == 366


def test_a_year_of_heavy_use_stays_under_two_thousand_files():
    """Three devices, each with 200 syncs a day of 5 kB: the real plan, on sizes alone."""
    own, full, written, pack = {}, 0, 0, 5_000
    for id in range(365 * 200):
        own[id] = File(id, "", "", "whole", pack)
        written += pack
        while batch := plan_merge(own.values()):
            size = sum(own.pop(file.id).size for file in batch)
            written += size
            if size >= 2**20:
                full += 1
            else:
                own[batch[0].id] = batch[0]._replace(size=size)
    assert 3 * (full + len(own)) <= 2000
    assert written <= 4 * 365 * 200 * pack


def test_a_history_of_several_pages_arrives_whole(couple):
    a, b = couple
    random = Random(1)
    a.add_many({"text": random.randbytes(40_000).hex()} for _ in range(120))
    assert a.sync().ok
    done = []
    assert b.sync(progress=lambda progress: done.append(progress.done)).ok
    assert (b.count(), len(set(done)) > 2) == (120, True)
