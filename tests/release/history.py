"""Uses the product so that its files hold one of everything."""

import json
from contextlib import chdir

from hmsync import Store, transfer
from hmsync.agents.hosts.catalog import all_hosts
from hmsync.agents.hosts.installer import apply, plan_install
from hmsync.agents.hosts.machine import Machine
from hmsync.api.services.agent_writes import as_agent
from tests.support.agents import SHOP, ClaudeSession, checkout, switch
from tests.support.commands import hmsync
from tests.support.transcripts import FORMATS, SESSION
from tests.support.transfer import SAMPLES, write

RULES = "# Rules\n\n- Never log card numbers.\n"


def device(folder, name):
    write(folder / name / "settings.toml", 'kinds = ["recipe"]\n[sync]\nautomatic = false\n')
    return Store(folder / name)


def sync(*stores):
    for store in (*stores, *stores):
        assert store.sync().ok


def run(store, *arguments, input=None):
    outcome = hmsync(*arguments, home=store.home, input=input)
    assert outcome.code == 0, outcome.err


def write_sources(folder):
    """A file in each format, so that later versions must give its items the same ids."""
    for name, (content, _) in SAMPLES.items():
        write(folder / name, content)
    for name, (_, file, text_of) in FORMATS.items():
        write(folder / f"{name} session" / file, text_of(SESSION).replace('"s1"', f'"{name}"'))
    write(folder / "CLAUDE.md", RULES)


def write_history(folder, relay):
    """Two devices that clash, a company space, and a removal that changes the keys."""
    with device(folder, "home") as laptop, device(folder, "other") as other:
        words = laptop.connect(relay.url, token=relay.token, name="admin").recovery_key
        write_memories(laptop)
        assert transfer.import_path(laptop, folder / "sources", project="imported").problems == []
        merged, clashing = laptop.add("one\ntwo"), laptop.add("port is 80")
        sync(laptop)
        other.join(laptop.invite().code)
        for store, lines, port in ((laptop, "ONE\ntwo", "81"), (other, "one\nTWO", "82")):
            store.edit(merged.id, text=lines)
            store.edit(clashing.id, text=f"port is {port}")
        laptop.create_space("acme")
        sync(laptop, other)
        laptop.remove_device(other.sync_status().device)
        laptop.announce("Freeze starts on Monday", space="acme")
        with device(folder, "colleague") as colleague:
            write_team(laptop, colleague)
        write_session(laptop, checkout(folder / "project"))
        laptop.create_space("gone")
        run(laptop, "space", "delete", "gone", "--yes")
        key = laptop.create_access_key(space="acme", name="ci").key
        invite = laptop.invite(space="acme", name="Dana").code
        laptop.sleep()
        laptop.index()
        sync(laptop)
        return {"recovery_key": words, "access_key": key, "invite": invite}


def write_memories(store):
    root = store.add(
        "We chose Postgres for orders",
        kind="decision",
        title="Database",
        pinned=True,
        tags=["db", "größe"],
        project="shop",
        meta={"ticket": 42, "big": 2**64},
    )
    store.add("修复redis缓存过期问题 🐘", parent=root.id, links=[root.id], key="cache")
    store.add("Two eggs", kind="recipe")
    store.add("Hello. I prefer tabs to spaces.", kind="exchange", session="s1", speaker="user")
    store.add("Staging is on 9090", replaces=store.add("Staging is on 8080").id)
    store.invalidate(store.add("The office is on the third floor").id)
    store.forget(store.add("Forgotten, and still restorable").id)
    store.forget(store.add("Purged for good").id, purge=True)
    store.for_user("ada", namespace="support").add("Wants replies by email")
    store.record_outcome(store.save_skill("deploy", ["test", "ship"]).id, success=True)
    store.review(root.id, "good")
    store.set_epoch("first sprint")
    store.sleep()


def write_team(admin, colleague):
    """A proposal in each state, a lock, required review and a new name."""
    rule = admin.add("Deploys need a second approver", kind="rule", space="acme")
    colleague.join(admin.invite(space="acme").code, name="bob")
    with as_agent():
        for text in ("Never force-push to main", "Skip the tests", "Tag every release"):
            colleague.add(text, kind="rule", space="acme")
    colleague.rename_member("me", "Bob")
    sync(colleague, admin)
    accepted, rejected, _ = admin.proposals()
    admin.accept_proposal(accepted.id)
    admin.reject_proposal(rejected.id)
    admin.lock(rule.id)
    admin.require_review("acme")


def write_session(store, project):
    """A linked repository, and in it a session with actions, a handoff and a pause."""
    switch(project, "refunds")
    with chdir(project):
        run(store, "project", "link", "--space", "acme", "--yes")
        run(store, "project", "write-rules", "CLAUDE.md")
    session = ClaudeSession(project, branch="refunds", home=store.home)
    session.start()
    session.ask("Add refunds. We don't store amounts as floats.")
    session.use("Bash", "FAILED test_partial_refund", failed=True, command="pytest")
    session.edit("refunds.py")
    session.use("Bash", "3 passed", command="pytest")
    session.answer("Refunds are in cents now.")
    session.end()
    store.mark(store.list(project=SHOP, kind="exchange")[0].id, "useful")
    run(store, "session", "pause", session.id)


def write_spool(store, project):
    """Call it last, since the next hook takes the turn up."""
    event = {"hook_event_name": "Stop", "session_id": "spooled", "cwd": str(project)}
    event |= {"prompt": "Is the spool kept?", "last_assistant_message": "It is."}
    with store._device.core.db.write():
        run(store, "hook", "claude-code", input=json.dumps(event))
    assert any((store.home / "spool").iterdir())


def write_folder(folder):
    """Another person's memory, in a synced folder. Returns their recovery key."""
    (folder / "synced").mkdir()
    with device(folder, "folder user") as store:
        words = store.connect_folder(folder / "synced", name="ada").recovery_key
        store.add("Kept in a folder")
        store.forget(store.add("Purged in a folder").id, purge=True)
        sync(store)
    return words


def write_hosts(user):
    machine = Machine(user, "linux", {}, ("/opt/hmsync/bin/hmsync", "--home", "/srv/memory"))
    for plan in plan_install([host.name for host in all_hosts(machine)], machine):
        apply(plan.changes)
