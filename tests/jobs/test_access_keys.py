import asyncio
import json
import os
import subprocess

import pytest
from mcp import Client

from hmsync import AccessKeyRefused, InvalidInput, NotAllowed, NotDelivered, NotFound, Store
from hmsync.agents.mcp.server import build_server
from hmsync.agents.mcp.workspace import Workspace
from hmsync.model.redaction import redact
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import roster_log
from hmsync_protocol import records
from tests.support.agents import HMSYNC, SHOP, ClaudeSession, call, checkout, run_process
from tests.support.commands import hmsync
from tests.support.sync import texts

RULE = "Deploy only from the release branch"
LESSON = "The cache must be warmed before the load test"


def shared(lead):
    lead.sync()
    return texts(lead, space="acme")


def roster_size(store):
    store.sync()
    replicas = store._device.sync.replicas
    with replicas.reading(replicas.named("acme")) as replica:
        return len(replica.roster.records)


def test_a_key_is_made_used_listed_and_revoked_from_the_command_line(lead, job):
    lead.sync()
    create = ("access-key", "create", "--space", "acme", "--role", "writer", "--name", "ci")
    key = hmsync(*create, "--json", home=lead.home).json["key"]
    with job(key):
        assert RULE in hmsync("brief").out
        assert [m["text"] for m in hmsync("list", "--json").json] == [RULE]
        assert hmsync("add", LESSON, "--kind", "lesson", "--json").json["space"] == "acme"
    assert shared(lead) == [RULE, LESSON]
    assert lead.list(kind="lesson")[0].author == "ci"
    [listed] = hmsync("access-key", "list", "--json", home=lead.home).json
    assert (listed["name"], listed["role"], listed["created_by"]) == ("ci", "writer", "ada")
    assert key not in json.dumps(listed)

    revoke = ("access-key", "revoke", "ci", "--space", "acme", "--yes")
    assert hmsync(*revoke, home=lead.home).code == 0
    with job(key):
        code, out, err = hmsync("brief")
    assert (code, out) == (1, "")
    assert "has been revoked" in err
    assert lead.access_keys() == []
    assert shared(lead) == [RULE, LESSON]


def test_doctor_names_the_key_and_repairs_a_jobs_home(lead, key, job):
    with job(key) as home:
        checks = hmsync("doctor", "--json").json["checks"]
        assert {check["result"] for check in checks} == {"ok"}
        assert "It is 'ci', a writer in 'acme'." in [check["detail"] for check in checks]
        assert "cannot rename" in hmsync("member", "rename", "me", "other").err
        with (home / "memory.db").open("r+b") as file:
            file.write(b"x" * 20_000)
        assert hmsync("doctor").code == 1
        assert "fetched again" in hmsync("doctor", "--repair").out
        assert "release branch" in hmsync("list").out


def test_a_key_never_opens_personal_and_is_never_an_admin(lead, key, job):
    with pytest.raises(NotAllowed, match="personal"):
        lead.create_access_key(space="personal", name="mine")
    with pytest.raises(InvalidInput, match="reader or writer"):
        lead.create_access_key(space="acme", name="root", role="admin")
    with pytest.raises(NotAllowed, match="cannot be an admin"):
        lead.set_role("ci", "admin", space="acme")
    with pytest.raises(InvalidInput, match="already has"):
        lead.create_access_key(space="acme", name="ci")
    with pytest.raises(NotFound):
        lead.revoke_access_key("ada", space="acme")
    with job(key):
        assert hmsync("search", "salary", "--json").json == []
        assert "does not open `personal`" in hmsync("add", "x", "--space", "personal").err
        for command in (("invite",), ("space", "leave", "acme", "--yes")):
            assert "A job with an access key cannot" in hmsync(*command).err


