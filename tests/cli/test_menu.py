import pytest

from hmsync.cli.main import command_tree
from hmsync.cli.menu import OLD_SPELLINGS, SECTIONS


def test_help_describes_about_twenty_commands_and_names_every_other(cli):
    everyday = [name for section in SECTIONS for name in section.everyday]
    others = [name for section in SECTIONS for name in section.others]
    shown = [name for name, command in command_tree().commands.items() if not command.hidden]
    assert sorted(everyday + others) == sorted(shown)
    assert len(everyday) <= 21
    described, named = cli("--help").out.split("More, by noun")
    assert all(f"\n  {name}  " in described for name in everyday)
    assert set(others) <= set(named.replace(",", "").split())
    assert not any(f"\n  {name}  " in described for name in OLD_SPELLINGS)


@pytest.mark.parametrize(("old", "new"), OLD_SPELLINGS.items())
def test_an_old_spelling_is_the_same_command(cli, old, new):
    before, now = cli(old, "--help"), cli(*new.split(), "--help")
    assert before.code == now.code == 0
    assert before.out.split("\n\n")[1:] == now.out.split("\n\n")[1:]


def test_both_spellings_bring_a_memory_back(cli):
    for spelling in (["restore"], ["memory", "restore"]):
        id = cli("add", f"Kept by {spelling[0]}", "--json").json["id"]
        cli("forget", id)
        assert cli(*spelling, id, "--json").json["status"] == "active"


def test_a_flag_of_the_bare_command_is_refused_before_a_subcommand(cli):
    assert "Dry run" in cli("sleep", "--dry-run").out
    refused = cli("sleep", "--dry-run", "undo", "abcd1234")
    assert refused.code == 2
    assert "after `undo`" in refused.err
    assert cli("sleep", "--json", "doubts").json == []
