"""The reply hook's cost against a transcript's size, and the bytes that sessions take.

python -m tests.benchmarks.transcripts [--sessions ../shared/data/sessions-dev.jsonl.xz]

Each hook is a whole process with no background one, and its CPU time is given. The baseline parses
every line of the same transcript. Sizes are of text and meta, beside the prompts and last replies
that 0.1.0's hooks kept. Needs Linux or macOS.
"""

import argparse
import json
import lzma
import os
import resource
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import median

from hmsync import Store, transfer
from hmsync.model.exchanges import join_exchange
from tests.support.transcripts import claude_line, claude_tool
from tests.support.transfer import as_lines

TURNS_TIMED = 7


def turn(numbers):
    first = next(numbers)
    yield claude_line(first, "user", f"Fix part {first}")
    for _ in range(10):
        yield from claude_tool(next(numbers), "Bash", {"command": "make test"}, "output\n" * 500)
    yield claude_line(next(numbers), "assistant", f"Fixed part {first}.")


def reply_hook(path, reply):
    event = {"hook_event_name": "Stop", "session_id": "s1", "cwd": str(path.parent)}
    event |= {"transcript_path": str(path), "last_assistant_message": reply}
    command = [
        sys.executable,
        "-m",
        "hmsync",
        "--home",
        path.parent / "home",
        "hook",
        "claude-code",
    ]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, input=json.dumps(event).encode(), check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_hooks(folder, size):
    path, numbers, seconds = folder / "s1.jsonl", count(), []
    Store(folder / "home").close()
    with path.open("w") as file:
        while file.tell() < size:
            file.write(as_lines(turn(numbers)))
        for _ in range(1 + TURNS_TIMED):
            file.write(as_lines(lines := list(turn(numbers))))
            file.flush()
            seconds.append(reply_hook(path, lines[-1]["message"]["content"]))
    with Store(folder / "home") as store:
        assert "Ran: make test" in store.list(kind="exchange")[0].text
    start = time.process_time()
    assert all(map(json.loads, path.read_bytes().splitlines()))
    figures = (seconds[0], median(seconds[1:]), time.process_time() - start)
    print(f"| {size / 1e6:g} MB |", " | ".join(f"{1000 * each:.0f}" for each in figures), "|")


def lines_of(session):
    numbers = count()
    for each in session["exchanges"]:
        lines = [claude_line(next(numbers), "user", each["prompt"])]
        lines += [claude_line(next(numbers), "assistant", remark) for remark in each["remarks"]]
        for tool in each["tools"]:
            given = (tool[name] for name in ("name", "input", "output", "failed"))
            lines += claude_tool(next(numbers), *given)
        lines.append(claude_line(next(numbers), "assistant", each["reply"]))
        origin = {"sessionId": session["session"], "cwd": "/repo", "gitBranch": each["branch"]}
        yield from (line | origin | {"uuid": session["session"] + line["uuid"]} for line in lines)


def compare_sizes(folder, sessions):
    sizes = []
    with Store(folder / "home") as store, lzma.open(sessions, "rt") as lines:
        for session in map(json.loads, lines):
            (folder / "session.jsonl").write_text(as_lines(lines_of(session)), "utf-8")
            assert not transfer.import_path(store, folder / "session.jsonl").failed
            stored = store.list(kind="exchange", session=session["session"])
            said = (join_exchange(each["prompt"], each["reply"]) for each in session["exchanges"])
            now = sum(len(m.text.encode()) + len(json.dumps(m.meta)) for m in stored)
            sizes.append((now, sum(len(text.encode()) + len('{"captured":true}') for text in said)))
    ratios = sorted(now / before for now, before in sizes)
    now, before = map(sum, zip(*sizes, strict=True))
    print(f"\n{len(sizes)} sessions: {now:,} bytes, {now / before:.2f} times {before:,}.")
    print(
        f"Median {median(ratios):.2f}, most {ratios[-1]:.2f}; {sum(r > 3 for r in ratios)} over 3."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=Path, help="real sessions, whose sizes to compare")
    parser.add_argument("--megabytes", type=float, nargs="*", default=[0.1, 50])
    options = parser.parse_args()
    os.environ |= {"HMSYNC_DAEMON": "0", "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    os.environ["HMSYNC_EMBEDDER"] = "none"
    print(
        "| Transcript | First hook, ms | Later hooks, ms | Parsing it all, ms |\n|---|--:|--:|--:|"
    )
    for megabytes in options.megabytes:
        with tempfile.TemporaryDirectory() as folder:
            time_hooks(Path(folder), megabytes * 1e6)
    if options.sessions:
        with tempfile.TemporaryDirectory() as folder:
            compare_sizes(Path(folder), options.sessions)


if __name__ == "__main__":
    main()
