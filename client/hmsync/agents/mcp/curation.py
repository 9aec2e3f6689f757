"""The maintenance tools, which `--curate` adds. Each changes all of its memories or none."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from hmsync import transfer
from hmsync.agents.mcp import replies
from hmsync.agents.mcp.workspace import Workspace
from hmsync.api.services.blocks import defuse
from hmsync.api.services.transactions import LocalReads, transaction
from hmsync.model.errors import InvalidInput
from hmsync.model.exchanges import CLOSED_TAGS
from hmsync.model.memory import Memory

Ids = Annotated[list[str], Field(min_length=1, max_length=1_000)]
_STALE_AFTER = "30d"
_EXAMPLES_MAX = 10


class CurationTools:
    READING = ("health",)
    WRITING = ("bulk_edit", "retag", "move", "import_file", "export_file", "backup")
    REMOVING = ("purge",)

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def bulk_edit(
        self,
        ids: Ids,
        kind: str | None = None,
        importance: float | None = None,
        pinned: bool | None = None,
        add_tags: list[str] | None = None,
        remove_tags: list[str] | None = None,
    ) -> str:
        """Make the same change to many memories."""
        store = self._workspace.store
        given: dict[str, Any] = {"kind": kind, "importance": importance, "pinned": pinned}
        fields = {name: value for name, value in given.items() if value is not None}
        with transaction(store) as reads:
            for id in ids:
                tags = _retagged(reads.get(id), add_tags or [], remove_tags or [])
                store.edit(id, **(fields | {"tags": tags} if add_tags or remove_tags else fields))
        return f"Edited {len(ids):,}."

    def retag(self, old: str, new: str | None = None) -> str:
        """Rename a tag everywhere, or without `new` remove it."""
        store = self._workspace.store
        with transaction(store) as reads:
            tagged = reads.matching(tags=[old])
            for memory in tagged:
                store.edit(memory.id, tags=_retagged(memory, [new] if new else [], [old]))
        return f"Retagged {len(tagged):,}."

    def move(
        self,
        ids: Ids | None = None,
        from_project: str | None = None,
        project: str | None = None,
        parent: str | None = None,
    ) -> str:
        """Move memories, or all of from_project, to a project or under a parent ("" for none)."""
        if bool(ids) == bool(from_project) or (project is None and parent is None):
            raise InvalidInput("Nothing was moved.", "Give ids or from_project, and where to.")
        store = self._workspace.store
        with transaction(store) as reads:
            chosen = [reads.get(id) for id in ids] if ids else reads.matching(project=from_project)
            if parent is not None:
                for memory in chosen:
                    store.edit(memory.id, parent=parent or None)
            if project is not None:
                name = self._workspace.project(project)
                for memory in _with_descendants(reads, chosen) if ids else chosen:
                    store.edit(memory.id, project=name)
        return f"Moved {len(chosen):,}."

    def health(self) -> str:
        """Check the database and sync, and list what needs tidying."""
        store = self._workspace.store
        lines = [
            defuse(f"{check.name}: {check.result}. {check.detail} {check.next_step}")
            for check in store.doctor()
        ]
        unfinished = store.list(kind=("task", "error"), until=_STALE_AFTER)
        stale = [memory for memory in unfinished if set(CLOSED_TAGS).isdisjoint(memory.tags)]
        for heading, memories in (("In conflict", store.list(conflict=True)), ("Long open", stale)):
            lines += [
                f"{heading}: {len(memories):,}",
                *map(replies.title_line, memories[:_EXAMPLES_MAX]),
            ]
        for doubt in store.doubts(limit=_EXAMPLES_MAX):
            lines.append(f"{doubt.new[:8]} may replace {doubt.old[:8]}: {defuse(doubt.reason)}")
        described = {memory.project for memory in store.list(kind="project")}
        bare = [project.name for project in store.projects() if project.name not in described]
        lines += [f"No description of project {defuse(name)}" for name in bare[:_EXAMPLES_MAX]]
        return replies.block(lines)

    def purge(self, ids: Ids, confirm: bool = False) -> str:
        """Erase memories from every device, for good. Without confirm, only shows what would go."""
        report = self._workspace.store.purge(ids, dry_run=not confirm)
        counts = f"{len(report.ids):,}, and {report.derived:,} derived from them"
        if confirm:
            return f"Purged {counts}."
        titles = replies.block(map(replies.title_line, report.preview))
        return f"This would erase {counts}. Confirm only if the user agrees.\n{titles}"

    def import_file(self, path: str, dry_run: bool = False) -> str:
        """Import notes, transcripts or exports from a file or folder."""
        report = transfer.import_path(
            self._workspace.store, Path(path).expanduser(), dry_run=dry_run
        )
        if report.failed or not report.files:
            problem = f"Not everything could be read.\n{replies.figures(report)}\n"
            raise InvalidInput(problem, "Repair what is named, and import it again.")
        return replies.figures(report)

    def export_file(self, path: str, project: str | None = None) -> str:
        """Export all memories, or a project's, to a new, unencrypted .jsonl or .md file."""
        name = self._workspace.project(project) if project else None
        report = transfer.export(self._workspace.store, _new_file(path), project=name)
        note = f" Left out {report.left_out:,} exchanges and handoffs, as it is in a repository."
        return f"Exported {report.memories:,} to {report.path}." + note * bool(report.left_out)

    def backup(self, path: str) -> str:
        """Write an encrypted backup to a new file."""
        report = transfer.backup(self._workspace.store, _new_file(path))
        return f"Backed up {report.memories:,} to {report.path}."


def _with_descendants(reads: LocalReads, memories: list[Memory]) -> Iterator[Memory]:
    waiting = list(memories)
    while waiting:
        yield (memory := waiting.pop())
        waiting += reads.matching(parent=memory.id)


def _new_file(name: str) -> Path:
    path = Path(name).expanduser()
    if path.exists():
        raise InvalidInput(f"{path} exists, and a tool replaces no file.", "Give a new name.")
    return path


def _retagged(memory: Memory, added: list[str], removed: list[str]) -> list[str]:
    return [*(tag for tag in memory.tags if tag not in removed), *added]