def test_only_an_admin_makes_a_key_and_a_readers_cannot_write(team, job):
    ada, bob, _ = team
    with pytest.raises(NotAllowed, match="Only an admin"):
        bob.create_access_key(space="acme", name="ci")
    with job(ada.create_access_key(space="acme", name="docs").key):
        code, _, err = hmsync("add", LESSON)
    assert code == 1
    assert "reader" in err


def test_jobs_add_nothing_to_the_roster(lead, key, job):
    before = roster_size(lead)
    for number in range(int(os.environ.get("JOBS_TO_RUN", "12"))):
        with job(key), Store() as store:
            store.add(f"Build {number} passed")
    assert roster_size(lead) == before
    assert len(shared(lead)) == number + 2


def test_a_job_that_only_reads_writes_nothing(key, job, relay):
    entries = relay.entry_ids()
    with job(key), Store() as store:
        for _ in range(15):
            assert store.search("release branch")
        store.brief()
        store.sync()
    assert relay.entry_ids() == entries


def test_jobs_that_run_at_once_lose_nothing(lead, key, job, scratch_user):
    homes = [scratch_user / name for name in ("one", "two", "same", "same")]
    with job(key):
        running = [
            subprocess.Popen(
                [*HMSYNC, "--home", home, "add", f"Job {n}"], stdout=subprocess.DEVNULL
            )
            for n, home in enumerate(homes)
        ]
    assert [process.wait() for process in running] == [0] * 4
    assert shared(lead) == [RULE, *(f"Job {n}" for n in range(4))]
    lead.revoke_access_key("ci", space="acme")
    assert len(shared(lead)) == 5


def test_a_write_that_reaches_no_relay_fails_and_can_be_sent_later(lead, key, job, relay):
    with job(key):
        store = Store()
        relay.stop()
        store.add("From Python")
        with pytest.raises(NotDelivered):
            store.close()
        code, out, err = hmsync("add", LESSON)
        assert (code, out) == (1, "")
        assert "no relay took it" in err
        assert RULE in hmsync("brief").out
        with job(key):
            assert "No relay gave" in hmsync("brief").err
        relay.start()
        assert hmsync("sync").code == 0
    assert shared(lead) == [RULE, "From Python", LESSON]


def test_a_write_that_the_relay_has_no_room_for_fails(lead, key, job, relay):
    relay.set_quota(1)
    with job(key):
        code, _, err = hmsync("add", LESSON)
    assert code == 1
    assert "quota" in err


def test_mcp_proposes_and_says_when_nothing_arrived(lead, key, job, relay):
    async def session(workspace):
        async with Client(build_server(workspace)) as client:
            assert RULE in await call(client, "brief")
            assert "Proposed to acme" in await call(client, "add", text=LESSON, kind="lesson")
            assert "stays in this job's home" in await call(client, "hand_off", text="Next")
            relay.stop()
            assert "no relay took it" in await call(client, "add", text="Lost", fails=True)

    with job(key) as home:
        workspace = Workspace(home, None)
        asyncio.run(session(workspace))
        workspace.close()
    relay.start()
    assert shared(lead) == [RULE]
    assert [(p.text, p.author) for p in lead.proposals()] == [(LESSON, "ci")]


def test_where_review_is_required_a_jobs_write_is_a_proposal(lead, key, job):
    lead.require_review("acme")
    with job(key):
        assert hmsync("add", LESSON).code == 0
    assert shared(lead) == [RULE]
    assert [proposal.text for proposal in lead.proposals()] == [LESSON]


