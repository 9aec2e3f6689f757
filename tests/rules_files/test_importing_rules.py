import shutil
from unittest.mock import patch

import pytest

from hmsync.transfer import import_path
from hmsync.transfer.errors import ImportFailed
from tests.support.agents import checkout
from tests.support.sync import settle, texts

FILE = """\
# CLAUDE.md

This file provides guidance to Claude Code when working in this repository.
@AGENTS.md

## Overview
Shop is a Django application.

- Money must be stored in cents.

## Git
<!-- Ask Ada before
changing this. -->
- Squash before merging,
  and keep the ticket's number.
  - Except for releases.
- Sign commits.

Never do these:

- force-push
- rebase main

### Releases
1. Tag.
2. Push.

Build with:
```sh
# not a heading
- not a bullet
```

## Never commit secrets
"""


@pytest.fixture
def store(open_store):
    return open_store()


def bring(store, path, text, **options):
    path.write_bytes(text.encode())
    report = import_path(store, path, **options)
    assert not report.failed, report.problems
    return report.added, report.updated, report.retired


@pytest.mark.parametrize("saved", [FILE, "\ufeff" + FILE.replace("\n", "\r\n")])
def test_each_rule_is_a_memory_that_makes_sense_alone(store, shop, saved):
    bring(store, shop / "CLAUDE.md", saved)
    assert texts(store, kind="note") == ["Overview: Shop is a Django application."]
    assert texts(store, kind="rule") == [
        "Git / Releases:\n1. Tag.\n2. Push.",
        "Git / Releases: Build with:\n```sh\n# not a heading\n- not a bullet\n```",
        "Git: Never do these:\n\n- force-push\n- rebase main",
        "Git: Sign commits.",
        "Git: Squash before merging,\nand keep the ticket's number.\n- Except for releases.",
        "Never commit secrets",
        "Overview: Money must be stored in cents.",
    ]


def test_a_rule_keeps_the_heading_and_the_lead_that_limit_it(store, shop):
    bullets = [f"- Name each {thing} after what it holds{', always' * 20}." for thing in "abc"]
    lines = [
        "# Server",
        "## Style",
        "In Go files:",
        "",
        *bullets,
        "# Page",
        "## Style",
        "Use tabs.",
    ]
    bring(store, shop / "AGENTS.md", "\n".join(lines))
    for_go = [f"Server / Style: In Go files:\n{bullet}" for bullet in bullets]
    assert texts(store) == ["Page / Style: Use tabs.", *for_go]
    bring(store, shop / "go.mdc", "---\nglobs: *.go\nalwaysApply: false\n---\nWrap errors.\n")
    assert "For *.go: Wrap errors." in texts(store)


@pytest.mark.parametrize("name", ["AGENTS.md", ".cursorrules", "CLAUDE.local.md"])
def test_what_leaves_the_file_is_retired_and_what_returns_is_back(store, tmp_path, name):
    path, first = tmp_path / name, "- Use npm.\n- Deploy from main on Mondays.\n- Lint.\n"
    assert bring(store, path, first) == (3, 0, 0)
    second = "- Deploy from release on Mondays.\n- Lint.\n"
    assert bring(store, path, second, dry_run=True) == (1, 0, 2)
    assert bring(store, path, second) == (1, 0, 2)
    assert texts(store) == ["Deploy from release on Mondays.", "Lint."]
    [new] = store.list(containing="release")
    assert len(store.history(new.id)) == 2
    assert bring(store, path, first) == (0, 2, 1)
    assert texts(store) == ["Deploy from main on Mondays.", "Lint.", "Use npm."]
    assert bring(store, path, "") == (0, 0, 3)
    assert texts(store) == []


@pytest.mark.parametrize("name", ["CLAUDE.md", "CLAUDE.local.md", ".cursor/rules/git.mdc"])
@pytest.mark.parametrize("by_name", [True, False])
def test_a_deleted_files_rules_are_retired(store, shop, name, by_name):
    (file := shop / name).parent.mkdir(parents=True, exist_ok=True)
    bring(store, shop / "AGENTS.md", "- Sign commits.")
    bring(store, file, "- Squash first.")
    file.unlink()
    path = file if by_name else shop
    assert import_path(store, shop / "AGENTS.md").retired == 0
    assert import_path(store, path, dry_run=True).retired == import_path(store, path).retired == 1
    assert texts(store) == ["Sign commits."]
    with pytest.raises(ImportFailed, match="no file"):
        import_path(store, file)
    assert bring(store, file, "- Squash first.") == (0, 1, 0)


def test_a_file_that_cannot_be_looked_at_keeps_its_rules(store, shop):
    bring(store, shop / "AGENTS.md", "- Sign commits.")
    bring(store, file := shop / "CLAUDE.md", "- Squash first.")
    file.unlink()
    file.symlink_to(file)  # Permissions would not stop root.
    assert import_path(store, shop).retired == 0
    assert texts(store) == ["Sign commits.", "Squash first."]


def test_any_clone_tells_of_a_deleted_file_but_a_deleted_clone_does_not(store, tmp_path):
    first, second = (checkout(tmp_path / "code" / name) for name in ("first", "second"))
    bring(store, first / "CLAUDE.md", "- Squash first.")
    shutil.rmtree(first)
    assert import_path(store, tmp_path / "code").retired == 0
    assert import_path(store, second).retired == 1


def test_an_import_undoes_nothing_that_a_person_did(store, shop):
    path = shop / "CLAUDE.md"
    bring(store, path, "- Use npm.\n- Lint.\n")
    npm, lint = (store.list(containing=word)[0] for word in ("npm", "lint"))
    store.forget(lint.id)
    bring(store, path, "- Lint.\n")
    store.restore(npm.id)
    assert bring(store, path, "- Lint.\n") == (0, 0, 0)
    assert texts(store) == ["Use npm."]


def test_another_clone_on_another_device_retires_a_rule_of_that_file_only(pair, shop, tmp_path):
    a, b = pair
    bring(a, shop / "CLAUDE.md", "- Use npm.\n- Lint.\n")
    bring(a, shop / "CLAUDE.local.md", "- Use my sandbox.\n")
    (shop / "api").mkdir()
    bring(a, shop / "api/CLAUDE.md", "- Version each route.\n")
    other = checkout(tmp_path / "other", "git@example.com:acme/other.git")
    bring(a, other / "CLAUDE.md", "- Use yarn.\n")
    settle(a, b)
    clone = shutil.copytree(shop, tmp_path / "clone")
    assert bring(b, clone / "CLAUDE.md", "- Lint.\n") == (0, 0, 1)
    assert bring(b, clone / "CLAUDE.local.md", "") == (0, 0, 0)
    assert texts(b) == ["In api: Version each route.", "Lint.", "Use my sandbox.", "Use yarn."]


def test_rules_take_the_place_of_the_notes_that_the_file_once_gave(store, shop):
    path, text = shop / "CLAUDE.md", "# Packages\nUse npm.\n# Git\nSquash.\n# Old\nUse CVS.\n"
    with patch("hmsync.transfer.formats.is_rules_file", return_value=False):
        bring(store, path, text)
    store.forget(store.list(containing="CVS")[0].id)
    assert bring(store, path, text.replace("npm", "pnpm")) == (2, 0, 2)
    assert texts(store) == ["Git: Squash.", "Packages: Use pnpm."]
