"""Rules files, such as CLAUDE.md. Each list item and paragraph becomes a memory of its own.

A briefing can then show a rule whole, and an edit of the file retires only what it changed.
"""

import re
from collections.abc import Iterator
from itertools import takewhile, zip_longest
from pathlib import Path, PurePath
from textwrap import dedent

from msgspec.structs import replace

from hmsync.api.services.places import locate
from hmsync.model import rules_files
from hmsync.transfer.readers import notes
from hmsync.transfer.readers.fields import find_name
from hmsync.transfer.readers.front_matter import Line
from hmsync.transfer.records import Item, Reading, Record, RulesEnd, Skipped, key_of
from hmsync.transfer.sources import Source

_WHOLE_CHARS_MAX = 400  # about what a briefing shows of one rule
_BULLET = re.compile(r" ?[-*+]\s+")
_NUMBER = re.compile(r" ?\d+[.)]\s")
_LEADS_IN = re.compile(r":[*_]*$")
# A line that is a divider, another file's import, or the opening that `/init` writes.
_NO_RULE = re.compile(r"[-*_=\s]*|@\S+|(?i:this file provides guidance to ).*")
_FILE_TITLE = re.compile(r"(?i)\S+\.mdc?|(?:repository |project |agent )?(?:guidelines|rules)")
_DESCRIBES = re.compile(
    r"(?i)\b(?:overview|about|architecture|structure|layout|stack|background|introduction"
    r"|components|glossary|key files|features)\b"
)
_BINDS = re.compile(r"(?i)\b(?:always|never|must|should|do not|don['’]t|avoid|prefer)\b")


def read(source: Source, reading: Reading) -> Iterator[Item]:
    note = notes.Note(source, reading)
    shared, lines = note.shared, list(note.lines)
    yield from note.warnings
    as_notes = list(notes.records_of(iter(lines), shared, source))
    shared.project = reading.project or shared.project
    name = _name_in_repository(source, reading)
    if name:
        shared.meta = shared.meta | {rules_files.RULES_FILE: name}
    records = list(_records(lines, shared, name or PurePath(source.name).name, as_notes))
    yield from records
    if not records:
        yield Skipped("rules file with no rules of its own")
    yield from note.left_out
    if source.path:
        keys = [record.key for record in records]
        yield RulesEnd(str(source.path.absolute()), name, shared.project, keys, as_notes)


def _name_in_repository(source: Source, reading: Reading) -> str | None:
    """For a committed file: a name that is the same in every clone."""
    path = source.path and Path(source.path.parent.resolve(), source.path.name)
    if not path or rules_files.is_uncommitted(path) or not reading.repository_of(path.parent):
        return None
    return path.relative_to(locate(path.parent).root).as_posix()


def _records(
    lines: list[Line], shared: Record, name: str, as_notes: list[Record]
) -> Iterator[Record]:
    note_at = {note.line: note for note in as_notes}
    reach = _reach(shared, name)
    for line, headings, unit, is_rule in _statements(lines):
        section = " / ".join(filter(None, (reach, headings)))
        gap = "\n" if _starts_a_line(unit) else " "
        text = f"{section}:{gap}{unit}" if section else unit
        key = key_of("rules", shared.project, name, " ".join(text.split()))
        record = replace(shared, key=key, text=text, line=line, is_from_rules=True)
        if note := note_at.get(line):
            record.former_keys = [note.key, note.nameless_key or note.key]
        if section:
            record.meta = record.meta | {rules_files.SECTION: section}
        if record.kind == "note" and is_rule:
            record.kind = "rule"
        yield record


def _reach(shared: Record, name: str) -> str:
    """The files that the rules are for, unless that is all of the repository."""
    patterns = shared.meta.get(find_name(shared.meta, "paths", "globs", "applyto") or "")
    listed = ", ".join(map(str, patterns)) if isinstance(patterns, list) else patterns
    is_for_all = listed in ("**", "**/*") or str(shared.meta.get("alwaysApply")).lower() == "true"
    if listed and isinstance(listed, str) and not is_for_all:
        return f"For {' '.join(listed.split())}"
    folders = list(takewhile(lambda part: not part.startswith("."), PurePath(name).parent.parts))
    return f"In {'/'.join(folders)}" if folders else ""


