"""Time and peak memory of `hmsync import`, and of export, backup and restore after it.

python -m tests.benchmarks.transfer [--messages 10000 100000] [--formats chatgpt] [--vectors]

Each figure is of a whole command, in its own process. The baseline loads the same JSON at once
and puts its texts into an unencrypted FTS5 table. Needs Linux or macOS, for `wait4`.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from tests.support.transfer import as_lines, chatgpt_conversation, claude_code_line

MESSAGES_A_CONVERSATION = 40
WORDS = {"user": 25, "assistant": 90}  # the mean length of a message
NEEDLE = "zanzibarite"

BASELINE = """
import json, sqlite3, sys
with open(sys.argv[1], encoding="utf-8") as file:
    if sys.argv[1].endswith("chatgpt"):
        nodes = [node["message"] for c in json.load(file) for node in c["mapping"].values()]
        texts = [node["content"]["parts"][0] for node in nodes if node]
    else:
        texts = [line["message"]["content"] for line in map(json.loads, file)]
with sqlite3.connect(sys.argv[2]) as db:
    db.execute("CREATE VIRTUAL TABLE messages USING fts5(text)")
    db.executemany("INSERT INTO messages VALUES (?)", zip(texts))
"""


def conversations(messages):
    """Invented words with Zipf's frequencies, among common English ones, names and file paths."""
    rng = random.Random(8)
    syllables = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
    invented = ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(50_000)]
    shapes = [str] * 37 + [str.title, "src/{}.py".format, "{}_id".format]
    words = ["the", "to", "a", "and", "of", "is", "in", "it", "that", "we", "for", "not"]
    words += [rng.choice(shapes)(word) for word in invented]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for start in range(0, messages, MESSAGES_A_CONVERSATION):
        turns = []
        for number in range(start, min(start + MESSAGES_A_CONVERSATION, messages)):
            role = ("user", "assistant")[number % 2]
            length = 3 + int(rng.expovariate(1 / (WORDS[role] - 3)))
            text = " ".join(rng.choices(words, cum_weights=weights, k=length)) + "."
            turns.append((role, f"{text} {NEEDLE}" if number == messages - 1 else text))
        yield f"conversation-{start}", turns


def write_input(path, format_name, messages):
    with path.open("w", encoding="utf-8") as file:
        for index, (name, turns) in enumerate(conversations(messages)):
            if format_name == "chatgpt":
                file.write(("," if index else "[") + json.dumps(chatgpt_conversation(name, turns)))
            else:
                file.write(
                    as_lines(
                        claude_code_line(f"{name}-{number}", *turn, sessionId=name)
                        for number, turn in enumerate(turns)
                    )
                )
        file.write("]" if format_name == "chatgpt" else "")


def measure(label, *arguments):
    """Run Python with `arguments`, print a row for it, and return what it printed."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, label
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"| {label} | {seconds:.1f} | {cpu:.1f} | {megabytes:.0f} |", flush=True)
    return output


def hmsync(label, home, *arguments):
    return json.loads(measure(label, "-m", "hmsync", "--home", home, *arguments, "--json"))


def run(folder, format_name, messages, and_the_rest):
    path, home = folder / format_name, folder / "home"
    write_input(path, format_name, messages)
    name = f"{messages:,} {format_name} messages ({path.stat().st_size / 1e6:.0f} MB)"
    # A transcript gives one memory a turn, and then a handoff for each session.
    added = messages if format_name == "chatgpt" else (messages + 1) // 2
    assert hmsync(f"import {name}", home, "import", path)["added"] == added
    assert NEEDLE in hmsync("search for the last one", home, "search", NEEDLE)[0]["text"]
    measure("baseline: json and plain FTS5", "-c", BASELINE, path, folder / "baseline.db")
    if and_the_rest:
        assert hmsync("import it again", home, "import", path)["added"] == 0
        memories = hmsync("export", home, "export", folder / "export")["memories"]
        assert memories >= added
        words = hmsync("recovery-key", home, "recovery-key")["recovery_key"]
        hmsync("backup", home, "backup", folder / "backup")
        restore = ("restore-backup", folder / "backup", "--recovery-key", words)
        assert hmsync("restore-backup", folder / "restored", *restore)["memories"] == memories


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[10_000, 100_000])
    formats = ["chatgpt", "claude-code"]
    parser.add_argument("--formats", nargs="+", choices=formats, default=formats)
    parser.add_argument("--vectors", action="store_true", help="with the embedding model on")
    parser.add_argument("--all", action="store_true", help="also export, backup and restore")
    options = parser.parse_args()
    os.environ |= {"HMSYNC_DAEMON": "0", "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    if not options.vectors:
        os.environ["HMSYNC_EMBEDDER"] = "none"
    print("| Command | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|")
    for format_name in options.formats:
        for messages in options.messages:
            with tempfile.TemporaryDirectory() as folder:
                run(Path(folder), format_name, messages, options.all)


if __name__ == "__main__":
    main()
