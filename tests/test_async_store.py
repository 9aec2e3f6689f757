import asyncio
import inspect
import threading

import pytest

from hmsync import AsyncStore, NotAllowed, NotFound, Store, StoreClosed


async def test_calls_are_awaited_side_by_side():
    async with AsyncStore() as store:
        await asyncio.gather(*(store.add(f"Parcel number {n}") for n in range(20)))
        [hit] = await store.search("parcel 7", limit=1)
        assert (hit.memory.text, await store.count()) == ("Parcel number 7", 20)
        assert await store.doubts() == [] and store.home == store.blocking.home
        with pytest.raises(NotFound):
            await store.get("ffffffff")
    with pytest.raises(StoreClosed):
        await store.count()


async def test_neither_opening_nor_a_call_runs_on_the_event_loop(clock):
    threads = set()
    store = AsyncStore(clock=lambda: threads.add(threading.current_thread()) or clock())
    await store.for_user("ana").add_messages([("user", "I like tea")])
    await store.close()
    assert threads and threading.current_thread() not in threads


async def test_an_end_users_store_is_confined_and_needs_no_closing():
    async with AsyncStore() as store:
        async with store.for_user("ana", namespace="shop") as ana:
            await ana.add("Likes tea")
        assert (await ana.count(), await store.count(), ana.user) == (1, 0, "ana")
        with pytest.raises(NotAllowed):
            await ana.for_user("ben").count()


async def test_a_cancelled_write_is_whole():
    began, cancelled = threading.Event(), threading.Event()

    def items():
        yield {"text": "First"}
        began.set()
        cancelled.wait()
        yield {"text": "Second"}

    async with AsyncStore() as store:
        write = asyncio.ensure_future(store.add_many(items()))
        await asyncio.to_thread(began.wait)
        write.cancel()
        cancelled.set()
        while not (count := await store.count()):
            await asyncio.sleep(0.01)
        assert count == 2 and write.cancelled()


async def test_every_call_of_store_is_there():
    plain = {"for_user", "langchain", "langgraph"}
    names = {name for name, _ in inspect.getmembers(Store, inspect.isfunction) if name[0] != "_"}
    async with AsyncStore() as store:
        assert {n for n in names if not inspect.iscoroutinefunction(getattr(store, n))} == plain
        assert not hasattr(store, "serach")
