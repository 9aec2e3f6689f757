import json
import sys
import textwrap

import pytest

from hmsync import Store
from hmsync.model.exchanges import Turn, exchange_of

# It records how it was run, then does what the test's script says, or else answers as its host.
_PROGRAM = """
import json, os, pathlib, sys
here, name = pathlib.Path(__file__).parent, pathlib.Path(__file__).name
if sys.argv[1:3] == ["debug", "models"]:
    sys.exit(print(json.dumps({"models": [{"slug": "m", "tool_mode": "code_mode_only"}]})))
files = {str(p): p.read_text() for p in pathlib.Path("..").resolve().rglob("*") if p.is_file()}
call = dict(arguments=sys.argv[1:], variables=dict(os.environ), prompt=sys.stdin.read())
call |= dict(folder=os.getcwd(), listing=os.listdir(), files=files)
with open(here / "calls", "a") as calls:
    print(json.dumps(call), file=calls)
exec((here / "script").read_text())
text = (here / "answer").read_text()
print(json.dumps({
    "claude": {"type": "result", "is_error": False, "result": text},
    "codex": {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
    "gemini": {"response": text},
}[name]))
"""


class FakeHosts:
    """`claude`, `codex` and `gemini`, alone in a folder that is the whole PATH."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("claude", "codex", "gemini"):
            (folder / name).write_text(f"#!{sys.executable} -SI{_PROGRAM}")
            (folder / name).chmod(0o755)
        (folder / "calls").touch()
        self.first("")
        self.answer()

    def first(self, script):
        (self.folder / "script").write_text(textwrap.dedent(script))

    def answer(self, *statements, title="Refund rounding", handoff="Rounding is fixed.", raw=None):
        answer = {"title": title, "handoff": handoff, "statements": statements}
        (self.folder / "answer").write_text(json.dumps(answer) if raw is None else raw)

    @property
    def calls(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    if sys.platform == "win32":
        pytest.skip("The fake programs are scripts")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return FakeHosts(tmp_path / "bin")


@pytest.fixture
def with_model(hosts, scratch_user, open_store, clock):
    """Opens the default home with a fake `claude` as its model."""

    def with_model(more="", provider="claude") -> Store:
        (scratch_user / "hmsync").mkdir(exist_ok=True)
        settings = f'[sleep]\nautomatic = false\n[llm]\nprovider = "{provider}"\n{more}'
        (scratch_user / "hmsync" / "settings.toml").write_text(settings)
        return open_store(clock=clock)

    return with_model


@pytest.fixture
def say(clock):
    def say(store, prompt, reply="Done, and the tests pass.", session="s1", **work):
        clock.advance(seconds=1)
        text, meta = exchange_of(Turn(prompt, reply, **work))
        return store.add(
            text, kind="exchange", session=session, project="shop", source="claude", meta=meta
        )

    return say
