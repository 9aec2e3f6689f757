"""Hooks and warm commands as whole processes, beside a bare interpreter in the same run.

python -m tests.benchmarks.agents [--home DIR] [--memories 10000] [--runs 60]

Processor time is the hook's plus the background process's, and means something on a busy machine.
"""

import argparse
import asyncio
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import psutil
from mcp import Client, StdioServerParameters

from hmsync import Store
from hmsync.agents.background import client
from hmsync.agents.hosts.machine import Machine
from tests.benchmarks import recall_data
from tests.benchmarks.recall_cache import cached_vectors
from tests.support.agents import SHOP, ClaudeSession, call, checkout
from tests.support.relay import TOKEN, ProcessRelay

BARE = "python -c pass"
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
                results |= transcripts(runner, options.runs // 3)
                mcp_memory(runner, questions[0])
                huge_event(runner)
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


class Run(NamedTuple):
    ms: float
    processor_ms: float
    output: bytes


class Runner:
    def __init__(self, home, folder):
        self.home, self.folder = home, folder
        self.launcher = Machine.here(home).launcher
        self.background = None

    def run(self, command, payload=b"", may_complain=False, **environment):
        used, started = self._processor_seconds(), time.perf_counter()
        done = subprocess.run(
            command, input=payload, capture_output=True, check=True, env=os.environ | environment
        )
        seconds = time.perf_counter() - started
        assert may_complain or not done.stderr, done.stderr
        return Run(1000 * seconds, 1000 * (self._processor_seconds() - used), done.stdout)

    def command(self, *arguments, **options):
        return self.run([*self.launcher, *arguments], **options)

    def hook(self, name, session, environment=None, may_complain=False, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self.folder)} | fields
        payload = json.dumps(event).encode()
        return self.command(
            "hook", "claude-code", payload=payload, may_complain=may_complain, **environment or {}
        )

    def prompt(self, prompt, environment=None):
        """In a new session, whose budget is whole."""
        return self.hook("UserPromptSubmit", uuid.uuid4().hex, environment, prompt=prompt)

    def read(self, session, path, environment=None):
        given = {"file_path": str(self.folder / path)}
        return self.hook("PostToolUse", session, environment, tool_name="Read", tool_input=given)

    def _processor_seconds(self):
        own = psutil.Process().cpu_times()
        background = self.background.cpu_times()[:2] if self.background else ()
        return own.children_user + own.children_system + sum(background)


def warm(runner, questions):
    runner.command("index", **ALONE)
    runner.background = psutil.Process(
        json.loads(runner.command("daemon", "start", "--json").output)["pid"]
    )
    runner.command("search", "warm")
    worked = ClaudeSession(runner.folder, "worked", home=runner.home, as_process=True)
    worked.exchange("Round refunds half to even", "They round to even.", changing=["money.py"])
    failed = {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
    cases = {
        BARE: lambda q: runner.run([sys.executable, "-c", "pass"]),
        "file hook, no note": lambda q: runner.read("warm", f"{uuid.uuid4().hex}.py"),
        "file hook, a note": lambda q: runner.read(uuid.uuid4().hex, "money.py"),
        "file hook, opened before": lambda q: runner.read("warm", "cart.py"),
        "failure hook": lambda q: runner.hook(
            "PostToolUseFailure", "warm", error=f"KeyError: {q}", **failed
        ),
        'prompt hook, "push it"': lambda q: runner.prompt("push it"),
        "prompt hook, unknown subject": lambda q: runner.prompt("Bump the protobuf codegen plugin"),
        "prompt hook, reranked": runner.prompt,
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


def transcripts(runner, runs):
    """The same turns, at the end of a small transcript and of a huge one."""
    sessions, results = {}, defaultdict(list)
    for name, size in (("100 kB", 100_000), ("50 MB", 50_000_000)):
        session = ClaudeSession(runner.folder, name, home=runner.home, as_process=True)
        session.transcript.touch()
        while session.transcript.stat().st_size < size:
            session.write("user", "Read the next module")
            session.use("Read", "x = 1\n" * 3_000, file_path="module.py")
            session.say("It sets x.")
        session.start("resume")
        sessions[f"reply hook, {name} of transcript"] = session
    for number in range(runs):
        for name, session in sessions.items():
            session.ask(f"Add refund rule {number}")
            session.edit(f"rule{number}.py")
            session.say(reply := f"Rule {number} is in.")
            fields = {"last_assistant_message": reply, "transcript_path": str(session.transcript)}
            results[name].append(runner.hook("Stop", session.id, **fields))
            time.sleep(0.3)
    return results


def cold(runner, questions):
    runner.background = None
    return {
        "no background process: prompt hook": [runner.prompt(q, ALONE) for q in questions],
        "  file hook, no note": [runner.read("cold", f"{n}.py", ALONE) for n in range(7)],
        "  file hook, opened before": [runner.read("cold", "0.py", ALONE) for _ in range(7)],
        "  search": [runner.command("search", question, **ALONE) for question in questions],
    }


def mcp_memory(runner, question):
    async def search():
        program, *arguments = runner.launcher
        server = StdioServerParameters(
            command=program, args=[*arguments, "mcp"], env=dict(os.environ), cwd=runner.folder
        )
        async with Client(server) as connected:
            await call(connected, "search", query=question)
            [process] = [each for each in psutil.Process().children() if "mcp" in each.cmdline()]
            return process.memory_full_info().uss

    print(f"hmsync mcp after a search: {asyncio.run(search()) / 1e6:.0f} MB private")


def huge_event(runner):
    """60 MB of `{}`s, which as Python objects would take 1.6 GB."""
    payload = b'{"hook_event_name": "Stop", "tool_response": [' + b"{}," * 20_000_000 + b"{}]}"
    command = [*runner.launcher, "hook", "claude-code"]
    with psutil.Popen(command, stdin=subprocess.PIPE, env=os.environ | ALONE) as hook:
        hook.stdin.write(payload)
        hook.stdin.close()
        peak = 0
        while hook.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, hook.memory_info().rss)
            time.sleep(0.002)
    print(f"a hook given a 60 MB event: {peak / 1e6:.0f} MB resident at its peak")


def stuck(runner, relay_port):
    def reply(text):
        return runner.hook("Stop", "stuck", ALONE, may_complain=True, last_assistant_message=text)

    with socket.create_server(("127.0.0.1", relay_port)):
        silent = [reply(f"Unsent {number}") for number in range(3)]
    with Store(runner.home) as store, store._device.core.db.write():
        held = [reply("Spooled") for _ in range(3)]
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
    bare = statistics.median(run.ms for run in results[BARE])
    bare_processor = statistics.mean(run.processor_ms for run in results[BARE])
    print(
        f"{'':38}{'median':>9}{'p95':>10}{'x bare':>8}{'processor':>12}{'x bare':>8}  with output"
    )
    for name, runs in results.items():
        times = sorted(run.ms for run in runs)
        median, slow = statistics.median(times), times[int(0.95 * len(times))]
        # A mean, since the system counts processor time in steps of 10 ms.
        processor = statistics.mean(run.processor_ms for run in runs)
        spoke = f"{sum(bool(run.output) for run in runs)}/{len(runs)}"
        print(
            f"{name:38}{median:6.1f} ms{slow:7.1f} ms{median / bare:8.1f}"
            f"{processor:9.1f} ms{processor / bare_processor:8.1f}  {spoke}"
        )


if __name__ == "__main__":
    main()