def _statements(lines: list[Line]) -> Iterator[tuple[int, str, str, bool]]:
    """Each with its section's line and name, and whether it is a rule or only describes."""
    outline: list[notes.Block] = []
    blocks = list(notes.blocks(_uncommented(lines), whole_preamble=True))
    has_title = sum(block.level == 1 for block in blocks) == 1
    for block, following in zip_longest(blocks, blocks[1:]):
        if block.heading:
            outline = [*(above for above in outline if above.level < block.level), block]
        section, units = _section(outline, has_title), list(_units(block.body))
        for unit in units:
            yield (
                block.line,
                section,
                unit,
                bool(_BINDS.search(unit) or not _DESCRIBES.search(section)),
            )
        # A heading with nothing under it may be the rule itself.
        is_bare = block.heading and not units and not (following and following.level > block.level)
        if is_bare and not _FILE_TITLE.fullmatch(block.heading):
            is_rule = bool(_BINDS.search(block.heading)) or len(block.heading.split()) > 2
            yield block.line, _section(outline[:-1], has_title), block.heading, is_rule


def _section(outline: list[notes.Block], has_title: bool) -> str:
    """The headings above a rule, less the file's own title."""
    headings = [block.heading.rstrip(":") for block in outline]
    if not headings or outline[0].level > 1 or _BINDS.search(headings[0]):
        return " / ".join(headings)
    is_title = (has_title and headings[1:]) or _FILE_TITLE.fullmatch(headings[0])
    return " / ".join(headings[1:] if is_title else headings)


def _starts_a_line(unit: str) -> bool:
    return unit.startswith(("```", "~~~", "|")) or bool(_NUMBER.match(unit))


def _uncommented(lines: list[Line]) -> Iterator[Line]:
    """Without comments, and without the block, whose rules are in the team's space already."""
    fence, closing = None, ""
    for number, line in lines:
        if not (fence or closing) and line.lstrip().startswith("<!--"):
            closing = rules_files.BLOCK_END if line.strip() == rules_files.BLOCK_START else "-->"
        if closing:
            _, found, line = line.partition(closing)
            closing = "" if found else closing
        fence = notes.fence_after(line, fence)
        yield number, line


def _units(body: list[str]) -> Iterator[str]:
    """Paragraphs and bullets. Code, steps and a list stay with the line that leads in to them."""
    units: list[list[str]] = []
    fence, after_blank, takes_list = None, True, False
    for line in body:
        is_item, is_inside = bool(_BULLET.match(line)), fence is not None
        fence = notes.fence_after(line, fence)
        last = next((each for each in reversed(units[-1]) if each), "") if units else ""
        if not line or is_inside or (units and (fence or line.startswith(("  ", "\t")))):
            joins = True
        elif is_item or _NUMBER.match(line):
            leads_in = bool(_LEADS_IN.search(last)) and not _BULLET.match(units[-1][0])
            joins = takes_list or leads_in
            takes_list = joins or not is_item
        else:
            joins = not after_blank or bool(_LEADS_IN.search(last))
            takes_list &= joins
        if joins and units:
            units[-1].append(line)
        elif line:
            units.append([line])
        after_blank = not line
    texts = (text for unit in units for text in _apart(_unit_text(unit)))
    return (text for text in texts if not all(map(_NO_RULE.fullmatch, text.split("\n"))))


def _apart(text: str) -> list[str]:
    """A long list after a short lead gives a rule for each bullet, with the lead before it."""
    lead, *items = re.split(r"\n+(?=[-*+] )", text)
    is_long_list = len(lead) < _WHOLE_CHARS_MAX / 2 and len(text) > _WHOLE_CHARS_MAX
    if items and is_long_list and _LEADS_IN.search(lead) and "```" not in text:
        return [f"{lead}\n{item}" for item in items]
    return [text]


def _unit_text(lines: list[str]) -> str:
    bullet = _BULLET.match(lines[0])
    first = " " * bullet.end() + lines[0][bullet.end() :] if bullet else lines[0]
    return dedent("\n".join([first, *lines[1:]])).strip()
