import json
import re
from contextlib import asynccontextmanager, closing

import pytest
from mcp import Client

from hmsync.agents.mcp.outline import parse_outline
from hmsync.agents.mcp.server import build_server
from hmsync.agents.mcp.workspace import Workspace
from hmsync.recall.blocks import estimate_tokens
from tests.support.agents import SHOP, call, checkout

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
    async def connect(**options):
        with closing(Workspace(home, SHOP)) as workspace:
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
    assert len(tools) == 19 and "purge" not in {tool.name for tool in tools}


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
    notes.write_text("Staging is on port 8081")
    async with connect(curate=True) as client:
        assert "added: 1" in await call(client, "import_file", path=str(notes))
        await call(client, "import_file", path=str(tmp_path / "missing"), fails=True)
        await call(client, "export_file", path=str(exported))
        assert "exists" in await call(client, "backup", path=str(notes), fails=True)
    assert "port 8081" in exported.read_text() and notes.read_text() == "Staging is on port 8081"
