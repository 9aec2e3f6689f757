"""`hmsync mcp` as hosts start it: where the agent is, and which process does the work."""

import os
from contextlib import closing

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ListRootsResult, Root

from hmsync.agents.background import client as background
from hmsync.agents.mcp.server import build_server
from hmsync.agents.mcp.workspace import Workspace
from tests.support.agents import HMSYNC, SHOP, call, checkout


@pytest.mark.filterwarnings("ignore:.*roots")
@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("has_roots", [True, False])
async def test_a_server_in_the_home_folder_asks_for_the_roots(mode, has_roots, store, tmp_path):
    shop = checkout(tmp_path / "Zoë's shop")

    async def roots(_):
        return ListRootsResult(roots=[Root(uri=shop.as_uri())])

    with closing(Workspace(store.home, None, needs_roots=True)) as workspace:
        server, callback = build_server(workspace), roots if has_roots else None
        async with Client(server, mode=mode, list_roots_callback=callback) as client:
            assert "roots" not in str((await client.list_tools()).tools)
            await call(client, "add", text="Never deploy on Fridays", kind="rule")
    assert [memory.project for memory in store.list()] == [SHOP if has_roots else None]


async def test_the_background_process_runs_the_calls(store, scratch_user, tmp_path, monkeypatch):
    monkeypatch.delenv("HMSYNC_DAEMON")
    # As Hermes passes them: one that it has a value for, and others that it has none for.
    given = {name: f"${{{name}}}" for name in ("HMSYNC_PASSPHRASE", "HMSYNC_PROJECT")}
    given["HMSYNC_FOLDER"] = str(checkout(tmp_path / "shop"))
    server = StdioServerParameters(
        command=HMSYNC[0], args=[*HMSYNC[1:], "mcp"], env=os.environ | given, cwd=scratch_user
    )
    try:
        async with Client(server) as client:
            assert SHOP in await call(client, "add", text="Orders use Postgres")
            assert "hmsync search" in await call(client, "show", id="abcd1234", fails=True)
            assert background.describe(store.home)["requests"] == 2
            background.stop(store.home)
            assert "Postgres" in await call(client, "search", query="orders")
            assert background.describe(store.home)["requests"] == 1
    finally:
        background.stop(store.home)
