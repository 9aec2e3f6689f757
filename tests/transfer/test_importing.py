import gzip
import json
import os

import pytest
import zstandard

from hmsync import HmsyncError
from hmsync.transfer import export_lines, import_path, importing
from tests.support.transfer import (
    CHATGPT,
    JSON_LINES,
    SAMPLES,
    TOKEN,
    TRANSCRIPT,
    as_lines,
    claude_code_line,
    import_cleanly,
    skipped,
    texts,
    the,
    write,
    zipped,
)

WAYS_TO_SAVE = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines around": lambda text: f"\n \n{text}\n\n",
    "no last newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zstd": lambda text: zstandard.compress(text.encode()),
    "zstd in two frames": lambda text: b"".join(
        zstandard.compress(part.encode()) for part in (text[:9], text[9:])
    ),
    "zip in a zip": lambda text: zipped({"inner": zipped({"a/b": text})}),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_known_by_content_and_reads_the_same_however_it_is_saved(bring, name):
    content, count = SAMPLES[name]
    report = bring(content)
    assert (report.files, report.added, report.problems) == ({name: 1}, count, [])
    for way, save in WAYS_TO_SAVE.items():
        again = bring(save(content))
        assert (again.files, again.already_present) == ({name: 1}, count), way
        assert (again.added, again.updated, again.problems) == (0, 0, []), way


@pytest.mark.parametrize("name", ["claude-code", "codex", "json", "hmsync"])
def test_lines_that_jq_has_reformatted_read_the_same(bring, store, name):
    bring(SAMPLES.get(name, SAMPLES["json"])[0])
    content = SAMPLES[name][0] if name in SAMPLES else "".join(export_lines(store))
    values = [json.loads(line) for line in content.splitlines()]
    for form in (json.dumps(values), "\n".join(json.dumps(v, indent=2) for v in values)):
        report = bring(form)
        count = SAMPLES.get(name, SAMPLES["json"])[1]
        assert (report.files, report.already_present, report.added) == ({name: 1}, count, 0)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["claude-code", "chatgpt", "markdown", "text", "json"])
def test_another_encoding_is_named_and_never_misread(bring, store, name, encoding):
    report = bring(SAMPLES[name][0].encode(encoding))
    assert "UTF-8" in report.problems[0].cause
    assert all(text.isascii() for text in texts(store))


def test_two_devices_give_the_same_ids_and_merge_to_one_copy(open_store, tmp_path):
    for name, (content, _) in SAMPLES.items():
        write(tmp_path / "here" / name, content)
        write(tmp_path / "there" / f"{name}-renamed", content)
    first, second = open_store("first"), open_store("second")
    import_cleanly(first, tmp_path / "here")
    import_cleanly(second, tmp_path / "there")
    before = texts(first)
    merged = import_cleanly(first, write(tmp_path / "second", "".join(export_lines(second))))
    assert (merged.added, texts(first), first.count(conflict=True)) == (0, before, 0)


def test_a_dry_run_counts_what_a_real_one_adds_and_writes_nothing(bring, store):
    content = JSON_LINES + JSON_LINES + '{"text": "x", "importance": 9}\n'
    rehearsed = bring(content, dry_run=True)
    assert list(export_lines(store)) == []
    real = bring(content)
    for report in (rehearsed, real):
        assert (report.added, report.already_present, report.failed) == (2, 2, 1)


def test_an_interrupted_import_keeps_whole_batches_and_is_finished_by_the_next(
    bring, store, monkeypatch
):
    def interrupt(report):
        raise KeyboardInterrupt

    monkeypatch.setattr(importing, "_BATCH_ITEMS_MAX", 4)
    content = as_lines({"text": f"Note {number}"} for number in range(10))
    with pytest.raises(KeyboardInterrupt):
        bring(content, progress=interrupt)
    assert store.count() == 4
    assert (bring(content).added, store.count()) == (6, 10)


