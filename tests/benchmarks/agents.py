"""Hooks and warm commands as whole processes, beside a bare interpreter in the same run.

python -m tests.benchmarks.agents [--home DIR] [--memories 10000] [--runs 60]
"""

import argparse
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import chain, islice
from pathlib import Path

import psutil

from hmsync import Store
from hmsync.agents.background import client
from hmsync.agents.hosts.machine import Machine
from tests.benchmarks import recall_data
from tests.benchmarks.recall_cache import cached_vectors
from tests.support.agents import SHOP, checkout
from tests.support.relay import TOKEN, ProcessRelay

ALONE = {"HMSYNC_DAEMON": "0"}
KINDS = ("exchange",) * 16 + ("decision", "lesson", "task", "fact")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="keeps the filled store for the next run")
    parser.add_argument("--vectors", help="a file that keeps the memories' vectors")
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=60)
    options = parser.parse_args()
    conversations = list(recall_data.locomo(recall_data.DATA / "locomo-dev.json"))
    questions = [question for _, asked in conversations for question, _ in asked]
    with tempfile.TemporaryDirectory() as scratch:
        filled = options.home or Path(scratch, "filled")
        fill(filled, conversations, options.memories, options.vectors)
        home = shutil.copytree(filled, Path(scratch, "home"))
        runner = Runner(home, checkout(Path(scratch, "shop")))
        with ProcessRelay(Path(scratch, "relay")) as relay:
            runner.command("connect", "--relay", relay.url, "--token", TOKEN, "--json", **ALONE)
            try:
                results = warm(runner, questions[: options.runs])
                footprint(home)
            finally:
                client.stop(home)
            results |= cold(runner, questions[:7])
        report(results | stuck(runner, relay.port))


def fill(home, conversations, count, vectors):
    """Real conversation, all in one project, which is the most that a hook has to search."""
    longer = recall_data.longmemeval(recall_data.DATA / "longmemeval-s-dev.json.xz")
    turns = chain.from_iterable(each[0] for each in chain(conversations, longer))
    with cached_vectors(vectors), Store(home) as store:
        if store.count() == 0:
            store.add_many(
                turn | {"project": SHOP, "kind": KINDS[number % len(KINDS)], "at": None}
                for number, turn in enumerate(islice(turns, count))
            )
        print(f"{store.index().memories:,} memories")


class Runner:
    def __init__(self, home, folder):
        self.home, self._folder = home, folder
        self._launcher = Machine.here(home).launcher

    def run(self, command, payload=b"", may_complain=False, **environment):
        started = time.perf_counter()
        done = subprocess.run(
            command, input=payload, capture_output=True, check=True, env=os.environ | environment
        )
        assert may_complain or not done.stderr, done.stderr
        return 1000 * (time.perf_counter() - started), done.stdout

    def command(self, *arguments, **options):
        return self.run([*self._launcher, *arguments], **options)

    def hook(self, name, session, environment=None, may_complain=False, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self._folder)} | fields
        payload = json.dumps(event).encode()
        return self.command(
            "hook", "claude-code", payload=payload, may_complain=may_complain, **environment or {}
        )


def warm(runner, questions):
    runner.command("daemon", "start")
    runner.command("search", "warm")
    cases = {
        "python -c pass": lambda q: runner.run([sys.executable, "-c", "pass"]),
        "prompt hook": lambda q: runner.hook("UserPromptSubmit", "warm", prompt=q),
        "search": lambda q: runner.command("search", q),
        "start hook": lambda q: runner.hook("SessionStart", f"start {q}"),
        "reply hook": lambda q: runner.hook("Stop", "warm", last_assistant_message=f"On it: {q}"),
    }
    results = {name: [] for name in cases}
    for question in questions:
        for name, case in cases.items():
            results[name].append(case(question))
        time.sleep(0.3)  # A user's pause, in which the checkpoint and the embedding run.
    return results


def cold(runner, questions):
    prompts = [runner.hook("UserPromptSubmit", f"cold {q}", ALONE, prompt=q) for q in questions]
    searches = [runner.command("search", question, **ALONE) for question in questions]
    return {"prompt hook, no background process": prompts, "search, likewise": searches}


def stuck(runner, relay_port):
    def reply(text):
        return runner.hook("Stop", "stuck", ALONE, may_complain=True, last_assistant_message=text)

    with socket.create_server(("127.0.0.1", relay_port)):
        silent = [reply(f"Unsent {number}") for number in range(3)]
    with Store(runner.home) as store, store._device.core.db.write():
        held = [reply("Unsaved") for _ in range(3)]
    return {"reply hook, silent relay": silent, "reply hook, store held": held}


def footprint(home):
    process = psutil.Process(client.describe(home)["pid"])
    print(f"background process: {process.memory_info().rss / 1e6:.0f} MB resident")
    peak = 0
    with ThreadPoolExecutor() as pool:
        request = {"do": "command", "arguments": ["sleep"], "color": False}
        sleeping = pool.submit(client.ask, home, request, 600)
        while not wait([sleeping], 0.02).done:
            peak = max(peak, process.memory_info().rss)
    assert sleeping.result()["code"] == 0
    print(f"at its peak in a first deep sleep: {peak / 1e6:.0f} MB")


def report(results):
    bare = statistics.median(ms for ms, _ in results["python -c pass"])
    print(f"{'':36}{'median':>9}{'p95':>9}{'x bare':>8}  with output")
    for name, runs in results.items():
        times = sorted(ms for ms, _ in runs)
        median, slow = statistics.median(times), times[int(0.95 * len(times))]
        spoke = f"{sum(bool(output) for _, output in runs)}/{len(runs)}"
        print(f"{name:36}{median:6.1f} ms{slow:7.1f} ms{median / bare:8.1f}  {spoke}")


if __name__ == "__main__":
    main()
