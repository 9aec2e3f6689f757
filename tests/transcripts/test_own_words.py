"""The person's words, all of them, and nobody else's."""

import pytest

from hmsync.model.exchanges import turn_of
from hmsync.transcripts import is_withheld, own_words, recorded_from_events, storable_prompt
from tests.support.transcripts import FOLDER, at, claude_line, claude_tool, codex_line
from tests.support.transfer import as_lines, skipped, write

NOTICE = "<task-notification>\n<status>completed</status>\n</task-notification>"
PLAN = "Implement the following plan:\n\n# Round refunds\n\nUser: stories first\n\n"
COMMAND = "<command-message>x</command-message>\n<command-name>/{}</command-name>\n{}"
WRAPPED = [
    ("<ide_opened_file>The user opened a.go</ide_opened_file>\nFix it", "Fix it"),
    ("Fix it\n<system-reminder>Be brief</system-reminder>", "Fix it"),
    ('<hmsync-context project="x">\nOld\n</hmsync-context>\nFix it', "Fix it"),
    (
        "What is <system-reminder>?<system-reminder>x</system-reminder>",
        "What is <system-reminder>?",
    ),
    (
        "# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request for Codex:\nFix it",
        "Fix it",
    ),
    ("Read @a\n--- Content from referenced files ---\nContent from @a:\nx", "Read @a"),
    ("<attached_files>\nx\n</attached_files>\n<user_query>\nFix it\n</user_query>", "Fix it"),
    (COMMAND.format("plan", "<command-args>use <b> tags</command-args>"), "/plan use <b> tags"),
    ("Support `<private>` tags in notes", "Support `<private>` tags in notes"),
    ("<div>is not centred</div>", "<div>is not centred</div>"),
    (NOTICE, ""),
    ("Operation stopped by hook: another session is active", ""),
    ("[Request interrupted by user for tool use]", ""),
    ("# AGENTS.md instructions for /a\n\n<INSTRUCTIONS>x</INSTRUCTIONS>", ""),
    (PLAN, ""),
]


@pytest.fixture
def said(bring, store):
    """The prompt and reply of each exchange that these lines give."""

    def said(*lines):
        assert bring(as_lines(lines)).problems == []
        turns = map(turn_of, sorted(store.list(kind="exchange"), key=lambda memory: memory.at))
        return [(turn.prompt, turn.reply) for turn in turns]

    return said


@pytest.mark.parametrize(("prompt", "words"), WRAPPED)
def test_wrappers_are_not_the_persons_words(prompt, words):
    assert own_words(prompt) == words
    direct, kept = (
        recorded_from_events("h", "s", p, "Hi") for p in (prompt, storable_prompt(prompt))
    )
    assert direct.turn == kept.turn
    assert direct.answers(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "Don\u2019t remember this: x",
        "(off the record) x",
        "Please do not remember this",
        "/ask OFF THE RECORD, x",
    ],
)
def test_asking_not_to_be_recorded(prompt):
    assert is_withheld(prompt)
    assert is_withheld(storable_prompt(prompt))
    assert not is_withheld(f"Explain the phrase {prompt}")


@pytest.mark.parametrize(
    "between",
    [
        [claude_line(3, "user", NOTICE)],
        [claude_line(3, "user", "Check the build", isMeta=True)],
        [claude_line(3, "user", "Check the build", origin={"kind": "peer"})],
        [claude_line(3, "user", [{"type": "image"}])],
        [
            {"type": "system", "subtype": "scheduled_task_fire", "timestamp": at(3)},
            claude_line(3, "user", "Check the build"),
        ],
    ],
)
def test_a_reply_to_the_host_is_not_paired_with_the_last_prompt(said, between):
    first = [claude_line(1, "user", "Safe to drop it?"), claude_line(2, "assistant", "No.")]
    found = said(*first, *between, claude_line(4, "assistant", "Yes, go ahead."))
    assert found == [("Safe to drop it?", "No."), ("", "Yes, go ahead.")]


def test_what_follows_a_withheld_turn_unasked_is_withheld_too(said):
    lines = [("user", "off the record: build it"), ("user", NOTICE), ("assistant", "It is built.")]
    assert said(*(claude_line(n, *line) for n, line in enumerate(lines))) == []


def test_words_typed_during_a_turn_are_kept_once(said):
    def queued(prompt, **more):
        return {
            "type": "attachment",
            "attachment": {"type": "queued_command", "prompt": prompt} | more,
        }

    refusal = (
        "The user doesn't want to proceed with this tool use. To go on, the user said:\nNo sleeps"
    )
    menu = {"questions": [{"question": "Which?", "options": [{"label": "Always Redis"}]}]}
    answers = 'User has answered your questions: "Which?"="Always Redis", "When?"="by May". Go on.'
    found = said(
        claude_line(1, "user", "Rename it"),
        claude_line(2, "user", "Base directory for this skill: /x", isMeta=True),
        {"type": "queue-operation", "operation": "enqueue", "content": "Keep an alias"},
        queued("Keep an alias"),
        queued(NOTICE, commandMode="task-notification"),
        queued("I am another agent", origin={"kind": "peer"}),
        *claude_tool(3, "Bash", {"command": "make"}, refusal, True),
        *claude_tool(4, "AskUserQuestion", menu, answers),
        claude_line(5, "user", "You are a subagent", isSidechain=True),
        claude_line(6, "assistant", "Renamed."),
    )
    assert found == [("Rename it\n\nKeep an alias\n\nNo sleeps\n\nby May", "Renamed.")]


