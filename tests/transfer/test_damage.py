"""No damage to a file may crash an import, or leave it with nothing to say."""

import gzip
import json
import random
import re

import pytest
import zstandard

from hmsync.transfer import export_lines
from tests.support.transfer import SAMPLES, database, hmem_tables, scm_export, zipped

ROUNDS = 20
JSON_VALUE = re.compile(rb'(?<=:) ?("[^"]*"|[\d.]+|null|\[\]|\{\})')
ODD_VALUES = [b"null", b"[]", b"{}", b"-1", b"1e999", b"9" * 30, b'""', b'"\\u0000"', b'"\\ud800"']


def damaged(content, rng):
    if (values := list(JSON_VALUE.finditer(content))) and rng.random() < 0.7:
        start, end = rng.choice(values).span()
        return content[:start] + rng.choice(ODD_VALUES) + content[end:]
    at = rng.choice([at for at, byte in enumerate(content) if byte])
    return content[:at] + rng.choice([b"", rng.randbytes(1) + content[at + 1 :]])


@pytest.mark.parametrize("name", [*SAMPLES, "hmsync", "hmem", "zip", "gzip", "zstd"])
def test_damage_is_reported_and_never_raised(bring, store, tmp_path, name):
    notes = SAMPLES["json"][0].encode()
    store.edit(store.add("Note", tags=["a"]).id, text="Revised")
    content = {
        **{name: text.encode() for name, (text, _) in SAMPLES.items()},
        "hmsync": "".join(export_lines(store)).encode(),
        "hmem": database(tmp_path / "hmem", hmem_tables(("L0001", "Lesson"))).read_bytes(),
        "zip": zipped({"é": notes}),
        "gzip": gzip.compress(notes, mtime=0),
        "zstd": zstandard.compress(notes),
    }[name]
    rng = random.Random(name)
    for _ in range(ROUNDS):
        report = bring(damaged(content, rng))
        assert report.files or report.problems or report.skipped
    assert all(line.endswith("}\n") for line in export_lines(store))


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("a.md", "# Title\n\nText\0\n", 3, "NUL"),
        ("a.json", '[{"mapping": {},\n "create_time": NaN}]', 2, "NaN"),
        ("a.md", "---\ndate: 01/02/2026\n---\nText\n", 1, "front matter"),
    ],
)
def test_the_line_and_cause_are_named(bring, name, content, line, cause):
    report = bring(content, name)
    [notice] = report.problems + report.warnings
    assert (notice.line, cause in notice.cause) == (line, True)


def test_a_row_that_cannot_be_stored_is_named_by_its_words(bring, tmp_path):
    tables = hmem_tables(("L0001", "An early lesson", {"created_at": "0001-01-01"}))
    [problem] = bring(database(tmp_path / "hmem", tables).read_bytes()).problems
    assert problem.cause.startswith("'An early lesson': `at` is out of range.")


def test_scms_export_is_known_when_its_label_comes_last(bring):
    concept = ("Redis caches pages.", {"embedding": [0.5] * 20_000, "importance": {"x": None}})
    export = json.loads(scm_export([concept]))
    assert bring(json.dumps(dict(reversed(export.items())))).added == 1
