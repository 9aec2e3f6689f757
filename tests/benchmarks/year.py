"""A simulated year with the real model: sleeping every night, and beside it never sleeping.

python -m tests.benchmarks.year
"""

from tests.benchmarks.recall_cache import scratch_store
from tests.support.clock import FakeClock
from tests.support.year import live_a_year


def main():
    for name, sleep_every in (("sleeping nightly", 1), ("never sleeping", None)):
        clock = FakeClock()
        with scratch_store(clock) as store:
            months = list(live_a_year(store, clock, sleep_every))
            print(f"{name}: {store.count(layer=4)} of {store.count()} archived")
        print(f"  first: {months[0]}\n  last:  {months[-1]}")
        print(f"  lowest recall@3: {min(month.recall_at_3 for month in months):.2f}")


if __name__ == "__main__":
    main()
