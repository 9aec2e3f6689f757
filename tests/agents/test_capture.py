"""A reply is stored with the prompt that it answered, whether event or transcript is first."""

import shutil

import pytest

from hmsync.model.exchanges import turn_of
from hmsync.transcripts.following import TAIL_BYTES
from hmsync.transfer import import_path
from tests.support.agents import SHOP, HostSession, checkout, exchanges, switch

ASKED = "Is it safe to drop the coupons table?"
NOTICE = "<task-notification>\n<status>completed</status>\n</task-notification>"


def test_a_turn_keeps_its_work_and_an_import_adds_nothing(session, store):
    session.branch = "refunds"
    session.ask("Add refunds")
    session.say("First the model.")
    session.edit("src/refunds.py")
    session.use("Bash", "1 passed", command="pytest")
    session.answer("Added.")
    session.end()
    [memory] = store.list(kind="exchange")
    turn = turn_of(memory)
    assert (turn.files, turn.branch, turn.tests_passed) == (["src/refunds.py"], "refunds", True)
    assert turn.remarks == ["First the model."]
    before = store.list(status="any")
    import_path(store, session.transcript)
    assert [(m.id, m.text) for m in store.list(status="any")] == [(m.id, m.text) for m in before]


@pytest.mark.parametrize("first_reply", ["No.", ""], ids=["answered", "interrupted"])
@pytest.mark.parametrize("written", ["all", "prompt", "nothing"])
@pytest.mark.parametrize(
    ("prompt", "source"),
    [(NOTICE, ""), ("Check the deploy", "schedule_wakeup")],
    ids=["task", "timer"],
)
def test_the_reply_to_a_hosts_prompt_answers_nobody(
    session, store, first_reply, written, prompt, source
):
    session.ask(ASKED)
    if first_reply:
        session.answer(first_reply)
    else:
        session.write("user", "[Request interrupted by user]")
    session.send("UserPromptSubmit", prompt=prompt, source=source)
    if written != "nothing":
        session.write("user", prompt)
    if written == "all":
        session.say("Yes, all green.")
    session.reply("Yes, all green.")
    session.end()
    assert exchanges(store) == [(ASKED, first_reply), ("", "Yes, all green.")]


@pytest.mark.parametrize("lines_written", [0, 1, 2])
def test_a_lagging_transcript_makes_no_wrong_pair_and_no_copy(session, store, lines_written):
    session.exchange("go on", "Renamed the table.")
    lines = [lambda: session.write("user", "go on"), lambda: session.say("Dropped the index.")]
    session.prompt("go on")
    for write in lines[:lines_written]:
        write()
    session.reply("Dropped the index.")
    expected = [("go on", "Renamed the table."), ("go on", "Dropped the index.")]
    assert exchanges(store) == expected
    for write in lines[lines_written:]:
        write()
    session.end()
    assert exchanges(store) == expected


@pytest.mark.parametrize("is_announced", [True, False])
def test_words_typed_during_a_turn_join_it(session, store, is_announced):
    session.ask("Rename the endpoint")
    session.edit("routes.py")
    if is_announced:
        session.prompt("Keep the old one")
    typed = {"type": "queued_command", "commandMode": "prompt", "prompt": "Keep the old one"}
    session.write("attachment", attachment=typed)
    session.answer("Renamed, with an alias.")
    session.end()
    both = "Rename the endpoint\n\nKeep the old one"
    assert exchanges(store) == [(both, "Renamed, with an alias.")]


def test_a_queued_prompt_does_not_take_the_reply_before_it(session, store):
    session.ask(ASKED)
    session.prompt("Now add an index")
    session.answer("No.")
    session.write("user", "Now add an index")
    session.answer("Added.")
    assert exchanges(store) == [(ASKED, "No."), ("Now add an index", "Added.")]


def test_without_a_transcript_tool_events_give_the_work(shop, store):
    switch(shop, "refunds")
    agent = HostSession(shop, "opencode")
    agent.raw("UserPromptSubmit", prompt="Add refunds")
    agent.raw("PostToolUse", tool_name="edit", tool_input={"filePath": "src/refunds.py"})
    for output, code in (("ImportError: no stripe", 1), ("1 passed", 0)):
        result = {"output": output, "exitCode": code}
        agent.raw(
            "PostToolUse", tool_name="bash", tool_input={"command": "pytest"}, tool_response=result
        )
    agent.reply("Added.")
    turn = turn_of(store.list()[0])
    assert (turn.files, turn.branch, turn.tests_passed) == (["src/refunds.py"], "refunds", True)
    assert [(each.error, each.fix) for each in turn.failures] == [
        ("ImportError: no stripe", "pytest")
    ]


def test_one_reply_to_two_prompts_is_two_turns(shop, store):
    for prompt in ("Add refunds", "Add coupons"):
        HostSession(shop, "hermes").reply("Done.", prompt=prompt)
    assert exchanges(store) == [("Add refunds", "Done."), ("Add coupons", "Done.")]


def test_a_session_keeps_its_project_wherever_the_agent_goes(shop, store):
    worktree = checkout(shop.parent / "hotfix")
    switch(worktree, "hotfix")
    agent = HostSession(worktree, "codex")
    agent.exchange("Add refunds", "Added.")
    agent.folder = checkout(shop.parent / "blog", "git@example.com:acme/blog.git")
    switch(agent.folder, "drafts")
    agent.exchange("Look at the blog", "Looked.")
    shutil.rmtree(worktree)
    agent.exchange("Remove the worktree", "Removed.")
    places = [(memory.project, memory.meta["branch"]) for memory in store.list(kind="exchange")]
    assert places == [(SHOP, "hotfix")] * 3


def test_a_resumed_session_does_not_store_its_history(session, store):
    for number in range(3):
        session.write("user", f"Old request {number}")
        session.say("Old reply")
    session.start("resume")
    session.exchange("Add refunds", "Added.")
    assert exchanges(store) == [("Add refunds", "Added.")]


def test_a_huge_first_turn_is_read_from_its_start(session, store):
    session.ask("Add refunds")
    session.edit("refunds.py")
    session.use("Read", "x" * (TAIL_BYTES + 1), file_path="screenshot.png")
    session.answer("Added.")
    assert store.list()[0].meta["files"] == ["refunds.py"]


def test_events_stand_in_for_a_transcript_that_cannot_be_read(claude, store):
    claude.prompt("Add refunds")
    claude.reply("Added.", transcript_path="x" * 5_000)
    assert exchanges(store) == [("Add refunds", "Added.")]


def test_why_knows_the_files_that_commands_changed(session, shop, store):
    session.exchange("Add refunds", "Added.", changing=["api/refunds.py"])
    session.ask("Rename the cart, generate the client and commit")
    session.folder = shop / "api"
    session.use("Bash", command="git mv cart.py basket.py")
    output = """[main 41249ec] Rename the cart
 create mode 100644 api/refunds.py
 create mode 100644 web/client.ts
 rename web/{ => old}/cart.ts (100%)"""
    session.use("Bash", output, command="git commit -am 'Rename the cart'")
    session.answer("Committed.")
    [renamed] = store.why("web/client.ts")
    moved = ["api/cart.py", "api/basket.py", "web/client.ts", "web/cart.ts", "web/old/cart.ts"]
    assert renamed.meta["files"] == moved
