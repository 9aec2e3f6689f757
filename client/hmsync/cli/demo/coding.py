"""A short, invented coding session, in the form in which Claude Code saves one."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

PROJECT, BRANCH, FILE = "shop", "refunds", "src/refunds.py"
PROMPT = "Partial refunds come out a cent short on some orders. We always keep money in cents."
_REPLY = (
    "`refunds.py` now splits the total in whole cents, and gives the remainder to the last item. "
    "Next, the credit note PDF still needs the same change."
)
_COMMIT = "Split refunds in whole cents"

_Message = tuple[str, Any]


def save_transcript(folder: Path) -> Path:
    """Makes the session's repository and its transcript in `folder`."""
    repository = folder / PROJECT
    (repository / ".git").mkdir(parents=True)
    started = datetime.now(UTC) - timedelta(hours=1)
    lines = [
        {
            "type": role,
            "uuid": f"line-{number}",
            "sessionId": "monday",
            "cwd": str(repository),
            "gitBranch": BRANCH,
            "timestamp": (started + timedelta(seconds=number)).isoformat(),
            "message": {"role": role, "content": content},
        }
        for number, (role, content) in enumerate(_messages(repository))
    ]
    path = folder / "monday.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")
    return path


def _messages(repository: Path) -> Iterator[_Message]:
    yield "user", PROMPT
    yield from _tool("edit", "Edit", {"file_path": str(repository / FILE)}, "")
    yield from _tool("test", "Bash", {"command": "pytest"}, "42 passed")
    commit = {"command": f'git commit -am "{_COMMIT}"'}
    yield from _tool("commit", "Bash", commit, f"[{BRANCH} 41249ec] {_COMMIT}")
    yield "assistant", [{"type": "text", "text": _REPLY}]


def _tool(id: str, name: str, arguments: dict[str, str], output: str) -> Iterator[_Message]:
    yield "assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}]
    yield "user", [{"type": "tool_result", "tool_use_id": id, "content": output}]
