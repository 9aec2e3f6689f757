import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from hmsync import Store

ADD_100 = """
import sys
from hmsync import Store
with Store() as store:
    for n in range(100):
        store.add(f"note {n} from process {sys.argv[1]}")
    print(len(store.list(containing="process")))
"""


def test_processes_that_start_together_on_a_new_home_lose_nothing():
    writers = [
        subprocess.Popen([sys.executable, "-c", ADD_100, name], stdout=subprocess.PIPE)
        for name in "abcd"
    ]
    seen = [int(writer.communicate()[0]) for writer in writers]
    assert max(seen) == 400
    with Store() as store:
        assert store.count() == 400


def test_eight_threads_share_one_store(store):
    def work(thread):
        for n in range(20):
            memory = store.add(f"draft thread{thread}x{n}")
            store.edit(memory.id, text=f"final thread{thread}x{n}")
            assert store.search(f"thread{thread}x{n}")[0].memory.id == memory.id

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert store.count(containing="final") == 160


async def test_a_store_works_inside_an_event_loop(store):
    store.add("on the loop")
    await asyncio.gather(*(asyncio.to_thread(store.add, f"beside it {n}") for n in range(5)))
    assert store.sync().ok
    assert store.count() == 6
