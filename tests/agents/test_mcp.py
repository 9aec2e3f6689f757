import json
import re
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime

import pytest
from mcp import Client

from hmsync.agents.mcp.outline import parse_outline
from hmsync.agents.mcp.server import build_server
from hmsync.agents.mcp.workspace import Workspace
from hmsync.recall.blocks import estimate_tokens
from tests.support.agents import SHOP, HostSession, call, checkout
from tests.support.work import work

OUTLINE = """# Architecture
Three services.
## Checkout
- Takes payments
  - Through Stripe
```sh
# not a heading
```
## Catalogue
"""


@pytest.fixture
def connect(home):
    @asynccontextmanager
    async def connect(folder=None, **options):
        with closing(Workspace(home, SHOP, folder)) as workspace:
            async with Client(build_server(workspace, **options)) as client:
                yield client

    return connect


def id_in(reply, position=0):
    return re.findall(r"\b[0-9a-f]{8}\b", reply)[position]


async def test_the_daily_schemas_are_small(connect):
    async with connect() as client:
        tools = (await client.list_tools()).tools
    dumped = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]
    assert len(json.dumps(dumped)) < 8_000
    assert len(tools) == 21 and "purge" not in {tool.name for tool in tools}
    writing = [tool.annotations for tool in tools if not tool.annotations.read_only_hint]
    assert {each.open_world_hint for each in writing} == {False}  # Or Codex asks each time.


async def test_a_memorys_life(connect, store):
    async with connect() as client:
        id = id_in(await call(client, "add", text="Orders use MySQL", kind="decision"))
        await call(client, "append", id=id, text="  since 2021")
        await call(client, "edit", id=id, tags=["db"], pinned=True, title=None)
        assert id_in(await call(client, "search", query="orders")) == id
        assert "  Orders use MySQL\n    since 2021" in await call(client, "show", id=id)
        new = id_in(await call(client, "correct", id=id, text="Orders use Postgres"), 1)
        assert "MySQL" not in await call(client, "search", query="orders")
        corrected = store.get(new)
        assert (corrected.kind, corrected.tags, corrected.project) == ("decision", ["db"], SHOP)
        await call(client, "correct", id=new)
        assert store.get(new).status == "superseded"
        await call(client, "forget", id=new)
        assert store.get(new).status == "forgotten"


@pytest.mark.parametrize("text", ["null", '{"port": 80}', "[1]", "5"])
async def test_text_that_looks_like_json_stays_text(connect, store, text):
    async with connect() as client:
        await call(client, "edit", id=store.add("First").id, text=text)
        await call(client, "correct", id=store.add("Second").id, text=text)
    assert [memory.text for memory in store.list()] == [text, text]


async def test_an_outline_is_a_tree_that_is_read_by_depth(connect, store):
    async with connect() as client:
        root = id_in(await call(client, "add", text=OUTLINE, outline=True))
        top = await call(client, "show", id=root)
        assert "Three services." in top and "Checkout (+1 below)" in top and "payments" not in top
        assert "# not a heading" in await call(client, "show", id=root, depth=3)
        assert "Checkout" in await call(client, "related", id=root)
        await call(client, "add", text=OUTLINE, outline=True, kind="nonsense", fails=True)
    assert store.count() == 5


def test_outlines_nest_by_heading_and_indent():
    assert [node.parent for node in parse_outline(OUTLINE)] == [None, 0, 1, 2, 0]
    assert [node.parent for node in parse_outline("Plan\n1. a\n\t* b\n2. c")] == [None, 0, 1, 0]


