"""Reviewing what agents and members have proposed to a company space."""

from collections.abc import Iterator
from typing import Any

import click

from hmsync.cli import options
from hmsync.cli.frame import command, group
from hmsync.cli.session import Session
from hmsync.cli.text import counted, dim, memory_line, one_line, plain, when
from hmsync.model.errors import HmsyncError, InvalidInput
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.model.team import Proposal

proposal = group("proposal", "Review what was proposed to a company space.")

_space = click.option("--space", help="Only this space's.")
_LINES_LISTED = 12
_TARGETS = {"replace": "replaces", "edit": "changes", "invalidate": "ends", "forget": "forgets"}


@command(proposal, "list")
@_space
@click.option(
    "--status",
    type=click.Choice(["pending", "accepted", "rejected", "withdrawn", "any"]),
    default="pending",
    show_default=True,
)
def list_proposals(session: Session, space: str | None, status: Any) -> None:
    """List proposals, with authors, sources and what they contradict."""
    found = session.store.proposals(space=space, status=status)
    lines = [line for each in found for line in (*_card(each, _LINES_LISTED), "")][:-1]
    session.emit(found, lines or "No proposals.")
    if any(each.may_accept for each in found) and not session.json:
        session.note(dim("\nDecide with `hmsync proposal review`, or `accept` and `reject`."))


@command(proposal)
@click.argument("id")
def show(session: Session, id: str) -> None:
    """Show a proposal whole."""
    found = session.store.proposal(id)
    session.emit(found, _card(found))


@command(proposal)
@click.argument("ids", nargs=-1, required=True)
@click.option("--text", help="Accept these words instead, or `-` for standard input.")
@click.option("--replaces", metavar="ID", help="Also retire this memory, which it contradicts.")
def accept(session: Session, ids: tuple[str, ...], text: str | None, replaces: str | None) -> None:
    """Accept proposals, which then reach everyone's agents."""
    if (text, replaces) != (None, None) and len(ids) > 1:
        raise InvalidInput("--text and --replaces are for one proposal.", "Accept each by itself.")
    words = None if text is None else options.text_or_input(text)
    memories = [
        session.store.accept_proposal(id, text=words, replaces=replaces)
        for id in _checked(session, ids)
    ]
    session.emit(memories if len(ids) > 1 else memories[0], map(memory_line, memories))


@command(proposal)
@click.argument("ids", nargs=-1, required=True)
@click.option("--purge", is_flag=True, help="Also erase their text, even if decided before.")
@options.yes
def reject(session: Session, ids: tuple[str, ...], purge: bool, yes: bool) -> None:
    """Turn proposals down, or take back your own. Their authors keep their personal copies."""
    whole_ids = _checked(session, ids, pending=not purge)
    if purge:
        session.confirm(f"Erase {counted(len(whole_ids), 'proposal')} for good?", yes=yes)
    done = [session.store.reject_proposal(id, purge=purge) for id in whole_ids]
    count = counted(len(done), "proposal")
    when_gone = "Another's is hidden now, and erased once its author syncs, or in seven days."
    line = f"Purged {count}. {when_gone}" if purge else f"Rejected {count}."
    session.emit(done if len(ids) > 1 else done[0], line)


@command(proposal)
@_space
def review(session: Session, space: str | None) -> None:
    """Go through the proposals that you may decide, one key for each."""
    if not session.can_ask:
        raise InvalidInput("This needs a terminal.", "Use `hmsync proposal accept` and `reject`.")
    waiting = [each for each in session.store.proposals(space=space) if each.may_accept]
    for number, listed in enumerate(waiting, start=1):
        each = session.store.proposal(listed.id)  # an earlier answer may bear on it
        if each.status != "pending":
            continue
        session.say("\n".join(_card(each)))
        rival = each.contradicts[0].short_id if each.contradicts else ""
        instead = f" [i]nstead of {rival}," if rival else ""
        session.note(
            f"{number}/{len(waiting)}: [a]ccept,{instead} [e]dit, [r]eject, [s]kip, [q]uit?"
        )
        while (key := click.getchar().lower()) not in tuple("aersqi" if rival else "aersq"):
            pass
        if key == "q":
            return
        try:
            session.say(_answer(session, each, key) + "\n")
        except HmsyncError as error:
            session.note(one_line(error))
    if not waiting:
        session.say("No proposals wait for you.")


@command(proposal)
@click.argument("id")
@click.option("--text", help="The new text, or `-` for standard input.")
@click.option("--kind", help="The new kind.")
@click.option("--tag", "tags", multiple=True, help="A tag. Repeat it for each that it should have.")
@click.option("--forget", "action", flag_value="forget", help="Propose to forget it.")
@click.option("--invalidate", "action", flag_value="invalidate", help="Propose to end it.")
def change(session: Session, id: str, action: Any, **fields: Any) -> None:
    """Propose a change to a memory that is locked or under review."""
    if fields["text"] is not None:
        fields["text"] = options.text_or_input(fields["text"])
    made = session.store.propose_change(id, action or "edit", **options.given(fields))
    session.emit(made, _card(made, _LINES_LISTED))


def _checked(session: Session, ids: tuple[str, ...], pending: bool = True) -> list[str]:
    """All are looked up first, so that one mistyped id changes nothing."""
    found = {each.id: each for each in map(session.store.proposal, ids)}
    for each in found.values() if pending and len(found) > 1 else ():
        if each.status != "pending":
            problem = f"Nothing was changed: {each.id[:SHORT_ID_CHARS]} is already {each.status}."
            raise InvalidInput(problem, "Leave it out.")
    return list(found)


def _answer(session: Session, each: Proposal, key: str) -> str:
    if key == "r":
        session.store.reject_proposal(each.id)
        return "Rejected."
    text = click.edit(each.text) if key == "e" else None
    if key == "s" or (key == "e" and text is None):
        return "Skipped."
    old = each.contradicts[0].id if key == "i" else None
    memory = session.store.accept_proposal(each.id, text=text and text.rstrip(), replaces=old)
    return f"Accepted: {memory_line(memory)}"


def _card(each: Proposal, lines_max: int | None = None) -> Iterator[str]:
    by = f"by {each.author}" + (f" ({each.source})" if each.source else "")
    decided = each.status + (f" by {each.decided_by}" if each.decided_by else "")
    notes = [f"{each.action} {each.kind or ''}", each.project, each.space, by, when(each.at)]
    origin = " · ".join(filter(None, [*notes, decided if each.status != "pending" else None]))
    yield f"{click.style(each.id[:SHORT_ID_CHARS], fg='cyan')}  {dim(one_line(origin))}"
    lines = plain(each.text or "(erased)").splitlines()
    yield from (f"  {line}" for line in lines[:lines_max])
    if lines_max and len(lines) > lines_max:
        yield dim(f"  … and {counted(len(lines) - lines_max, 'line')}: see `hmsync proposal show`")
    if each.quote == each.text != "":
        yield dim("  said in these words")
    elif each.quote:
        yield f"  {dim('said:')} “{one_line(each.quote)}”"
    details = [
        f"{name}: {', '.join(value) if name == 'tags' else value}"
        for name, value in each.details.items()
        if name != "importance" or each.action == "edit" or not lines_max
    ]
    if details:
        yield "  " + dim(one_line("; ".join(details)))
    if each.target:
        yield f"  {dim(_TARGETS.get(each.action, 'changes') + ':')} {memory_line(each.target)}"
    for memory in each.contradicts:
        yield f"  {click.style('contradicts:', fg='yellow')} {memory_line(memory)}"
    for memory in each.similar:
        yield f"  {dim('similar:')} {memory_line(memory)}"
