"""Where each command stands in `hmsync --help`, and the spellings that it no longer shows."""

from typing import NamedTuple


class Section(NamedTuple):
    title: str
    everyday: tuple[str, ...]  # each gets a line of its own
    others: tuple[str, ...]  # only named, at the end


SECTIONS = (
    Section(
        "Memories",
        ("add", "search", "list", "show", "edit", "forget"),
        ("memory", "sleep", "skill", "working", "epoch", "policy"),
    ),
    Section(
        "Coding agents",
        ("install", "uninstall", "brief", "why", "shown"),
        ("session", "project", "llm", "mcp", "hook", "serve"),
    ),
    Section(
        "Devices and teams",
        ("connect", "invite", "pair", "sync"),
        ("device", "relay", "space", "member", "proposal", "access-key"),
    ),
    Section(
        "This device",
        ("status", "doctor", "ui", "import", "export", "backup"),
        ("home", "daemon", "completion", "demo"),
    ),
)

# Commands that 0.1.0 had at the top, with today's spelling. Both work for good.
OLD_SPELLINGS = {
    "announce": "space announce",
    "announcements": "space announcements",
    "checkpoint": "session checkpoint",
    "conflicts": "memory conflicts",
    "context": "session context",
    "doubts": "sleep doubts",
    "held": "device held",
    "history": "memory history",
    "index": "memory index",
    "insights": "memory insights",
    "invalidate": "memory invalidate",
    "move-key": "home move-key",
    "purge": "memory purge",
    "recovery-key": "home recovery-key",
    "related": "memory related",
    "restore": "memory restore",
    "restore-backup": "home restore-backup",
    "retention": "memory retention",
    "review": "memory review",
    "settings": "home settings",
    "settle": "sleep resolve",
    "share": "memory share",
    "stats": "memory stats",
    "supersede": "memory supersede",
    "tree": "memory tree",
    "undo": "sleep undo",
    "unlock": "home unlock",
    "wake": "sleep report",
}
