from datetime import UTC, datetime

import pytest

from hmsync.model.limits import TEXT_BYTES_MAX
from tests.support.transfer import texts, the, write


def outline(store):
    titles = {memory.id: memory.title for memory in store.list()}
    return {memory.title: titles.get(memory.parent) for memory in store.list()}


def test_headings_become_a_tree(bring, store):
    bring("Preamble\n\n# Shop\n### Deep\nx\n## C# ##\ny\n\nSecond\n======\n\nUnder\n---\nz\n")
    assert outline(store) == {
        "Preamble": None,
        "Shop": None,
        "Deep": "Shop",
        "C#": "Shop",
        "Second": None,
        "Under": "Second",
    }
    assert the(store, "C#").text == "C#\n\ny"


def test_code_stays_whole_and_holds_no_headings(bring, store):
    code = "````sh\n# a comment\n```\n\n\n\t# another\n````"
    bring(f"# Build\n{code}\n#hashtag\n")
    assert texts(store) == [f"Build\n\n{code}\n#hashtag"]


def test_front_matter_applies_to_every_section(bring, store):
    bring("---\ntags: [ops, '#db']\ndate: 14 March 2026\nkind: rule\nowner: Ada\n---\n# A\n# B\n")
    for memory in store.list():
        assert (sorted(memory.tags), memory.kind) == (["db", "ops"], "rule")
        assert (memory.at, memory.meta) == (datetime(2026, 3, 14, tzinfo=UTC), {"owner": "Ada"})
    assert store.count() == 2


def test_text_between_rules_is_not_front_matter(bring, store):
    bring("---\n\nJust words.\n\n---\n\n[A link](x) and more.\n")
    assert texts(store) == ["Just words.", "[A link](x) and more."]


def test_text_that_opens_with_a_bracket_is_not_json(bring, store):
    assert bring("[![badge](b.svg)](x)\n\n# Title\n").files == {"markdown": 1}
    assert bring("[1] A footnote.\n").files == {"text": 1}


def test_notes_in_a_repository_belong_to_its_project(bring, store, tmp_path):
    write(tmp_path / "repo/.git/config", '[remote "origin"]\nurl = https://github.com/acme/shop')
    bring("# Inside\n", "repo/docs/CLAUDE.md")
    bring("# Outside\n", "CLAUDE.md")
    assert the(store, "Inside").project == "github.com/acme/shop"
    assert the(store, "Outside").project is None


def test_a_revised_section_replaces_its_old_wording_and_keeps_its_children(bring, store):
    note = "# Database\nWe use {} for orders.\n## Backups\nNightly.\n"
    for database in ("MySQL", "Postgres", "MySQL", "Postgres"):
        bring(note.format(database))
        assert texts(store) == ["Backups\n\nNightly.", f"Database\n\nWe use {database} for orders."]
        assert outline(store) == {"Database": None, "Backups": "Database"}
    assert the(store, "MySQL").superseded_by == the(store, "Postgres").id


def test_a_reused_or_repeated_heading_replaces_nothing(bring, store):
    bring("# Today\nBuy more milk.\n# Today\nBuy more tea.\n")
    bring("# Today\nCall the dentist.\n")
    assert store.count() == 3


def test_a_line_longer_than_a_memory_continues_in_children(bring, store):
    words = TEXT_BYTES_MAX // 16
    assert bring("word " * words).problems == []
    [root] = store.list(parent="")
    assert {memory.parent for memory in store.list()} == {None, root.id}
    assert sum(memory.text.count("word") for memory in store.list()) == words


def test_a_note_is_known_by_its_name(bring, store):
    notes = {
        "Ingrid Vale.md": "Allergic to peanuts.\n",
        "Tomas Reed.md": "Allergic to peanuts.\n# Travel\nBy train.\n",
        "Kestrel.md": "---\nport: 8443\n---\n",
        "b.md": "---\ntitle: Falcon rollout\n---\nPostponed.\n",
        "release-plan.md": "# Release plan\n## Dates\nMay.\n",
        "README.md": "Run make.\n",
    }
    for name, content in [*notes.items()] * 2:
        bring(content, name)
    assert sorted(memory.title for memory in store.list()) == [
        *("Dates", "Falcon rollout", "Ingrid Vale", "Kestrel", "Release plan", "Run make."),
        *("Tomas Reed", "Tomas Reed: Travel"),
    ]
    assert the(store, "Kestrel").meta == {"port": "8443", "note": "Kestrel"}
    assert store.search("Ingrid")[0].memory.text == "Allergic to peanuts."


def test_a_note_that_was_stored_without_its_name_gains_it(bring, store):
    note = "# Food\nNo peanuts.\n## Drink\nTea.\n"
    bring(note)
    for name in ("Ingrid.md", "Tomas.md", "Ingrid.md"):
        bring(note, name)
    assert outline(store) == {
        "Ingrid: Food": None,
        "Ingrid: Drink": "Ingrid: Food",
        "Tomas: Food": None,
        "Tomas: Drink": "Tomas: Food",
    }
    assert store.count() == 4


@pytest.mark.parametrize(
    "front",
    [
        *(
            f"---\ntags: [ops]\n{line}\n---"
            for line in (
                *("time: 45 minutes", "importance: high", "importance: 5", "project: [[Shop]]"),
                *("created: <% tp.now() %>", "date: {{date}}", "date: 01/02/2026", "meta: none"),
                *("speaker: [Ann, Bo]", "about: Falcon: the rollout", "globs: *.ts", "by: @ada"),
                *("aliases:\n\t- Falcon", "up: [[A]], [[B]]", "date: 0001-01-01", "pinned: maybe"),
                "\n".join(f"key{number}: x" for number in range(300)),
            )
        ),
        "---\ntags:\n  - ops\n...",
        '+++\ntags = ["ops"]\ndate = 2026-03-14\n+++',
    ],
    ids=lambda front: front[16:36],
)
def test_front_matter_never_costs_the_note_or_becomes_its_text(bring, store, front):
    assert bring(f"{front}\nThe body.\n").problems == []
    assert [(memory.text, memory.tags) for memory in store.list()] == [("The body.", ["ops"])]


@pytest.mark.parametrize("inside", ["", "\n", "title: null\nproject: ~\ndate: null\n"])
def test_empty_properties_set_nothing(bring, store, inside):
    assert bring(f"---\n{inside}---\nThe body.\n", "Kestrel.md").warnings == []
    assert [(m.title, m.text, m.project) for m in store.list()] == [("Kestrel", "The body.", None)]


def test_private_text_is_left_out_across_sections(bring, store):
    bring("Rota <private>Marlowe\n\n# Marlowe\nleaves</private>\n\nEnd <Private>\n\nMarlowe\n")
    assert texts(store) == ["End", "Rota"]
