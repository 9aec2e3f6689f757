"""Times one store for `recall_speed`, in a process of its own so that its memory is the store's.

It uses only public calls, so that an earlier release can run it too.
"""

import json
import sys
import time
from functools import partial

import psutil

from hmsync import Store


def milliseconds(call, argument):
    """On the clock, and of the processor."""
    start = time.perf_counter(), time.process_time()
    call(argument)
    return 1e3 * (time.perf_counter() - start[0]), 1e3 * (time.process_time() - start[1])


def measure(home, job):
    start = time.perf_counter(), time.process_time()
    with Store(home) as store:
        find = partial(store.search, reinforce=job["reinforce"])
        find(job["warm_up"][0])
        first = 1e3 * (time.perf_counter() - start[0]), 1e3 * (time.process_time() - start[1])
        for query in job["warm_up"]:
            find(query)
        search = [milliseconds(find, query) for query in job["queries"]]
        megabytes = psutil.Process().memory_info().rss / 1e6
        add = [milliseconds(store.add, text) for text in job["additions"]]
    return {"first": [first], "search": search, "add": add, "megabytes": [megabytes]}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], json.load(sys.stdin))))
