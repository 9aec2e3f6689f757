"""How long a job in an empty home takes to print a briefing, from its process's start.

    python -m tests.benchmarks.job_start [MEMORIES] [RUNS]

Each memory is an entry of its own, with its vector, as when a team writes them one at a time.
The baseline is a space with one memory. The relay is a process on loopback.
"""

import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hmsync import Store
from hmsync.sync.log import outbox
from tests.support.relay import ProcessRelay

KINDS = ("rule", "decision", "lesson", "fact", "note")
PARTS = ("billing", "search", "the gateway", "checkout", "the mailer", "reports", "the importer")
DEEDS = ("retries", "caches", "logs", "validates", "batches", "encrypts", "throttles")
THINGS = ("invoices", "sessions", "webhooks", "uploads", "queries", "exports", "refunds")


def fill(store, space, count):
    chance, replicas = random.Random(1), store._device.sync.replicas
    store.create_space(space)
    for number in range(count):
        part, deed, thing = map(chance.choice, (PARTS, DEEDS, THINGS))
        text = f"Since incident {number}, {part} {deed} its {thing} every {number % 90} seconds."
        store.add(text, kind=chance.choice(KINDS), project="shop", space=space)
        store.index()
        with replicas.changing(replicas.named(space)) as replica:
            outbox.seal_waiting(replica)
    return store.create_access_key(space=space, name="ci").key


def run_job(key, home):
    """Seconds on the clock, and of the job's CPU."""
    command = [sys.executable, "-m", "hmsync", "--home", home, "brief", "--project", "shop"]
    environment = os.environ | {"HMSYNC_ACCESS_KEY": key}
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert "Since incident" in done.stdout, done.stderr
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(memories=2_000, runs=5):
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lead").mkdir()
        (folder / "lead/settings.toml").write_text("[sync]\nautomatic = false\n")
        with ProcessRelay(folder / "relay") as relay:
            with Store(folder / "lead") as lead:
                lead.connect(relay.url, token=relay.token)
                keys = {count: fill(lead, f"of {count}", count) for count in (1, memories)}
            print(f"The relay holds {len(relay.entry_ids()):,} entries.")
            for count, key in keys.items():
                times = [run_job(key, folder / f"job {count} {run}") for run in range(runs)]
                clock, cpu = map(statistics.median, zip(*times, strict=True))
                print(f"{count:>6,} memories: {clock:.2f} s, of which CPU {cpu:.2f} s (medians)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