def test_hooks_brief_and_propose_but_send_no_conversation(lead, key, job, tmp_path, monkeypatch):
    repository = checkout(tmp_path / "shop")
    monkeypatch.chdir(repository)
    lead.sync()
    assert hmsync("project", "link", "--space", "acme", "--yes", home=lead.home).code == 0
    monkeypatch.delenv("HMSYNC_DAEMON")
    monkeypatch.delenv("HMSYNC_EMBEDDER")
    with job(key) as home:
        session = ClaudeSession(repository, as_process=True)
        briefing = session.start()
        session.as_process = False
        session.exchange("From now on, always run the linter before you commit.", "I will.")
        session.end()
        with Store() as store:
            assert store.index_status().model is None
    assert RULE in briefing
    assert "project link" not in briefing
    assert not (home / "daemon.address").exists()
    assert shared(lead) == [RULE]
    [proposal] = lead.proposals()
    assert (proposal.project, "run the linter" in proposal.text) == (SHOP, True)


def test_an_import_goes_to_the_space_without_its_conversations(lead, key, job, tmp_path):
    lines = [{"text": LESSON}, {"text": "USER: my secret", "kind": "exchange"}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with job(key):
        assert "skipped: conversation" in hmsync("import", tmp_path / "in.jsonl").out
    assert shared(lead) == [RULE, LESSON]


def test_a_home_in_use_is_neither_taken_over_nor_sent(lead, key, job, device):
    own = device("own")
    own.add("My diary")
    for store in (own, lead):
        before = texts(store), [space.name for space in store.spaces()]
        with job(key, store.home):
            assert "someone's own home" in hmsync("add", "More").err
        assert (texts(store), [space.name for space in store.spaces()]) == before
    assert shared(lead) == [RULE]


def test_a_jobs_home_opens_only_with_its_key_or_a_revoked_ones_successor(lead, key, job):
    other = lead.create_access_key(space="acme", name="next", role="writer").key
    with job(key) as home:
        hmsync("add", "First")
    assert "access key's home" in hmsync("add", "My diary", home=home).err
    with job(other, home):
        assert "another access key's home" in hmsync("list").err
    lead.revoke_access_key("ci", space="acme")
    with job(other, home):
        assert hmsync("add", "Second").code == 0
    assert shared(lead) == [RULE, "First", "Second"]


def test_revoking_removes_the_devices_that_the_key_let_in(lead, key, job):
    with job(key), Store() as store:
        sync = store._device.job
        with sync.replicas.changing(sync.space) as replica:
            roster_log.append(replica, records.Enrol(Keys(bytes(32)).identity))
        store.sync()
    lead.sync()
    assert len(lead.devices(space="acme")) == 3
    lead.revoke_access_key("ci", space="acme")
    assert [each.member for each in lead.devices(space="acme")] == ["ada"]


def test_a_job_that_is_running_is_refused_once_its_key_is_revoked(lead, key, job):
    with job(key):
        store = Store()
    lead.revoke_access_key("ci", space="acme")
    with pytest.raises((AccessKeyRefused, NotAllowed)), store:
        store.add(LESSON)
    assert shared(lead) == [RULE]


def test_a_bad_key_is_named_as_such_and_never_repeated(key, job, monkeypatch):
    for bad, cause in (
        (key[:-3], "cut short"),
        (key[9:], "holds no access key"),
        ("é", "holds no"),
    ):
        with job(bad):
            code, _, err = hmsync("brief")
        assert (code, cause in err, key[20:60] in err) == (1, True, False)
    with job(f' "{key}"\r\n'):
        assert RULE in hmsync("brief").out
    monkeypatch.setenv("CI", "true")
    with job(""):
        assert "is empty" in hmsync("add", LESSON).err


def test_the_key_is_redacted_and_is_in_no_file_or_log(lead, key, job, tmp_path):
    assert redact(f"try {key}, then") == "try [redacted], then"
    assert key not in repr(made := lead.create_access_key(space="acme", name="x"))
    assert made.key not in repr(made)
    lead.revoke_access_key("ci", space="acme")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": f"use {key}"}
    with job(key) as home:
        done = run_process("hook", "claude-code", input=json.dumps(event).encode())
    assert (done.returncode, b"revoked" in done.stderr) == (0, True)
    written = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"revoked" in written
    assert key[9:].encode() not in written + done.stderr
