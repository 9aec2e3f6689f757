"""The wrong things that people type."""

from datetime import UTC, datetime

import pytest

from hmsync.cli.text import when


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["get", "1234"], "`hmsync show`"),
        (["delete", "1234"], "`hmsync forget`"),
        (["serach", "x"], "'search'"),
        (["init"], "Nothing needs setting up"),
        (["status", "--home", "x"], "before the command"),
        (["add", "We", "chose", "Redis"], "Put quotes"),
        (["add", "- a bullet"], "put `--` before it"),
        (["add", "x", "--tags", "a"], "'--tag'"),
        (["backup", "caf\udce9"], "`path` is not valid Unicode"),
        (["edit", "1234"], "--text"),
        (["purge", "--yes"], "Give a filter"),
        (["member", "remove", "Dana", "--yes"], "'--space'"),
        (["restore", __file__], "restore-backup"),
    ],
)
def test_a_mistake_is_answered_with_what_was_meant(cli, arguments, advice):
    outcome = cli(*arguments)
    assert (outcome.code != 0, outcome.out) == (True, "")
    assert advice in outcome.err


def test_a_recovery_key_without_quotes_is_not_printed(cli):
    outcome = cli("connect", "--relay", "http://127.0.0.1:1", "--recover", "apple", "rookie")
    assert "quotes" in outcome.err and "rookie" not in outcome.err


def test_a_recovery_key_can_come_from_standard_input(cli, store):
    assert cli("unlock", "--recovery-key", "-", input=store.recovery_key() + "\r\n").code == 0


def test_a_host_may_be_named_as_it_names_itself(cli):
    [host] = cli("install", "Claude Code", "--dry-run", "--json").json["hosts"]
    assert host["host"] == "claude-code"


def test_a_time_with_no_local_form_is_shown_in_utc():
    class OnWindows(datetime):
        def astimezone(self, tz=None):
            raise OSError(22, "Invalid argument")

    assert when(OnWindows(1969, 7, 20, 20, 17, tzinfo=UTC)) == "1969-07-20 20:17"
