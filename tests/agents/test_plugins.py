"""The installed plugins, run against the real `hmsync hook` by stand-ins for their hosts."""

import importlib.util
import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from hmsync.model.exchanges import turn_of
from tests.support.agents import SHOP

DRIVERS = {
    "opencode 1": """
        const hooks = await plugin.server({ directory: cwd });
        const session = { sessionID: "s1" }, system = ["You are"];
        await hooks["chat.message"](session, { parts: [{ type: "text", text: "Add 退款" }] });
        await hooks["experimental.chat.system.transform"](session, { system });
        const edit = { ...session, tool: "edit", args: { filePath: "a.py" } };
        await hooks["tool.execute.after"](edit, { output: "Done" });
        await hooks["experimental.text.complete"](session, { text: "Added." });
        await hooks.event({ event: { type: "session.idle", properties: session } });
        console.log(JSON.stringify(system));
    """,
    "opencode 2": """
        const hooks = {}, sessionID = "s1", system = [{ type: "text", text: "You are" }];
        async function* subscribe() {
          await hooks.prompt({ sessionID, prompt: { text: "Add 退款" } });
          await hooks.context({ sessionID, system });
          const edit = { sessionID, tool: "edit", input: { path: "a.py" }, status: "completed" };
          await hooks["execute.after"]({ ...edit, result: { content: "Done" } });
          yield { type: "session.text.ended", data: { sessionID, text: "Added." } };
          yield { type: "session.execution.succeeded", data: { sessionID } };
          console.log(JSON.stringify(system.map((part) => part.text)));
        }
        const session = { hook: async (name, hook) => (hooks[name] = hook) };
        const location = { directory: cwd };
        await plugin.setup({ session, tool: session, event: { subscribe }, location });
    """,
    "pi": """
        const on = {}, context = { cwd, sessionManager: { getSessionId: () => "s1" } };
        plugin({ on: (name, handler) => (on[name] = handler) });
        await on.session_start({}, context);
        const { message } = await on.before_agent_start({ prompt: "Add 退款" }, context);
        const reply = { role: "assistant", content: [{ type: "text", text: "Added." }] };
        await on.agent_end({ messages: [reply] }, context);
        console.log(JSON.stringify([message.content]));
    """,
}


@pytest.fixture
def rule(store):
    return store.add("Never deploy on Fridays", kind="rule", project=SHOP).text


def recorded(store):
    turns = [(turn_of(memory), memory) for memory in store.list(kind="exchange")]
    return [(turn.prompt, turn.reply, m.project, m.session, m.source) for turn, m in turns]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("name", DRIVERS)
def test_a_javascript_plugin_briefs_and_records(name, cli, scratch_user, shop, store, rule):
    host = name.split()[0]
    cli("install", host)
    [installed] = scratch_user.rglob("hmsync.js")
    shutil.copy(installed, shop / "plugin.mjs")
    driver = f'import plugin from "./plugin.mjs"; const cwd = process.cwd();{DRIVERS[name]}'
    (shop / "host.mjs").write_text(driver, "utf-8")
    output = subprocess.run(["node", "host.mjs"], cwd=shop, capture_output=True, check=True).stdout
    [message] = json.loads(output)  # Some model servers refuse a second system message.
    assert rule in message
    assert recorded(store) == [("Add 退款", "Added.", SHOP, "s1", host)]
    if host == "opencode":  # Pi's transcript tells of its tools.
        assert store.sessions()[0].files == ["a.py"]


@pytest.fixture
def provider(cli, scratch_user, shop, monkeypatch):
    monkeypatch.setitem(
        sys.modules, "agent.memory_provider", SimpleNamespace(MemoryProvider=object)
    )
    monkeypatch.setenv("TERMINAL_CWD", str(shop))
    cli("install", "hermes")
    path = scratch_user / ".hermes/plugins/hmsync/__init__.py"
    spec = importlib.util.spec_from_file_location("provider", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    providers = []
    module.register(SimpleNamespace(register_memory_provider=providers.append))
    return providers[0]


@pytest.mark.parametrize(
    ("session", "is_owner"),
    [
        ({"platform": "telegram", "user_id": "7", "chat_type": "dm"}, True),
        ({"platform": "telegram", "user_id": "7", "chat_type": "group"}, False),
        ({"platform": "telegram", "user_id": "8", "chat_type": "dm"}, False),
        ({"platform": "slack", "user_id": "7"}, False),
        ({"platform": "api_server"}, False),
    ],
)
def test_hermes_serves_only_the_owner(provider, session, is_owner, store, rule, monkeypatch):
    monkeypatch.setenv("HMSYNC_HERMES_OWNERS", "discord:1, telegram:7")
    provider.initialize("s1", **session)
    provider.sync_turn("Add refunds", "Added.")
    provider.shutdown()
    assert (rule in provider.system_prompt_block(), len(recorded(store))) == (is_owner, is_owner)


def test_the_hermes_provider_briefs_and_records(provider, cli, scratch_user, store, rule):
    provider.initialize("s1")
    assert provider.is_available() and rule in provider.system_prompt_block()
    store.add("Refunds go through the ledger service", project=SHOP)
    assert "ledger" in provider.prefetch("Do refunds go through the ledger service?")
    provider.sync_turn("Add 退款", "Added.")
    provider.shutdown()
    assert recorded(store) == [("Add 退款", "Added.", SHOP, "s1", "hermes")]
    cli("uninstall", "hermes")
    assert not (scratch_user / ".hermes/plugins/hmsync").exists()
