"""What a relay stores for a company space that is searched far more than it is written.

python -m tests.benchmarks.relay_bytes [--baseline PYTHON_OF_ANOTHER_VERSION]

Each member writes a few memories a day, searches for memories by a Zipf law, and sleeps at night. A
device syncs after each write, vector and search, as it would by itself. The model is real, and is
loaded as in the background process. The clock is simulated.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hmsync import Store
from tests.benchmarks.sync_scale import drafts
from tests.support.relay import ThreadRelay

MEMBERS, WRITES_A_DAY = 4, 2

del os.environ["HMSYNC_EMBEDDER"]  # which importing the texts has turned off


class Clock:
    now = datetime(2026, 1, 5, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(microseconds=1)
        return self.now


def work(store, text, written, chance, clock, searches):
    written.append(store.add(text, space="acme").text)
    store.sync()
    store.index()
    store.sync()
    weights = [1 / rank for rank in range(1, len(written) + 1)]
    for wanted in chance.choices(written, weights, k=searches):
        clock.now += timedelta(minutes=2)
        store.search(" ".join(chance.sample(wanted.split(), 6)))
        store.sync()


def measure(days, searches):
    clock, chance, written = Clock(), random.Random(1), []
    texts = (draft["text"] for draft in drafts(days * MEMBERS * WRITES_A_DAY))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        relay = stack.enter_context(
            ThreadRelay(folder / "relay", clock=lambda: clock().timestamp())
        )
        stores = []
        for home in (folder / str(number) for number in range(MEMBERS)):
            home.mkdir()
            (home / "settings.toml").write_text("[sync]\nautomatic = false\n")
            stores.append(stack.enter_context(Store(home, clock)))
            stores[-1]._device.recall.warm()
        stores[0].connect(relay.url, token=relay.token)
        stores[0].create_space("acme")
        for store in stores[1:]:
            store.join(stores[0].invite(space="acme").code)
        for _ in range(days):
            tomorrow = clock.now + timedelta(days=1)
            for store in stores * WRITES_A_DAY:
                work(store, next(texts), written, chance, clock, searches)
            for store in stores:
                store.sleep()
                assert store.sync().ok
            clock.now = tomorrow
        items = relay.items().values()
        return {
            "memories": len(written),
            "searches": len(written) * searches,
            "entries": len(relay.entry_ids()),
            "bytes": sum(item.size for item in items),
            "of which roster bytes": sum(item.size for item in items if not item.chunks),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=20)
    parser.add_argument("--searches", type=int, default=20, help="for each write")
    parser.add_argument("--baseline", help="a Python in which another version is installed")
    arguments = parser.parse_args()
    results = {"this": measure(arguments.days, arguments.searches)}
    if arguments.baseline:
        command = [arguments.baseline, "-m", __spec__.name, "--days", str(arguments.days)]
        command += ["--searches", str(arguments.searches)]
        results["baseline"] = json.loads(subprocess.check_output(command))["this"]
        results["ratio"] = round(results["this"]["bytes"] / results["baseline"]["bytes"], 2)
    json.dump(results, sys.stdout, indent=2)


if __name__ == "__main__":
    main()
