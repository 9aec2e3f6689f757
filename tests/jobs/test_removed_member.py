import asyncio

import pytest
from mcp import Client

from hmsync.agents.mcp.server import build_server
from hmsync.agents.mcp.workspace import Workspace
from tests.support.agents import SHOP, HostSession, call, checkout
from tests.support.sync import settle, texts

SECRET = "Zanzibar"


@pytest.fixture
def company(team):
    """Bob holds the company's memory, and one of his own."""
    ada, bob, _ = team
    shared = {"space": "acme", "project": SHOP}
    rule = ada.add(f"Always deploy billing to the {SECRET} cluster", kind="rule", **shared)
    note = f"pay.py must keep the {SECRET} rounding"
    ada.add(note, kind="lesson", meta={"files": ["pay.py"]}, **shared)
    ada.announce(f"{SECRET} moves on Friday", space="acme")
    own = bob.add("I deploy billing notes to my blog", project=SHOP)
    settle(ada, bob)
    return ada, bob, rule, own


def what_agents_get(bob, own, folder, session):
    def hooks(name):
        return HostSession(folder, id=f"{session} {name}", home=bob.home)

    read = {"tool_name": "Read", "tool_input": {"file_path": str(folder / "pay.py")}}
    return {
        "start": hooks("start").start(),
        "prompt": hooks("prompt").prompt("Which cluster do we always deploy billing to?"),
        "file": hooks("file").send("PostToolUse", **read, tool_response={}),
        "subagent": hooks("subagent").send("SubagentStart", agent_id="a"),
        "brief": bob.brief(SHOP),
        "overview": bob.overview(SHOP),
        "context": bob.context("Which cluster do we always deploy billing to?", project=SHOP),
        "search": str(bob.search("deploy billing")),
    }


def test_a_removed_members_agents_get_nothing_until_they_are_let_in_again(company, tmp_path):
    ada, bob, _, own = company
    folder = checkout(tmp_path / "shop")
    (folder / "pay.py").touch()

    def told(session):
        return {
            how: SECRET in text for how, text in what_agents_get(bob, own, folder, session).items()
        }

    assert all((before := told("before")).values()), before
    ada.announce(f"{SECRET} has moved", space="acme")
    settle(ada, bob)
    ada.remove_member("bob", space="acme")
    bob.sync()
    assert not any((after := told("after")).values()), after
    assert [hit.memory.id for hit in bob.search("deploy billing")] == [own.id]
    assert len(texts(bob, space="acme")) == 2  # the person can still see what their device holds

    bob.join(ada.invite(space="acme", role="reader").code)
    assert all((again := told("again")).values()), again


def test_no_tool_gives_a_removed_member_the_companys_memory(company):
    ada, bob, rule, own = company
    for _ in range(2):
        bob.add(f"The {SECRET} cluster has nine nodes", kind="fact", space="acme")
    bob.sleep()
    assert SECRET in str(bob.wake_summary())
    settle(bob, ada)
    ada.remove_member("bob", space="acme")
    bob.sync()

    async def session():
        server = build_server(Workspace(bob.home, SHOP, store=bob), curate=True)
        async with Client(server) as client:
            return [
                await call(client, "brief"),
                await call(client, "wake_summary"),
                await call(client, "search", query="deploy billing cluster"),
                await call(client, "related", id=own.id),
                await call(client, "why", file="pay.py"),
                await call(client, "show", id=rule.id, fails=True),
            ]

    assert SECRET not in "".join(asyncio.run(session()))
