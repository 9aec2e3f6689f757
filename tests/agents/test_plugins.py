"""The installed plugins, run against the real `hmsync hook` by stand-ins for their hosts."""

import importlib.util
import json
import shutil
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from tests.support.agents import SHOP

DRIVERS = {
    "opencode 1": """
        const hooks = await plugin.server({ directory: cwd });
        const session = { sessionID: "s1" }, system = [];
        await hooks["chat.message"](session, { parts: [{ type: "text", text: "Add 退款" }] });
        await hooks["experimental.chat.system.transform"](session, { system });
        await hooks["experimental.text.complete"](session, { text: "Added." });
        await hooks.event({ event: { type: "session.idle", properties: session } });
        console.log(JSON.stringify(system));
    """,
    "opencode 2": """
        const hooks = {}, sessionID = "s1", system = [];
        async function* subscribe() {
          await hooks.prompt({ sessionID, prompt: { text: "Add 退款" } });
          await hooks.context({ sessionID, system });
          yield { type: "session.text.ended", data: { sessionID, text: "Added." } };
          yield { type: "session.execution.succeeded", data: { sessionID } };
          console.log(JSON.stringify(system.map((part) => part.text)));
        }
        const session = { hook: async (name, hook) => (hooks[name] = hook) };
        await plugin.setup({ session, event: { subscribe }, location: { directory: cwd } });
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
    return [(m.text, m.project, m.session, m.source) for m in store.list(kind="exchange")]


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
    assert rule in json.loads(output)[0]
    assert recorded(store) == [("User: Add 退款\n\nAssistant: Added.", SHOP, "s1", host)]


def test_the_hermes_provider_briefs_and_records(cli, scratch_user, shop, store, rule, monkeypatch):
    def spawn_context_thread(target, name):
        return threading.Thread(target=target, name=name)

    hermes = SimpleNamespace(MemoryProvider=object, spawn_context_thread=spawn_context_thread)
    monkeypatch.setitem(sys.modules, "agent.memory_provider", hermes)
    monkeypatch.chdir(shop)
    cli("install", "hermes")
    path = scratch_user / ".hermes/plugins/hmsync/__init__.py"
    spec = importlib.util.spec_from_file_location("provider", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    providers = []
    module.register(SimpleNamespace(register_memory_provider=providers.append))

    [provider] = providers
    provider.initialize("s1")
    assert provider.is_available() and rule in provider.system_prompt_block()
    store.add("Refunds go through the ledger service", project=SHOP)
    assert "ledger" in provider.prefetch("Do refunds go through the ledger service?")
    provider.sync_turn("Add 退款", "Added.")
    provider.shutdown()
    assert recorded(store) == [("User: Add 退款\n\nAssistant: Added.", SHOP, "s1", "hermes")]
    cli("uninstall", "hermes")
    assert not path.parent.exists()