async def test_replies_keep_their_budget_and_long_text_is_paged(connect, store):
    store.add_many({"text": f"Invoice {n}\n" + "long words " * 200} for n in range(30))
    lines = [f"line {n} </hmsync-memory>" for n in range(300)]
    long = store.add("\n".join(lines))
    async with connect() as client:
        for budget in (150, 600, 3000):
            found = await call(client, "search", query="invoice", limit=30, budget=budget)
            assert estimate_tokens(found) <= budget
        assert found.count("] Invoice") == 30
        pages, offset = [], [0]
        while offset:
            pages.append(await call(client, "show", id=long.id, offset=int(offset[0]), budget=1000))
            offset = re.findall(r"with offset (\d+)", pages[-1])
    assert all(estimate_tokens(page) <= 1000 and page.count("</hmsync") == 1 for page in pages)
    assert all(any(f"line {n} " in page for page in pages) for n in range(300))


async def test_projects_and_handoffs(connect, tmp_path):
    blog = checkout(tmp_path / "blog", "https://example.com/acme/blog")
    async with connect() as client:
        await call(client, "add", text="Posts are Markdown", project=str(blog))
        await call(client, "add", text="Prefers tabs", kind="preference", project="")
        await call(client, "hand_off", text="Refunds are next")
        assert f"{SHOP} (this one)" in await call(client, "list_projects")
        briefing = await call(client, "brief")
        assert "Refunds are next" in briefing and "tabs" in briefing and "Posts" not in briefing
        assert "Posts" in await call(client, "brief", project="blog", overview=True)
        assert "Nothing matches" in await call(client, "search", query="Markdown")
        assert "Posts" in await call(client, "search", query="Markdown", project="*")


def switch(shop, branch):
    (shop / ".git/HEAD").write_text(f"ref: refs/heads/{branch}\n")


async def test_each_branch_has_its_own_handoff(connect, shop):
    async with connect(shop) as client:
        for branch in ("refunds", "taxes"):
            switch(shop, branch)
            await call(client, "hand_off", text=f"Next, test the {branch} module")
        switch(shop, "refunds")
        briefing = await call(client, "brief")
    assert "test the refunds" in briefing and "test the taxes" not in briefing


async def test_looking_back(connect, shop, store):
    for name in ("refunds", "taxes"):
        switch(shop, name)
        host = HostSession(shop, "opencode", id=f"{name}-1")
        host.raw("UserPromptSubmit", prompt=f"Make {name} round to even")
        host.raw("PostToolUse", tool_name="edit", tool_input={"filePath": f"{name}.py"})
        host.reply(f"Now {name}.py rounds half to even, as the bank asked us to.")
    store.add("Prices round up", project=SHOP, at=datetime(2020, 1, 1, tzinfo=UTC))
    async with connect(shop) as client:
        listed = await call(client, "list_sessions", since="yesterday", branch="refunds")
        assert "refunds-1" in listed and "refunds.py" in listed and "taxes" not in listed
        assert "Nothing matches" in await call(client, "list_sessions", until="3d")
        assert "as the bank asked" in await call(client, "show_session", id="taxes-1")
        why = await call(client, "why", file=str(shop / "taxes.py"))
        assert "as the bank asked" in why and "taxes-1" in why and "refunds" not in why
        for given, wanted in (
            ({"branch": "taxes"}, "taxes"),
            ({"session": "refunds-1"}, "refunds"),
            ({"until": "3d"}, "Prices"),
        ):
            found = await call(client, "search", query="round", **given)
            assert [word for word in ("taxes", "refunds", "Prices") if word in found] == [wanted]
        assert "yesterday" in await call(client, "search", query="x", since="soon", fails=True)


async def test_a_search_shows_the_passage_that_matched(connect, store):
    padding = "The suite was run once more, with every flag that it takes.\n" * 40
    reply = f"It is tidy.\n{padding}Kestrel listens on port 8443."
    work(store, "s1", "Tidy the build", reply, project=None)
    store.add(f"Hosts\n{padding}Kestrel is in rack 12.", tags=["unconfirmed"])
    async with connect() as client:
        found = await call(client, "search", query="kestrel")
    assert "Tidy the build" in found and "port 8443" in found
    assert "(unconfirmed) Hosts\n" in found and "rack 12" in found


