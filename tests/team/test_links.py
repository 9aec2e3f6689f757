"""A repository that belongs to a space, through the commands, hooks and MCP tools."""

import shutil
from contextlib import asynccontextmanager, closing

import pytest
from mcp import Client

from hmsync.agents.mcp.server import build_server
from hmsync.agents.mcp.workspace import Workspace
from tests.support.agents import SHOP, HostSession, call, checkout
from tests.support.sync import settle, texts

RULE = "Never run migrations on a Friday"


@pytest.fixture
def run_in(cli, monkeypatch):
    def run_in(folder, store, *arguments):
        monkeypatch.chdir(folder)
        return cli(*arguments, home=store.home)

    return run_in


@pytest.fixture
def shop(team, run_in, tmp_path):
    """Ada has linked it."""
    folder = checkout(tmp_path / "shop")
    assert run_in(folder, team[0], "project", "link", "--space", "acme", "--yes").code == 0
    return folder


@pytest.fixture
def linked(team, shop, run_in):
    assert run_in(shop, team[1], "project", "link", "--yes").code == 0
    return shop


@asynccontextmanager
async def agent(store, folder):
    with closing(Workspace(store.home, SHOP, folder)) as workspace:
        async with Client(build_server(workspace, curate=True)) as client:
            yield client


def test_the_file_is_only_a_request(team, shop, run_in):
    ada, bob, _ = team
    bob.add("Before agreeing", kind="rule", project=SHOP)
    assert "hmsync project link" in HostSession(shop, home=bob.home).start()
    assert "--yes" in run_in(shop, bob, "project", "link").err
    settle(bob, ada)
    assert ada.proposals() == []

    assert run_in(shop, bob, "project", "link", "--yes", "--json").json["state"] == "linked"
    assert "project link" not in HostSession(shop, id="two", home=bob.home).start()
    bob.add("After agreeing", kind="rule", project=SHOP)
    bob.sync()
    assert run_in(shop, bob, "project", "unlink").code == 0
    bob.add("After declining", kind="rule", project=SHOP)
    settle(bob, ada)
    assert [proposal.text for proposal in ada.proposals()] == ["After agreeing"]
    assert "project link" not in HostSession(shop, id="three", home=bob.home).start()


def test_someone_who_is_no_member_is_told_whom_to_ask(shop, run_in, device):
    dee = device("dee")
    told = [
        HostSession(shop, home=dee.home).start(),
        run_in(shop, dee, "brief").err,
        run_in(shop, dee, "project", "show").out,
        run_in(shop, dee, "project", "link", "--yes").err,
    ]
    assert all("Ask ada for an invite" in text for text in told)

    (shop / ".hmsync.toml").write_text("<<<<<<< HEAD\n")
    assert "Restore it from git" in run_in(shop, dee, "project", "link", "--yes").err
    assert "cannot be read" in HostSession(shop, id="two", home=dee.home).start()


def test_only_what_the_team_should_know_leaves(team, linked):
    ada, bob, _ = team
    for text, fields in {
        "Tabs, not spaces": {"kind": "preference"},
        "Always answer me in German": {},
        "I prefer short commit messages": {},
        "I can't be on call after the divorce, so page Cy": {},
        "Retry uploads": {"title": "My manager hates this"},
        "User: hello": {"kind": "exchange"},
        "Next: finish the cart": {"kind": "lesson", "tags": ["handoff"]},
        "Perhaps a rule": {"tags": ["unconfirmed"]},
        "Pay <private>the landlord</private> first": {},
        "Use the token ghp_" + "a1B2" * 9: {},
        "Another repository's rule": {"project": "example.com/acme/blog"},
        "A rule for everywhere": {"project": None},
    }.items():
        bob.add(text, **{"kind": "rule", "project": SHOP} | fields)
    meta = {
        "quote": "no migrations on Fridays, I see the doctor then",
        "files": ["db.py"],
        "cwd": "/home/bob",
    }
    bob.add(RULE, kind="rule", project=SHOP, session="one", meta=meta)
    bob.add(f"{RULE}.", kind="rule", project=SHOP)
    settle(bob, ada)
    [waiting] = ada.proposals()
    assert (waiting.text, waiting.quote) == (RULE, "no migrations on Fridays, …")
    assert waiting.details["meta"] == {"files": ["db.py"]}

    assert ada.accept_proposal(waiting.id).session is None
    settle(ada, bob)
    assert [memory.space for memory in bob.list(containing="migrations")] == ["acme"]
    assert RULE in ada.brief(SHOP) and RULE not in ada.brief("example.com/acme/blog") + ada.brief()


