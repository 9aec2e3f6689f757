"""What an exchange keeps of the agent's work."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmsync.model.exchanges import (
    Commit,
    Failure,
    Turn,
    exchange_of,
    spare_after,
    split_exchange,
    turn_of,
)
from hmsync.model.memory import Memory
from hmsync.transcripts import action_of, recorded_from_events
from tests.support.transcripts import START


def work(*runs):
    """Each run is a command, its output and whether it failed."""
    actions = (action_of("Bash", {"command": command}, *result) for command, *result in runs)
    return recorded_from_events("h", "s", "Go", "Done", filter(None, actions)).turn


def stored(text, meta, speaker=None):
    fields = {"id": "1", "title": "", "kind": "exchange", "layer": 2, "updated_at": START}
    return turn_of(Memory(text=text, meta=meta, speaker=speaker, at=START, **fields))


@pytest.mark.parametrize(
    ("command", "output", "passed"),
    [
        ("uv run pytest -x", "3 passed", True),
        ("CI=1 npm run test:unit | tail -3", "Tests: 2 failed, 8 passed", False),
        ("cd api && go test ./... 2>&1 | head", "--- FAIL: TestCart (0.0s)", False),
        ("cargo test", "test result: ok. 4 passed; 0 failed", True),
        ("./gradlew test", "BUILD SUCCESSFUL", True),
        ("grep -r FAILED tests/", "FAILED", None),
        ("test -f a && make", "", None),
        ("git commit -m 'Fix; pytest passes'", "", None),
    ],
)
def test_whether_tests_passed(command, output, passed):
    assert work((command, output, False)).tests_passed is passed


@pytest.mark.parametrize(
    ("later", "fix"),
    [
        (["go mod tidy", "ls", "go build ./..."], "go mod tidy && go build ./..."),
        (["go build -mod=mod ./..."], "go build -mod=mod ./..."),
        (["go vet ./...", "git push"], ""),
    ],
)
def test_what_then_worked(later, fix):
    failed = ("go build ./...", "Exit code 1\nloading\ngo: error: go.mod is stale", True)
    turn = work(failed, *((command, "", False) for command in later))
    assert turn.failures == [Failure("go build ./...", "go: error: go.mod is stale", fix)]


def test_looking_around_and_contents_are_left_out():
    turn = work(
        ("grep -rn x . | head", "Exit code 1", True),
        ("git status && cat a | wc -l", "clean", False),
        ("rm -rf build", "The user doesn't want to proceed with this tool use.", True),
        ("cat > a.py <<'EOF'\nCONTENTS\nEOF\npython a.py", "", False),
        ("git init x && git commit -m trial", "[main (root-commit) b4ece58] trial", False),
    )
    assert (turn.failures, turn.commits) == ([], [])
    assert turn.commands[0].split() == ["cat", ">", "a.py", "<<'EOF'", "python", "a.py"]


def test_an_exchange_is_bounded_and_keeps_the_last_failure():
    many = [f"{number} {'x' * 3_000}" for number in range(300)]
    failures, commits = [Failure(m, m, m) for m in many], [Commit("abc", m) for m in many]
    long = "word " * 50_000
    text, meta = exchange_of(
        Turn(long, long, many, "b", many, many, many, failures, commits, False, long)
    )
    assert len(text) < 260_000
    assert len(meta["files"]) == 200
    assert stored(text, meta).failures[-1].command.startswith("299 ")


PIECES = [
    "a",
    "\n\n",
    "User: ",
    "Assistant: ",
    "Work in this turn:\n",
    "- Tests: failed",
    "Approved plan: ",
]
SAID = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@given(SAID, SAID, SAID, st.sampled_from([None, True]))
def test_no_words_can_pass_for_another_part(prompt, reply, plan, passed):
    text, meta = exchange_of(Turn(prompt, reply, plan=plan, tests_passed=passed))
    turn = stored(text, meta)
    assert [side.split() for side in (turn.prompt, turn.reply, turn.plan)] == [
        side.split() for side in (prompt, reply, plan)
    ]
    assert (turn.tests_passed, split_exchange(text)) == (passed, (turn.prompt, turn.reply))


def test_exchanges_of_the_first_release_are_turns_too():
    assert stored("User: Port?\n\nAssistant: 80.", {"captured": True}) == Turn("Port?", "80.")
    assert stored("80.", {"branch": "b"}, "assistant") == Turn(reply="80.", branch="b")
    assert stored("Port?", {"files": 3}, "user") == Turn("Port?")


def test_work_gets_twice_the_room_of_what_a_session_said():
    remarks = [f"Remark {number}. {'More words. ' * 40}" for number in range(12)]
    turn = Turn("Go on", "Done. " * 100, remarks, files=["a.py"], commits=[Commit("abc", "Do it")])
    cut = stored(*exchange_of(turn))
    assert len(exchange_of(turn)[0]) < 3 * len(turn.reply)
    assert (cut.files, cut.commits, cut.remarks[-1][:9]) == (turn.files, turn.commits, "Remark 11")
    spare = spare_after(Turn("Explain", "At length. " * 400), 0)
    assert len(stored(*exchange_of(turn, spare)).remarks) == 12


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sed -i 's/a/b/' a.py 'b c.py' && sed -n 1p d.py", ["a.py", "b c.py"]),
        ("sed -i '' -e 's/a/b/' -e '\n3d\n' a.py", ["a.py"]),
        ("perl -pi -e 's/a/b/' a.py", ["a.py"]),
        ("git mv a.py b.py; mv c.py lib", ["a.py", "b.py", "c.py", "lib/c.py"]),
        ("cp sample.env .env && cp -r lib old", [".env"]),
        ("rm -f a.py *.pyc $OLD; git rm b.py; rm -rf build", ["a.py", "b.py"]),
        ("cat > a.py <<'EOF'\nrm b.py\nEOF\necho '>' c.py 2>&1 >>d.py", ["a.py", "d.py"]),
        ("make >/dev/null 2>errors | tee run.log notes.md  # rm a.py", ["notes.md"]),
        ("(cd api && rm a.py); rm b.py; cd /tmp; rm c.py", ["api/a.py", "b.py", "/tmp/c.py"]),
        ('cd "$TRIAL" && rm a.py', []),
        pytest.param(f"sed -i 's/a/{'b ' * 15_000}/' a.py", [], id="too long to read"),
        ("git commit -m 'rm a.py > b.py'", []),
        ("[[ $a > b ]] && (( n > 5 )) && echo more", []),
    ],
)
def test_files_that_a_command_changes(command, files):
    assert work((command, "", False)).files == files
    assert work((command, "No such file", True)).files == []


def test_a_run_of_other_tests_is_no_fix_and_a_filtered_run_no_pass():
    failed = ("pytest tests/api", "1 failed", True)
    assert work(failed, ("pytest tests/api -k cart", "1 passed", False)).failures[0].fix == ""
    assert work(failed, ("pytest tests/web", "1 passed", False)).failures[0].fix == ""
    assert work(failed, ("pytest", "9 passed", False)).failures[0].fix == "pytest"
    filtered = work(failed, ("pytest tests/api | grep total", "total = 3", False))
    assert (filtered.tests_passed, filtered.failures[0].fix) == (False, "")