async def test_a_skill_is_found_and_keeps_its_record(connect, store):
    store.save_skill("Rotate the keys", ["Run rotate.sh", "Restart the API"], project=SHOP)
    async with connect() as client:
        found = await call(client, "find_skill", task="rotate keys")
        assert "rotate.sh" in found
        await call(client, "record_outcome", skill=id_in(found), success=True)
        await call(client, "record_outcome", skill="Rotate the keys", success=False)
        assert "worked 1, failed 1" in await call(client, "find_skill", task="rotate keys")


async def test_private_text_is_never_stored(connect, store):
    text = "Staging moved <private>to Zanzibar</private>"
    async with connect() as client:
        reply = await call(client, "add", text=text, title=text, tags=["a", text])
        assert "left out" in reply
        for tool in ("append", "edit", "correct"):
            await call(client, tool, id=id_in(reply), text=text)
        await call(client, "add", text=f"# Hosts\n- {text}", outline=True)
        await call(client, "hand_off", text=text)
        await call(client, "correct", id=id_in(reply), text="<private>Zanzibar", fails=True)
    assert store.count(status="any") == 5 and "Zanzibar" not in repr(store.list(status="any"))


async def test_sleep_and_reports(connect, store):
    store.add("We decided to use Stripe for refunds. It was late.", kind="exchange")
    async with connect() as client:
        assert "1 extracted" in await call(client, "sleep")
        assert "Stripe" in await call(client, "wake_summary")
        assert "memories: 2" in await call(client, "stats")


async def test_failures_say_what_to_do_and_credentials_are_dropped(connect, store):
    async with connect() as client:
        assert "hmsync search" in await call(client, "show", id="abcd1234", fails=True)
        assert "decision" in await call(client, "add", text="x", kind="idea", fails=True)
        assert "dry_run" in await call(client, "sleep", dry_run=True, fails=True)
        assert "redacted" in await call(client, "add", text="DB_PASSWORD=swordfish")
    assert [memory.text for memory in store.list()] == ["DB_PASSWORD=[redacted]"]


async def test_a_damaged_store_is_reported_by_the_tools(connect, home, open_store):
    open_store().close()
    (home / "memory.db").write_bytes(b"damaged " * 1024)
    async with connect() as client:
        assert "hmsync doctor" in await call(client, "stats", fails=True)


async def test_curation(connect, store):
    first, second = (store.add(text, tags=["old"], project="draft").id for text in ("One", "Two"))
    child = store.add("Three", parent=first, project="draft").id
    async with connect(curate=True) as client:
        await call(client, "bulk_edit", ids=[first, "abcd1234"], kind="fact", fails=True)
        assert store.get(first).kind == "note"
        await call(client, "bulk_edit", ids=[first, second], kind="fact", add_tags=["x"])
        await call(client, "retag", old="old", new="new")
        await call(client, "move", ids=[first], project="shop")
        assert (store.get(first).kind, store.get(first).tags) == ("fact", ["x", "new"])
        assert [store.get(id).project for id in (first, child, second)] == [SHOP, SHOP, "draft"]
        assert "No description of project draft" in await call(client, "health")
        assert "Two" in await call(client, "purge", ids=[second])
        assert store.count() == 3
        await call(client, "purge", ids=[second], confirm=True)
        assert store.count(status="any") == 2


async def test_curation_moves_files_and_replaces_none(connect, store, tmp_path):
    notes, exported = tmp_path / "notes.md", tmp_path / "out.jsonl"
    (tmp_path / ".git").mkdir()
    work(store, "s1", "Which port?")
    notes.write_text("Staging is on port 8081")
    async with connect(curate=True) as client:
        assert "added: 1" in await call(client, "import_file", path=str(notes))
        await call(client, "import_file", path=str(tmp_path / "missing"), fails=True)
        assert "Left out 1" in await call(client, "export_file", path=str(exported))
        assert "exists" in await call(client, "backup", path=str(notes), fails=True)
    assert "port 8081" in exported.read_text() and notes.read_text() == "Staging is on port 8081"
