"""A store that is open when the process forks, as in a pre-forking web server."""

import os
import subprocess
import sys
import textwrap

import pytest

from hmsync import Store
from tests.support.sync import texts

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")

# Each case runs in a new interpreter, where nothing has been imported or started yet.
PRELUDE = """
import faulthandler, os, sys, threading, time, traceback
from hmsync import Store

def fork(work):
    if child := os.fork():
        return lambda: os.waitpid(child, 0)[1] == 0 or sys.exit("the child failed")
    faulthandler.dump_traceback_later(60, exit=True)
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)

store = Store()
"""


def run(script):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("transaction", ["read", "write"])
def test_a_childs_writes_outlast_a_parent_that_forked_beside_a_transaction(transaction):
    run(f"""
        store.add("before")
        inside, (wait, go), (heard, said) = threading.Event(), os.pipe(), os.pipe()

        def hold():
            with store._device.core.db.{transaction}():
                store.count()
                inside.set()
                time.sleep(0.2)

        def child():
            store.count()
            os.write(said, b".")
            os.read(wait, 1)
            store.add("in the child")

        (thread := threading.Thread(target=hold)).start()
        inside.wait()
        join = fork(child)
        os.close(said)
        os.read(heard, 1)
        thread.join()
        store.add("in the parent")
        store.close()
        os.write(go, b".")
        join()
    """)
    with Store() as store:
        assert texts(store) == ["before", "in the child", "in the parent"]


def test_a_child_forked_inside_a_transaction_refuses_rather_than_loses_writes():
    run("""
        def child():
            for attempt in (lambda: store.add("lost"), Store):
                try:
                    attempt()
                except Exception as error:
                    assert "forked in the middle" in str(error), error
                else:
                    raise AssertionError("it was acknowledged")

        with store._device.core.db.write():
            store.add("kept")
            fork(child)()
        assert store.count() == 1
    """)


def test_a_connected_store_that_forks_just_after_add_syncs_in_each_child(device, relay):
    first = device("hmsync", settings="")
    first.connect(relay.url, token=relay.token)
    other = device("other")
    other.join(first.invite().code)
    first.close()
    run("""
        def child():
            store.add(f"child {n}")
            assert store.sync().ok

        for n in range(3):
            store.add(f"parent {n}")
            time.sleep(0.02)
            fork(child)()
    """)
    other.sync()
    assert len(texts(other)) == 6


def test_a_child_searches_by_meaning_though_forked_while_the_model_loads(real_model):
    run("""
        def child():
            store.add("Our cat sleeps on the piano")
            assert store.search("feline")[0].memory.text == "Our cat sleeps on the piano"

        store.add("Invoices go out monthly")
        threading.Thread(target=store.search, args=["billing"]).start()
        for pause in (0.05, 0.3):
            time.sleep(pause)
            fork(child)()
    """)


def test_a_child_searches_though_forked_while_the_searcher_is_made():
    run("""
        from hmsync.recall.search.searcher import Searcher

        inside, forked, make = threading.Event(), threading.Event(), Searcher.__init__

        def make_slowly(*arguments):
            Searcher.__init__ = make
            inside.set()
            forked.wait()
            make(*arguments)

        store.add("Invoices go out monthly")
        Searcher.__init__ = make_slowly
        threading.Thread(target=store.search, args=["invoices"]).start()
        inside.wait()
        wait = fork(lambda: store.search("invoices")[0])
        forked.set()
        wait()
    """)
