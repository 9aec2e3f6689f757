"""The pages of docs/ that are generated from the code."""

import importlib
import inspect
import re
from typing import get_args, get_type_hints

import click
import msgspec

from hmsync import HmsyncError, Store
from hmsync.cli.main import command_tree
from hmsync.cli.menu import OLD_SPELLINGS, SECTIONS

PUBLIC_MODULES = ("hmsync", "hmsync.transfer", "hmsync.web", "hmsync.langchain")
_NOTICE = "<!-- Generated from the code by `make reference`. -->"
_QUALIFIER = re.compile(r"\b(?:[a-z_]+\.)+(?=[A-Za-z_])")


def commands(group, path):
    """Every command under `group` that runs something, by its full name."""
    for name, command in sorted(group.commands.items()):
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield f"{path} {name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")


def store_calls():
    """The public members of `Store`, by the class that declares them."""
    for group in Store.__mro__[:-1]:
        if members := {name: m for name, m in vars(group).items() if not name.startswith("_")}:
            yield group, members


def structs(shape, seen=()):
    """Every struct that a value of this type can hold."""
    for inner in get_args(shape):
        yield from structs(inner, seen)
    if isinstance(shape, type) and issubclass(shape, msgspec.Struct) and shape not in seen:
        yield shape
        for inner in get_type_hints(shape).values():
            yield from structs(inner, (*seen, shape))


def signature(function):
    declared = inspect.signature(function)
    parameters = [p for p in declared.parameters.values() if p.name != "self"]
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    returned = _QUALIFIER.sub("", inspect.formatannotation(declared.return_annotation)).strip("'")
    return f"{inspect.Signature(bare)} -> {returned}"


def commands_page():
    lines = [
        "# Commands",
        _NOTICE,
        "Every command takes `--json`, and then prints one JSON value and asks nothing. Only"
        " `hook`, `mcp`, and `export` to standard output keep their own formats. A failure prints"
        " its cause and the next step on standard error, and exits 1, or 2 for wrong usage."
        " `hmsync --home DIR COMMAND` acts on another device folder.",
    ]
    every = dict(commands(command_tree(), "hmsync"))
    for section in SECTIONS:
        lines.append(f"## {section.title}")
        for top in (*section.everyday, *section.others):
            for name in (name for name in every if name.split()[1] == top):
                lines += [f"### {name}", f"```text\n{_help(name, every[name])}\n```"]
    rows = [f"| `{old}` | `{new}` |" for old, new in OLD_SPELLINGS.items()]
    lines += [
        "## Older spellings",
        "These keep working, with the same flags.",
        "| Older | Same as |\n|---|---|\n" + "\n".join(rows),
    ]
    return "\n\n".join(lines) + "\n"


def _help(name, command):
    context = click.Context(command, info_name=name, terminal_width=96, help_option_names=[])
    help = command.get_help(context).partition("\nCommands:")[0]
    return re.sub(r"\n  (-h, )?--(json|help) .*", "", help).removesuffix("Options:").strip()


def python_page():
    lines = [
        "# Python reference",
        _NOTICE,
        f"`Store(home=None, clock=None)`: {inspect.getdoc(Store)}",
        "[Concepts](concepts.md) describes the fields of `Memory`, and the filters. What is on this"
        " page, in [Import, export and backup](transfer.md) and in [Applications](applications.md)"
        " keeps working in later versions. Other modules are internal.",
    ]
    for group, members in store_calls():
        topic = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", group.__name__.removesuffix("Calls"))
        lines.append(f"## {topic.capitalize()}")
        for name, member in members.items():
            call = name + ("" if isinstance(member, property) else signature(member))
            lines.append(f"**`{call}`**\\\n{inspect.getdoc(member)}")
    lines += [
        "## Results",
        "`--json` and the HTTP API use the same fields. Later versions may add more.",
        "| Result | Fields |\n|---|---|\n" + "\n".join(_result_rows()),
        "## Errors",
        "Each is an `HmsyncError`, with a `problem` and a `next_step`. Where it is known which"
        " argument is at fault, `field` names it, and `item` is its position in `add_many`.",
        "| Error | Import from | Meaning |\n|---|---|---|\n" + "\n".join(_error_rows()),
    ]
    return "\n\n".join(line for line in lines if line) + "\n"


def _error_rows():
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for name in module.__all__:
            error = getattr(module, name)
            if inspect.isclass(error) and HmsyncError in error.__mro__[1:]:
                yield f"| `{name}` | `{module.__name__}` | {' '.join(error.__doc__.split())} |"


def _result_rows():
    returned = [
        call.__annotations__.get("return")
        for _, calls in store_calls()
        for call in calls.values()
        if inspect.isfunction(call)
    ]
    for shape in sorted({s for each in returned for s in structs(each)}, key=lambda s: s.__name__):
        fields = ", ".join(f"`{name}`" for name in shape.__struct_fields__)
        yield f"| `{shape.__name__}` | {fields} |"


PAGES = {"commands.md": commands_page, "python.md": python_page}