def test_code_and_talk_of_the_work_are_not_taken_for_personal(team, linked):
    ada, bob, _ = team
    said = ["I think Postgres is best", "Name it my-app, at /me", "Use sed -i for I/O, if i is 0"]
    bob.add_many({"text": text, "kind": "decision", "project": SHOP} for text in said)
    settle(bob, ada)
    assert sorted(proposal.text for proposal in ada.proposals()) == said


def test_a_fork_takes_the_teams_name_only_once_agreed(team, shop, run_in, tmp_path):
    ada, bob, _ = team
    ada.add(RULE, kind="rule", project=SHOP, space="acme")
    settle(ada, bob)
    fork = checkout(tmp_path / "fork", "git@example.com:bob/store.git")
    shutil.copy(shop / ".hmsync.toml", fork)
    assert RULE not in run_in(fork, bob, "brief").out
    assert "stay under example.com/bob/store" in run_in(fork, bob, "project", "link", "--yes").out
    assert RULE in run_in(fork, bob, "brief").out


@pytest.mark.parametrize("is_named", [True, False])
def test_a_part_of_a_monorepo_has_a_link_of_its_own(team, shop, run_in, tmp_path, is_named):
    ada, bob, _ = team
    ada.add(RULE, kind="rule", project=SHOP, space="acme")
    settle(ada, bob)
    whole = checkout(tmp_path / "whole", "git@example.com:acme/whole.git")
    (inside := whole / "shop/src").mkdir(parents=True)
    shutil.copy(shop / ".hmsync.toml", inside.parent)
    if is_named:
        (inside.parent / ".hmsync-project").write_text(SHOP)
    assert "hmsync project link" in HostSession(inside, home=bob.home).start()
    assert HostSession(whole, id="two", home=bob.home).start() == ""

    assert run_in(inside, bob, "project", "link", "--yes", "--json").json["state"] == "linked"
    assert run_in(inside, bob, "project", "write-rules").code == 0
    assert (
        RULE in (whole / "shop/AGENTS.md").read_text() and RULE in run_in(inside, bob, "brief").out
    )
    assert RULE not in run_in(whole, bob, "brief").out


async def test_whatever_an_agent_writes_is_a_proposal(team, linked, run_in):
    ada, bob, cy = team
    old = [ada.add(f"Rule {n}", kind="rule", project=SHOP, space="acme") for n in range(5)]
    fact = bob.add("Staging is at stage.example.com", kind="fact")
    settle(*team)
    async with agent(bob, linked) as client:
        assert "acme: writer. This project's" in await call(client, "list_spaces")
        replies = [
            await call(client, "add", text=RULE, kind="rule"),
            await call(client, "add", text="# Cart\n- Totals", outline=True, space="acme"),
            await call(client, "share", id=fact.id, space="acme"),
            await call(client, "edit", id=old[0].id, text="Rule zero"),
            await call(client, "append", id=old[1].id, text="and more"),
            await call(client, "correct", id=old[2].id, text="Rule two"),
            await call(client, "correct", id=old[3].id),
            await call(client, "forget", id=old[4].id),
        ]
        assert all("Proposed to" in reply for reply in replies)
        assert "Proposed" not in await call(
            client, "add", text="Own", kind="rule", space="personal"
        )
        await call(client, "bulk_edit", ids=[old[0].id], pinned=True, fails=True)
        await call(client, "purge", ids=[old[0].id], confirm=True, fails=True)
    settle(bob, ada, cy)
    assert texts(cy) == [f"Rule {n}" for n in range(5)]

    listed = run_in(linked, ada, "proposal", "list", "--json").json
    assert "by bob (mcp)" in run_in(linked, ada, "proposal", "list").out
    assert run_in(linked, ada, "proposal", "accept", *(p["id"] for p in listed[::-1])).code == 0
    settle(*team)
    expected = ["Cart", RULE, "Rule 1\nand more", "Rule two", "Rule zero", fact.text, "Totals"]
    assert texts(cy) == expected and texts(bob) == sorted([*expected, "Own"])
    [totals] = cy.list(containing="Totals")
    assert cy.get(totals.parent).text == "Cart"


def test_an_admin_is_told_before_old_devices_are_shut_out(team, cli):
    ada, *_ = team
    refused = cli("space", "set", "acme", "--review", "on", home=ada.home)
    assert refused.code and "0.1.0" in refused.err and not ada.review_policy("acme").review
    done = cli("space", "set", "acme", "--review", "on", "--yes", "--json", home=ada.home)
    assert done.json == {"space": "acme", "review": True, "locked": []}
