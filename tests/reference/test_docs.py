import re
from operator import attrgetter

import click
import msgspec
import pytest

from hmsync.cli.main import command_tree
from hmsync.model import limits as memory_limits
from hmsync.settings import Settings
from hmsync.transfer import limits as import_limits
from hmsync_protocol import limits as protocol_limits
from tests.reference.pages import PAGES, commands, store_calls
from tests.release.surface import surface
from tests.support.manual import blocks
from tests.support.paths import CHECKOUT

DOCS = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
SOURCES = [
    path for path in (CHECKOUT / "client").rglob("*") if path.suffix in (".py", ".md", ".js")
]


def read(path):
    return path.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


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


def test_the_settings_have_the_defaults_that_are_documented():
    table = read(CHECKOUT / "docs/settings.md").partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", table, re.M)
    assert rows
    for names, defaults in rows:
        actual = [attrgetter(name.strip("`"))(Settings()) for name in names.split(", ")]
        assert ", ".join(as_documented(value) for value in actual if value) == defaults.strip()


def as_documented(value):
    if isinstance(value, str):
        return f"`{value}`"
    return str(value).lower() if isinstance(value, bool) else f"{value:,g}"


@pytest.mark.parametrize(
    ("page", "limits", "unstated"),
    [
        ("concepts.md", memory_limits, {"EDIT_BYTES_MAX"}),
        ("transfer.md", import_limits, set()),
        ("protocol.md", protocol_limits, set()),
    ],
)
def test_a_pages_limits_include_each_one_in_the_code(page, limits, unstated):
    section = read(CHECKOUT / "docs" / page).partition("# Limits\n")[2].partition("\n#")[0]
    units = {"": 1, " KiB": 2**10, " MiB": 2**20, " GiB": 2**30, " days": 86_400}
    amounts = re.findall(r"(\d[\d,]*)( [KMG]iB| days)?", section)
    stated = {int(number.replace(",", "")) * units[unit] for number, unit in amounts}
    maxima = {name: value for name, value in vars(limits).items() if name.endswith("_MAX")}
    assert {name for name, value in maxima.items() if value not in stated} == unstated


def test_the_mcp_tools_are_those_that_are_documented():
    table = read(CHECKOUT / "docs/agents.md").partition("| Purpose | Tools |")[2].split("\n\n")[0]
    documented = {f"tool {name}" for name in re.findall(r"`(\w+)`", table)}
    assert documented == {line for line in surface() if re.fullmatch(r"tool \w+", line)}


def test_every_source_file_that_a_page_names_exists():
    roots = (CHECKOUT, CHECKOUT / "client/hmsync")
    named = re.findall(r"`(\w+/[\w/]*(?:\.py|/))`", "".join(read(page) for page in DOCS))
    made_later = ("plugins/hmsync/", "tests/release/VERSION/", "onnx/")
    missing = {path for path in named if not any((root / path).exists() for root in roots)}
    assert missing - set(made_later) == set()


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
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", read(page)):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {name}#{anchor}"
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


@pytest.mark.parametrize("page", ["README.md", "docs/concepts.md"])
def test_python_examples_run(page, real_model):
    examples = blocks(page, "python")
    assert examples
    names = {}
    for example in examples:
        exec(example, names)
