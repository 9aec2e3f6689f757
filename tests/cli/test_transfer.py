import json

from tests.support.transfer import JSON_LINES, TRANSCRIPT, write


def test_import_says_what_it_did(cli, tmp_path):
    path = write(tmp_path / "session.jsonl", TRANSCRIPT)
    assert "Would add 1 memory from 1 claude-code file." in cli("import", path, "--dry-run").out
    assert "Added 1 memory" in cli("import", path).out
    assert cli("import", path, "--json").json["already_present"] == 1


def test_backups_to_a_folder_that_does_not_exist_yet_are_all_kept(cli, store, tmp_path):
    for text in ("First", "Second", "Third"):
        store.add(text)
        assert cli("backup", tmp_path / "Backups").code == 0
    assert len(list((tmp_path / "Backups").iterdir())) == 3
    restore = ("restore-backup", tmp_path / "Backups", "--recovery-key", store.recovery_key())
    assert cli(*restore, "--json", home=tmp_path / "new").json["memories"] == 3
    assert cli("backup", tmp_path / "unmounted/Backups").code == 1


def test_a_backup_says_when_it_replaces_a_file(cli, tmp_path):
    said = ["replaced" in cli("backup", tmp_path / "device.backup").err for _ in range(2)]
    assert said == [False, True]


def test_import_fails_with_the_file_line_and_cause_but_keeps_the_rest(cli, tmp_path):
    path = write(tmp_path / "notes.jsonl", JSON_LINES + '{"text": "x", "at": "01/02/2026"}\n')
    outcome = cli("import", path, "--json")
    assert (outcome.code, json.loads(outcome.out)["added"]) == (1, 2)
    assert f"{path}, line 3: '01/02/2026' could have the day or the month first" in outcome.err
    assert cli("import", path, "--dates", "dmy", "--json").json["added"] == 1


def test_importing_nothing_is_no_success(cli, tmp_path):
    write(tmp_path / "picture.png", b"\x89PNG\0")
    for path in (tmp_path, tmp_path / "picture.png", tmp_path / "missing"):
        assert cli("import", path).code == 1


def test_export_pipes_into_import(cli, store, tmp_path):
    store.add("Grüße 缓存", project="shop")
    store.for_user("ada").add("Ada's")
    everything = cli("export").out
    assert cli("import", "-", "--json", input=everything, home=tmp_path).json["added"] == 2
    assert json.loads(cli("export", "--user", "ada").out)["text"] == "Ada's"
    assert "no memories of user" in cli("export", "--user", "ada", "--namespace", "shop").err
    assert "## Grüße 缓存" in cli("export", "--format", "markdown", "--project", "shop").out
    assert cli("export", tmp_path.with_suffix(".md"), "--json").json["format"] == "markdown"


def test_backup_and_restore_without_a_relay(cli, tmp_path):
    cli("add", "Keep me")
    taken = cli("backup", tmp_path, "--json")
    assert "hmsync home recovery-key" in taken.err
    assert "hmsync home recovery-key" in cli("status").out
    words = cli("recovery-key", "--json").json["recovery_key"]
    assert (
        "hmsync home recovery-key" not in cli("status").out + cli("backup", tmp_path / "again").err
    )
    path, home = taken.json["path"], tmp_path / "new"
    assert "--recovery-key" in cli("restore-backup", path, home=home).err
    assert cli("restore-backup", path, "--recovery-key", "-", input=words, home=home).code == 0
    assert [memory["text"] for memory in cli("list", "--json", home=home).json] == ["Keep me"]


def test_replacing_the_recovery_key_leaves_earlier_backups_to_the_old_one(cli, tmp_path):
    old = cli("recovery-key").out.strip()
    cli("backup", tmp_path / "backup")
    assert "--yes" in cli("recovery-key", "--replace").err
    new = cli("recovery-key", "--replace", "--yes").out.strip()
    restore = ("restore-backup", tmp_path / "backup", "--recovery-key")
    assert [cli(*restore, key, home=tmp_path / "new").code for key in (new, old)] == [1, 0]
