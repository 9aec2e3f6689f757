import gzip
import json
import zipfile

import pytest
import zstandard

from hmsync.transfer import export_lines, import_path, limits
from tests.support.transfer import CHATGPT, JSON_LINES, claude_ai_conversation, texts, zipped


def nested(content, depth):
    return nested(zipped({"inner.zip": content}), depth - 1) if depth else content


def cause(report):
    [problem] = report.problems
    return problem.cause


def test_archives_nest_up_to_the_limit(bring):
    assert "nest past the limit" in cause(bring(nested(JSON_LINES, limits.ARCHIVE_DEPTH_MAX + 1)))
    assert bring(nested(JSON_LINES, limits.ARCHIVE_DEPTH_MAX)).added == 2


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        lambda content: zipped({"a.txt": "A note", "b.txt": content}),
        lambda content: zipped({f"{n}.zip": zipped({"x": content[: 2**19]}) for n in range(9)}),
    ],
    ids=["gzip", "zip", "many small zips"],
)
def test_an_archive_that_unpacks_too_far_is_refused(bring, store, monkeypatch, pack):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES_FREE", limits.MIB)
    assert "unpacks to more than" in cause(bring(pack(b"\0" * 4 * limits.MIB)))
    assert store.count() == 0


def test_an_archive_with_too_many_files_is_refused(bring, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_FILES_MAX", 2)
    assert "more than 2 files" in cause(bring(zipped(dict.fromkeys("abc", "A note"))))


def test_names_in_a_zip_are_never_used_as_paths(bring, store, tmp_path):
    bring(zipped({"../escaped.md": "A note"}), "deep/archive")
    assert texts(store) == ["A note"]
    assert [path.name for path in tmp_path.rglob("*")] == ["deep", "archive"]


@pytest.mark.parametrize(
    "pack", [gzip.compress, zstandard.compress, lambda text: zipped({"a": text})]
)
def test_a_half_downloaded_archive_is_named(bring, pack):
    assert "cut short" in cause(bring(pack(CHATGPT.encode())[:-30]))


def test_a_rare_compression_is_named(bring):
    assert "Unpack it first" in cause(bring(zipped({"a": "A note"}, zipfile.ZIP_BZIP2)))


@pytest.mark.parametrize("start", ["", '[{"mapping": {}, "x": '])
def test_deep_json_is_refused(bring, start):
    assert "nests past the limit" in cause(bring(start + "[" * 1_000_000))


def test_folders_nest_up_to_the_limit(bring, store, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FOLDER_DEPTH_MAX", 2)
    (tmp_path / "a/b").mkdir(parents=True)
    assert "Folders nest" in cause(import_path(store, tmp_path))


def test_an_item_past_the_limit_is_named(bring, store, monkeypatch):
    monkeypatch.setattr(limits, "ITEM_BYTES_MAX", 100_000)
    long = "x" * 300_000
    report = bring(f'{{"text": "a"}}\n{{"text": "{long}"}}\n{{"text": "b"}}\n')
    assert (texts(store), report.problems[0].line) == (["a", "b"], 2)
    assert "limit" in cause(bring(json.dumps([claude_ai_conversation("c", [("human", long)])])))


# These runs are so long that work which grew with their square would outlast the suite's timeout.
@pytest.mark.parametrize("run", ["\n", " \n"])
def test_a_long_run_of_blank_lines_is_exported_in_linear_time(store, run):
    store.add(f"a{run * 900_000}b")
    assert "".join(export_lines(store, format="markdown")).endswith("b\n\n")


@pytest.mark.parametrize("run", ["`", "#", " ", "<private "])
def test_a_long_run_of_one_mark_is_imported_in_linear_time(bring, store, run):
    assert bring(f"Start\n{run * (4_000_000 // len(run))}a`\n\nEnd\n").problems == []
    assert store.search("End")
