"""How well sleep retires corrected notes, and how often `add` offers the right candidate.

python -m tests.benchmarks.corrections [PAIRS.jsonl ...]

The model is fitted to corrections-fit-*.jsonl, so only the other files measure it.
All pairs of a file go into one project, each old note three days before its new one. The baseline
retires the older of any two notes whose words overlap enough, at the threshold that gives it its
best precision at a recall of 0.5 or more.
"""

import argparse
import os
from pathlib import Path

from hmsync.recall.analysis import terms
from tests.benchmarks.recall_cache import scratch_store
from tests.benchmarks.recall_data import DATA
from tests.support.clock import FakeClock
from tests.support.lifecycle import OWN_PAIRS, read_pairs, score_corrections


def overlap_baseline(pairs):
    def overlap(pair):
        old, new = set(terms(pair["old"])), set(terms(pair["new"]))
        return len(old & new) / len(old | new)

    ranked = [pair["replaces"] for pair in sorted(pairs, key=overlap, reverse=True)]
    cuts = [(sum(ranked[:n]) / n, sum(ranked[:n]) / sum(ranked)) for n in range(1, len(ranked) + 1)]
    return max(cut for cut in cuts if cut[1] >= 0.5)


def main():
    os.environ["HMSYNC_EMBEDDER"] = "none"  # The judge reads no vectors.
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [DATA / "corrections-dev.jsonl", *sorted(OWN_PAIRS.glob("corrections-*.jsonl"))]
    parser.add_argument("files", nargs="*", type=Path, default=usual)
    for path in parser.parse_args().files:
        pairs, clock = read_pairs(path), FakeClock()
        with scratch_store(clock) as store:
            score = score_corrections(store, clock, pairs)
        figures = ", ".join(f"{name} {value:.2f}" for name, value in score._asdict().items())
        precision, recall = overlap_baseline(pairs)
        print(f"{path.name}, {len(pairs)} pairs: {figures}")
        print(f"  word overlap alone: precision {precision:.2f}, recall {recall:.2f}")


if __name__ == "__main__":
    main()
