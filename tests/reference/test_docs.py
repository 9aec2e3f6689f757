import re
import shlex

import click
import msgspec
import pytest

from hmsync.cli.main import command_tree
from hmsync.settings import Settings
from tests.reference.pages import PAGES, commands, store_calls
from tests.support.paths import CHECKOUT

DOCS = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
SOURCES = [
    path for path in (CHECKOUT / "client").rglob("*") if path.suffix in (".py", ".md", ".js")
]


def read(path):
    return path.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(CHECKOUT / page), re.M | re.S)


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert read(CHECKOUT / "docs" / name) == PAGES[name](), "run `make reference`"


def test_every_setting_and_variable_is_documented():
    page = read(CHECKOUT / "docs" / "settings.md")
    names = {name for path in SOURCES for name in re.findall(r"\bHMSYNC_[A-Z_]+", read(path))}
    for name, value in msgspec.to_builtins(Settings()).items():
        names |= {f"{name}.{key}" for key in value} if isinstance(value, dict) else {name}
    missing = {name for name in names if f"`{name}`" not in page}
    assert {name for name in missing if not name.startswith("HMSYNC_RELAY_")} == set()


def test_every_call_and_command_explains_itself():
    assert [
        name for _, calls in store_calls() for name, call in calls.items() if not call.__doc__
    ] == []
    assert [
        name
        for name, c in commands(command_tree(), "hmsync")
        if c.get_short_help_str(70).endswith("...")
    ] == []


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in DOCS:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", read(page)):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert [page.name for page in DOCS[1:] if f"docs/{page.name}" not in read(DOCS[0])] == []


def test_every_command_that_a_page_or_message_names_exists():
    unknown = []
    for path in [*DOCS, *SOURCES]:
        for line in re.findall(r"(?:`|^ *)hmsync ([a-z][^`\n|#]*)", read(path), re.M):
            command, words = command_tree(), line.split()
            while isinstance(command, click.Group) and re.match(
                r"[a-z][a-z-]*( |$)", " ".join(words)
            ):
                command = command.commands.get(words.pop(0))
                if command and command.hidden and path.name != "changes.md":
                    unknown.append((path.name, f"{line} (an older spelling)"))
            flags = {
                flag for p in getattr(command, "params", ()) for flag in p.opts + p.secondary_opts
            }
            used = set(re.findall(r"(?<!\S)--[a-z-]+", " ".join(words).partition("-- ")[0]))
            is_prose = command is None and f"`hmsync {line}" not in read(path)
            if not is_prose and (command is None or used - flags - {"--help"}):
                unknown.append((path.name, line))
    assert unknown == []


@pytest.mark.parametrize("page", ["README.md", "docs/quick-start.md", "docs/concepts.md"])
def test_python_examples_run(page, real_model):
    examples = blocks(page, "python")
    assert examples
    names = {}
    for example in examples:
        exec(example, names)


def test_the_quick_starts_first_commands_run(real_model, cli):
    [example] = [block for block in blocks("docs/quick-start.md", "sh") if "hmsync add" in block]
    outcomes = [cli(*shlex.split(line, comments=True)[1:]) for line in example.splitlines()]
    assert {outcome.code for outcome in outcomes} == {0}
    assert "Postgres" in outcomes[-2].out.splitlines()[0]
