"""A space's log, and the names in it."""

import csv

import pytest

from hmsync import NotAllowed
from tests.support.sync import settle


def test_the_log_says_who_did_what(team, cli):
    ada, bob, cy = team
    rule = bob.add("=Deploys need two approvers", kind="rule", space="acme")
    gone = bob.add("A mistake", space="acme")
    settle(bob, ada)
    ada.edit(rule.id, text="Deploys need one approver")
    settle(ada, bob)
    bob.forget(gone.id, purge=True)
    waiting = bob.propose_change(rule.id, "forget")
    settle(bob, ada)
    ada.accept_proposal(waiting.id)
    ada.remove_member("bob", space="acme")
    settle(ada, cy)

    log = cy.space_log("acme")[::-1]
    assert [(event.author, event.action) for event in log] == [
        ("ada", "created the space"),
        *[("ada", "invited"), ("bob", "joined"), ("ada", "invited"), ("cy", "joined")],
        *[("bob", "added"), ("ada", "changed"), ("bob", "purged"), ("bob", "proposed")],
        *[("ada", "forgot"), ("ada", "approved"), ("ada", "removed")],
    ]
    assert log[-1].detail == "bob" and "mistake" not in repr(log)
    assert [event.action for event in log if event.at is None] == ["purged"]
    about = [event.action for event in cy.space_log("acme", memory=rule.id[:8], author="Ada")]
    assert about == ["approved", "forgot", "changed"]

    exported = cli("space", "log", "acme", "--csv", home=cy.home).out
    rows = list(csv.DictReader(exported.splitlines()))
    assert [row["signed_in"] for row in rows[::-1]] == [event.signed_in for event in log]
    assert "'=Deploys need two approvers" in [row["detail"] for row in rows]
    assert len(cli("space", "log", "acme", "--json", home=cy.home).json) == len(log)


def test_people_and_devices_are_renamed(team, cli):
    ada, bob, cy = team
    bob.add("Orders use Postgres", space="acme")
    assert ada.rename_member("me", "Ada L") == ["personal", "acme"]
    assert cli("member", "rename", "me", "Robert", home=bob.home).code == 0
    assert cli("device", "rename", "this", "laptop", home=bob.home).code == 0
    ada.rename_member("cy", "Cyrus", space="acme")
    for refused in (
        lambda: bob.rename_member("cy", "x", space="acme"),
        lambda: cy.rename_member("me", "x"),
    ):
        with pytest.raises(NotAllowed):
            refused()
    settle(*team)
    assert {member.name for member in cy.members(space="acme")} == {"Ada L", "Robert", "Cyrus"}
    assert ("laptop", "Robert") in [(d.name, d.member) for d in cy.devices(space="acme")]
    [listed] = cli("list", "--author", "robert", "--json", home=cy.home).json
    assert listed["author"] == "Robert" and not cy.search("orders", author="Ada L")
    assert "bob to Robert" in [event.detail for event in cy.space_log("acme")]


def test_a_name_that_two_members_share_finds_both(team):
    ada, bob, _ = team
    bob.add("Orders use Postgres", space="acme")
    ada.rename_member("cy", "bob", space="acme")
    settle(*team, ada)
    [memory] = ada.list(author="bob")
    assert memory.author.startswith("bob (") and ada.list(author=memory.author) == [memory]
    joined = [e.person for e in ada.space_log("acme", author="bob") if e.action == "joined"]
    assert len(set(joined)) == 2