def test_commands_count_when_they_are_answered_or_say_something(said):
    lines = [
        ("user", COMMAND.format("model", "<command-args>opus</command-args>")),
        ("assistant", "No response requested."),
        ("user", COMMAND.format("compact", "<command-args>keep the design</command-args>")),
        ("user", COMMAND.format("review", "")),
        ("assistant", "Two faults."),
    ]
    found = said(*(claude_line(n, *line) for n, line in enumerate(lines)))
    assert found == [("/compact keep the design", ""), ("/review", "Two faults.")]


def test_an_approved_plan_is_the_agents_and_titles_the_turn(said, store):
    prompt = f"{PLAN}If you need specific details from before exiting plan mode, read /x.jsonl"
    assert said(claude_line(1, "user", prompt), claude_line(2, "assistant", "Ok.")) == [("", "Ok.")]
    [memory] = store.list(kind="exchange")
    assert (memory.title, turn_of(memory).plan[-13:]) == ("Round refunds", "stories first")


def test_a_subagents_work_is_the_turns_but_its_brief_is_nobodys(store, bring, tmp_path):
    work = claude_tool(7, "Write", {"file_path": f"{FOLDER}/a.py"})
    subagent = [line | {"isSidechain": True} for line in [claude_line(6, "user", "Brief"), *work]]
    path = write(tmp_path / "s1/subagents/agent-a1.jsonl", as_lines(subagent))
    task = claude_tool(2, "Agent", {"prompt": "Brief"}, "Done", toolUseResult={"agentId": "a1"})
    bring(as_lines([claude_line(1, "user", "Write it"), *task]), "s1.jsonl")
    assert bring(path.read_text()).added == 0
    [turn] = map(turn_of, store.list(kind="exchange"))
    assert (turn.prompt, turn.files) == ("Write it", ["a.py"])


def event(number, kind, message=None, **more):
    return codex_line(number, "event_msg", type=kind, message=message, **more)


def test_codex_joins_steering_and_parts_tasks_that_nobody_asked_for(said):
    item = {"type": "UserMessage", "content": [{"type": "text", "text": "Cache it"}]}
    found = said(
        codex_line(0, "session_meta", id="s1"),
        event(1, "task_started"),
        event(1, "user_message", "Cache it"),
        event(1, "item_completed", item=item),
        event(2, "user_message", "For ten minutes"),
        event(3, "agent_message", "Cached."),
        event(3, "task_complete"),
        event(4, "task_started"),
        codex_line(4, "response_item", type="function_call", name="shell", call_id="c"),
        event(5, "agent_message", "Still fine."),
    )
    assert found == [("Cache it\n\nFor ten minutes", "Cached."), ("", "Still fine.")]


def test_codex_subagents_are_not_the_person(said):
    meta = codex_line(0, "session_meta", id="s1", source={"subagent": "review"})
    assert said(meta, event(1, "user_message", "Review this diff")) == []


@pytest.mark.parametrize("has_turn_ids", [False, True])
def test_a_codex_fork_adds_only_its_own_turns(bring, store, has_turn_ids):
    def task(number, minted, prompt):
        turn = {"turn_id": f"0000000{minted}-0000-7000"} if has_turn_ids else {}
        return [event(number, "task_started", **turn), event(number, "user_message", prompt)]

    def parent(number):
        return [codex_line(number, "session_meta", id="parent"), *task(number, 1, "Cache prices")]

    fork = "00000002-0000-7000"
    own = task(9 if has_turn_ids else 10, 3, "Try Redis")
    meta = codex_line(9, "session_meta", id=fork, forked_from_id="parent")
    bring(as_lines(parent(0)))
    assert skipped(bring(as_lines([meta, *parent(9), *own])), "fork copied") == 3
    found = {memory.title: memory.session for memory in store.list(kind="exchange")}
    assert found == {"Cache prices": "parent", "Try Redis": fork}


def test_the_reply_to_a_broken_line_is_not_paired_with_the_last_prompt(bring, store):
    first = [claude_line(1, "user", "Safe to drop it?"), claude_line(2, "assistant", "No.")]
    report = bring(as_lines(first) + "{broken\n" + as_lines([claude_line(4, "assistant", "Yes.")]))
    assert [problem.line for problem in report.problems] == [3]
    assert {turn_of(m).reply: turn_of(m).prompt for m in store.list(kind="exchange")} == {
        "No.": "Safe to drop it?",
        "Yes.": "",
    }
