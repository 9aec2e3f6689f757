"""What the LangChain middleware adds to a turn, beside the same agent without it.

python -m tests.benchmarks.middleware FOLDER [--users 1000] [--build]

The store is built in FOLDER on the first run and kept. Each user has 100 turns of LongMemEval,
with the model's own vectors, and has slept. The chat model answers at once, so the difference
between the two agents is the middleware: recall, the wake summary and a durable save.
"""

import argparse
import asyncio
import os
import random
import shutil
import time
from pathlib import Path
from statistics import median, quantiles

from langchain.agents import create_agent

from hmsync import Store
from hmsync.api.services.warm_up import warm_up
from tests.benchmarks import recall_data
from tests.benchmarks.recall_cache import cached_vectors
from tests.benchmarks.recall_speed import Corpus
from tests.support.chat import ScriptedModel, saying

MEMORIES_EACH = 100
TURNS = 200
WARM_UP_TURNS = 10
NAMESPACE = "benchmark"


def texts_of(corpus, user):
    start = user * MEMORIES_EACH % len(corpus.real)
    return corpus.real[start : start + MEMORIES_EACH]


def build(home, corpus, users, cache):
    with cached_vectors(cache), Store(home) as store:
        for user in range(users):
            store.for_user(str(user), namespace=NAMESPACE).add_many(
                {
                    "text": text,
                    "kind": "exchange",
                    "speaker": "user",
                    "session": f"{user}-{n // 10}",
                }
                for n, text in enumerate(texts_of(corpus, user))
            )
        store.sleep()
        store.index()


def turns(corpus, users, in_a_row, seed):
    """Every other message returns to something that the user has said, and the rest do not."""
    chance = random.Random(seed)
    for number in range(WARM_UP_TURNS + TURNS):
        if number % in_a_row == 0:
            user = chance.randrange(users)
        words = chance.choice(texts_of(corpus, user)).split()
        again = "As I was saying, " + " ".join(words[: 2 * len(words) // 3])
        yield str(user), again if number % 2 else chance.choice(corpus.questions)


def measure(store, conversation, runner):
    model = ScriptedModel()
    agents = [
        create_agent(model),
        create_agent(model, middleware=[store.langchain(namespace=NAMESPACE)]),
    ]
    times, recalled = [], 0
    for user, text in conversation:
        times.append([_milliseconds(agent, user, text, runner) for agent in agents])
        recalled += "<hmsync-context>" in model.system_prompt()
    bare = median(without for without, _ in times[WARM_UP_TURNS:])
    added = [with_memory - without for without, with_memory in times[WARM_UP_TURNS:]]
    return (
        f"{bare:.1f} ms without; adds {median(added):.1f} ms"
        f" (95%: {quantiles(added, n=20)[-1]:.1f}); recalled in {recalled / len(times):.0%}"
    )


def _milliseconds(agent, user, text, runner):
    start = time.perf_counter()
    if runner:
        runner.run(agent.ainvoke(saying(text), context={"user_id": user}))
    else:
        agent.invoke(saying(text), context={"user_id": user})
    return (time.perf_counter() - start) * 1000


def report(home, corpus, users):
    with Store(home) as store, asyncio.Runner() as runner:
        warm_up(store, rerank=False, show_progress=False)
        cases = [
            ("invoke, a new user each turn", 1, None),
            ("invoke, ten turns a user", 10, None),
            ("ainvoke, a new user each turn", 1, runner),
        ]
        for seed, (name, in_a_row, loop) in enumerate(cases):
            print(
                f"{name}: {measure(store, turns(corpus, users, in_a_row, seed), loop)}", flush=True
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--users", type=int, default=1_000)
    parser.add_argument("--data", default=recall_data.DATA / "longmemeval-s-dev.json.xz")
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    parser.add_argument("--build", action="store_true", help="build the store, and time nothing")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.data, arguments.cache)
    home, scratch = arguments.folder / f"users-{arguments.users}", arguments.folder / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    if not home.exists():
        build(scratch, corpus, arguments.users, arguments.cache)
        scratch.rename(home)
    if not arguments.build:
        shutil.copytree(home, scratch)
        with (scratch / "memory.db").open("r+b") as copy:
            os.fsync(copy)  # Or the saves that are timed would wait for the copy to reach the disk.
        report(scratch, corpus, arguments.users)


if __name__ == "__main__":
    main()
