"""The everyday tools. A model reads their docstrings in every session, so these stay short."""

from typing import Annotated, Any, Literal

from pydantic import Field

from hmsync.agents.mcp import replies
from hmsync.agents.mcp.arguments import Budget, OptionalText
from hmsync.agents.mcp.outline import parse_outline
from hmsync.agents.mcp.workspace import SOURCE, Workspace
from hmsync.api.services.agent_writes import as_person, spaces_proposed_to
from hmsync.api.services.blocks import defuse
from hmsync.api.services.handoffs import Handoffs
from hmsync.api.services.places import access_key
from hmsync.api.services.project_links import ProjectLinks
from hmsync.api.services.transactions import LocalReads, transaction
from hmsync.model.checks import check_text
from hmsync.model.errors import InvalidInput, NotFound
from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.redaction import redact, without_private
from hmsync.model.team import PERSONAL_TAG

_CANDIDATES_SHOWN = 3


class DailyTools:
    READING = (
        "search",
        "show",
        "related",
        "list_projects",
        "list_spaces",
        "brief",
        "wake_summary",
        "stats",
    )
    WRITING = ("add", "append", "edit", "correct", "share", "hand_off", "sleep")
    REMOVING = ("forget",)

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def add(
        self,
        text: str,
        kind: str = "note",
        title: OptionalText = "",
        tags: list[str] | None = None,
        importance: float | None = None,
        project: str | None = None,
        parent: str | None = None,
        space: str | None = None,
        outline: bool = False,
    ) -> str:
        """Remember a text.

        kind: note, fact, decision, lesson, error, task, rule, preference, project, skill.
        importance: 0-1. project "" means every project. space: a company space, only if asked.
        outline: store Markdown headings and bullets as a tree.
        """
        store, safe = self._workspace.store, _storable(text)
        tags = _storable_tags(tags)
        fields: dict[str, Any] = {"kind": kind, "tags": tags, "importance": importance}
        fields |= {"project": self._workspace.project(project), "space": space, "source": SOURCE}
        if parent:
            above = store.get(parent)
            fields["space"] = space or above.space
            fields["project"] = above.project if project is None else fields["project"]
        title = redact(without_private(title))
        if space == PERSONAL and ProjectLinks(store).space_of(fields["project"]):
            fields["tags"] = [*(tags or ()), PERSONAL_TAG]
        if outline:
            return self._add_outline(safe, title, parent, fields) + _redaction_note(text)
        memory = store.add(safe, title=title or None, parent=parent or None, **fields)
        reply = self._receipt("Remembered", memory) + _redaction_note(text)
        if rivals := memory.candidates[:_CANDIDATES_SHOWN]:
            reply += f"\nIf one of these is now untrue, `correct` it:\n{replies.listing(rivals)}"
        return reply

    def search(
        self,
        query: str,
        project: str | None = None,
        kind: str | None = None,
        tags: list[str] | None = None,
        limit: int = 10,
        budget: Budget = 1_500,
        since: OptionalText = "",
        until: OptionalText = "",
        session: OptionalText = "",
        branch: OptionalText = "",
    ) -> str:
        """Find memories by meaning and keywords, best first."""
        given = {"kind": kind, "since": since, "until": until, "session": session, "branch": branch}
        filters: dict[str, Any] = {name: value for name, value in given.items() if value}
        within = self._workspace.filter(project)
        hits = self._workspace.store.search(
            query, limit=limit, rerank=True, project=within, tags=tags, **filters
        )
        memories = [hit.memory for hit in hits]
        return replies.listing(memories, budget, query=query) if hits else replies.no_match(within)

    def show(
        self,
        id: str,
        depth: Annotated[int, Field(ge=0, le=20)] = 0,
        offset: Annotated[int, Field(ge=0)] = 0,
        budget: Budget = 4_000,
    ) -> str:
        """Read a memory whole, with its children's titles. depth: levels to read whole too."""
        tree = self._workspace.store.tree(id, depth=depth + 1)
        return replies.reading(tree, depth, offset, budget)

    def append(self, id: str, text: str) -> str:
        """Add lines to the end of a memory."""
        check_text(text)
        store, safe = self._workspace.store, _storable(text)
        with transaction(store) as reads:
            memory = reads.get(id)
            if memory.conflict:
                raise InvalidInput("It has rival versions.", "`show` it, then `edit` its text.")
            reply = self._change("Appended to", memory, text=f"{memory.text}\n{safe}")
        return reply + _redaction_note(text)

    def edit(
        self,
        id: str,
        text: OptionalText = "",
        title: OptionalText = "",
        kind: str | None = None,
        tags: list[str] | None = None,
        importance: float | None = None,
        pinned: bool | None = None,
    ) -> str:
        """Reword or refile a memory. The tag "done" closes a task or error."""
        fields = {
            "text": _storable(text) or None,
            "title": redact(without_private(title)) or None,
            "kind": kind,
        }
        others = {"tags": _storable_tags(tags), "importance": importance, "pinned": pinned}
        given: dict[str, Any] = fields | others
        changes = {name: value for name, value in given.items() if value is not None}
        return self._change("Edited", self._get(id), **changes) + _redaction_note(text)

    def correct(self, id: str, text: OptionalText = "") -> str:
        """Replace a memory that is no longer true, or without text invalidate it."""
        store = self._workspace.store
        if not text:
            if (old := self._get(id)).space != PERSONAL:
                return self._propose(old, "invalidate")
            return replies.receipt("Invalidated", store.invalidate(id))
        with transaction(store) as reads:
            old = reads.get(id)
            kept = ("kind", "tags", "importance", "pinned", "project", "parent", "space")
            fields = {name: getattr(old, name) for name in kept}
            new = store.add(_storable(text), replaces=old.id, source=SOURCE, **fields)
            for child in reads.matching(parent=old.id) if old.space == PERSONAL else ():
                store.edit(child.id, parent=new.id)
        verb = f"Replaced {old.short_id} with" if old.space == PERSONAL else "Remembered"
        return self._receipt(verb, new) + _redaction_note(text)

    def forget(self, id: str) -> str:
        """Hide a memory. The user can restore it."""
        if (memory := self._get(id)).space != PERSONAL:
            return self._propose(memory, "forget")
        return replies.receipt("Forgot", self._workspace.store.forget(id))

    def share(self, id: str, space: str) -> str:
        """Propose a memory to a company space."""
        return self._receipt("Kept", self._workspace.store.share(id, space))

    def list_spaces(self) -> str:
        """List personal and company spaces."""
        store = self._workspace.store
        linked = ProjectLinks(store).space_of(self._workspace.project(None))
        note = ". This project's decisions, rules and lessons are proposed to it"
        return replies.block(
            f"- {defuse(each.name)}: {each.role or 'not connected'}{note * (each.name == linked)}"
            for each in store.spaces()
        )

    def related(self, id: str) -> str:
        """List memories connected to one."""
        found = self._workspace.store.related(id)
        return replies.listing(found) if found else "Nothing is related."

    def list_projects(self) -> str:
        """List projects, most recent first."""
        here = self._workspace.project(None)
        lines = [
            f"- {defuse(project.name)}{' (this one)' if project.name == here else ''}: "
            f"{project.memories:,} memories, last active {project.active_at.date()}"
            for project in self._workspace.store.projects()
        ]
        return replies.block(lines) if lines else "No project has memories yet."

    def brief(
        self, project: str | None = None, budget: Budget | None = None, overview: bool = False
    ) -> str:
        """Get a briefing: rules, decisions, open work, last handoff. overview: titles instead."""
        store, name = self._workspace.store, self._workspace.project(project)
        sized: dict[str, Any] = {"budget": budget} if budget else {}
        if overview:
            text = store.overview(name, **sized)
        else:
            text = store.brief(name, branch=self._workspace.branch(project), **sized)
        notice = (
            ProjectLinks(store).notice(self._workspace.folder) if not (project or budget) else ""
        )
        return "\n".join(filter(None, (notice, text or "Nothing is remembered yet.")))

    def hand_off(self, text: str, project: str | None = None) -> str:
        """Tell the next session on this branch what is done, next and blocked."""
        memory = Handoffs(self._workspace.store).hand_off(
            _storable(text),
            project=self._workspace.project(project),
            branch=self._workspace.branch(project),
            source=SOURCE,
        )
        stays = (
            " It stays in this job's home: `add` what the team should know." if access_key() else ""
        )
        return replies.receipt("Handed off as", memory) + _redaction_note(text) + stays

    def sleep(self, mode: Literal["light", "deep"] = "deep") -> str:
        """Consolidate: extract facts, merge duplicates, retire the outdated."""
        with as_person():  # It does what it would have done by itself.
            report = self._workspace.store.sleep(mode)
        counts = ", ".join(f"{count} {action}" for action, count in report.counts.items() if count)
        return " ".join([f"Examined {report.examined}: {counts or 'no change'}.", *report.notices])

    def wake_summary(self) -> str:
        """What sleep changed lately."""
        summary = self._workspace.store.wake_summary()
        changes = (f"- {c.memory[:8]} {c.action}: {defuse(c.title)}" for c in summary.changes)
        return replies.block([defuse(summary.text), *changes])

    def stats(self) -> str:
        """Count the memories."""
        return replies.figures(self._workspace.store.stats())

    def _get(self, id: str) -> Memory:
        """It syncs only for an unknown id, so that a change supersedes no edit that is unseen."""
        try:
            return LocalReads(self._workspace.store).get(id)
        except NotFound:
            return self._workspace.store.get(id)

    def _change(self, verb: str, memory: Memory, **fields: Any) -> str:
        if memory.space != PERSONAL:
            return self._propose(memory, "edit", **fields)
        return self._receipt(verb, self._workspace.store.edit(memory.id, **fields))

    def _propose(
        self, memory: Memory, action: Literal["edit", "invalidate", "forget"], **fields: Any
    ) -> str:
        self._workspace.store.propose_change(memory.id, action, source=SOURCE, **fields)
        return (
            f"Proposed to {action} {memory.short_id} in {defuse(memory.space)}."
            " It stays as it is until a person accepts that."
        )

    def _receipt(self, verb: str, memory: Memory) -> str:
        spaces = ", ".join(spaces_proposed_to(self._workspace.store, memory.id))
        waits = f" Proposed to {defuse(spaces)}, where a person will review it." if spaces else ""
        return replies.receipt(verb, memory) + waits

    def _add_outline(
        self, outline: str, title: str, parent: str | None, fields: dict[str, Any]
    ) -> str:
        added: list[Memory] = []
        with transaction(self._workspace.store):
            for node in parse_outline(f"{title}\n{outline}" if title else outline):
                above = parent or None if node.parent is None else added[node.parent].id
                added.append(self._workspace.store.add(node.text, parent=above, **fields))
        titles = replies.block(f"{m.short_id} {defuse(m.title)}" for m in added)
        return f"{self._receipt(f'Remembered {len(added)} items, from', added[0])}\n{titles}"


def _storable(text: str) -> str:
    public = without_private(text)
    if public != text and not public.strip():
        raise InvalidInput("All of the text is <private>, so nothing was stored.", "Leave it out.")
    return redact(public)


def _storable_tags(tags: list[str] | None) -> list[str] | None:
    return tags and [redact(tag) for tag in tags if without_private(tag) == tag]


def _redaction_note(text: str) -> str:
    public = without_private(text)
    note = "" if public == text else " Its <private> text was left out."
    return note + ("" if redact(public) == public else " A credential in it was redacted.")