def test_a_second_import_undoes_nothing_that_was_done_here(bring, store):
    content = as_lines({"text": text} for text in ("Edited", "Forgotten", "Purged"))
    bring(content)
    store.edit(the(store, "Edited").id, text="Mine")
    store.forget(the(store, "Forgotten").id)
    store.forget(the(store, "Purged").id, purge=True)
    assert skipped(bring(content), "purged") == 1
    assert texts(store) == ["Mine"]
    assert [bring(content, include_purged=True).added for _ in range(2)] == [1, 0]
    assert texts(store) == ["Mine", "Purged"]


def test_credentials_are_redacted_in_every_field(bring, store):
    line = {"text": f"Use {TOKEN}", "title": f"Use {TOKEN[:20]}", "tags": [TOKEN], "note2": TOKEN}
    report = bring(as_lines([line | {"meta": {"password": "hunter2-Xy9!k"}}]))
    stored = "".join(export_lines(store))
    assert (report.added, report.redacted) == (1, 1)
    assert TOKEN[:20] not in stored and "hunter2" not in stored


def test_half_a_last_line_is_a_warning_in_a_transcript_and_a_problem_elsewhere(bring):
    cut = json.dumps(claude_code_line("3", "user", "Grüße"), ensure_ascii=False).encode()
    for end in (30, cut.index("ü".encode()) + 1):
        report = bring(TRANSCRIPT.encode() + cut[:end])
        assert (report.added + report.already_present, report.failed) == (1, 0)
        assert [warning.line for warning in report.warnings] == [4]
    [problem] = bring(JSON_LINES + '{"text": "ha').problems
    assert (problem.line, "cut short" in problem.cause) == (3, True)


def test_a_broken_document_names_its_line(bring):
    [problem] = bring(CHATGPT.replace('"At nine."', '"At nine." oops')).problems
    assert problem.line == CHATGPT[: CHATGPT.index("At nine")].count("\n") + 1
    assert "cut short" in bring(CHATGPT[:-40]).problems[0].cause


def test_a_folder_accounts_for_every_file(store, tmp_path):
    files = {
        "notes/a.md": "# Note\n",
        "main.py": "# A comment\nprint(1)\n",
        "user.json": '{"email": "a@example.com"}',
        "tsconfig.json": "// comment\n{}",
        "picture.png": b"\x89PNG\0\0",
        "empty.txt": "",
        "only-a-rule.md": "---\n",
        ".env": "PORT=8080",
        "message_feedback.json": '[{"rating": "thumbs_up", "content": "{}"}]',
        ".git/HEAD": "ref: main",
    }
    for name, content in files.items():
        write(tmp_path / name, content)
    report = import_cleanly(store, tmp_path)
    assert texts(store) == ["Note"]
    assert sum(skip.count for skip in report.skipped) == len(files) - 1


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_loops_and_pipes_in_a_folder_do_not_hang(store, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert skipped(import_cleanly(store, tmp_path), "special file") == 2


def test_an_end_user_gets_memories_of_their_own(store, tmp_path):
    path = write(tmp_path / "notes", JSON_LINES)
    users = [store.for_user("ada"), store.for_user("bob")]
    assert [import_cleanly(user, path, project="tea").added for user in users] == [2, 2]
    assert (store.count(), users[0].count(project="tea")) == (0, 2)


@pytest.mark.parametrize(
    "options", [{"space": "nowhere"}, {"project": ""}, {"dates": "ymd"}, {"dryrun": True}]
)
def test_bad_options_import_nothing(bring, store, options):
    with pytest.raises(HmsyncError):
        bring(JSON_LINES, **options)
    assert store.count() == 0


@pytest.mark.parametrize("path", ["", "missing", "nul\0", "x" * 5000], ids=len)
def test_a_path_that_is_not_there(store, path):
    with pytest.raises(HmsyncError, match="no file or folder"):
        import_path(store, path)
