"""Everything that a program can depend on, one name to a line."""

import asyncio
import importlib
import inspect
import re
from pathlib import Path

import click

from hmsync.agents.hosts.catalog import all_hosts
from hmsync.agents.hosts.machine import Machine
from hmsync.agents.mcp.server import build_server
from hmsync.agents.mcp.workspace import Workspace
from hmsync.cli.main import command_tree
from hmsync.model.drafts import Changes
from hmsync.model.filters import Filters
from hmsync.settings import Settings
from hmsync.web.routes import ROUTES
from hmsync_relay import cli as relay_cli
from hmsync_relay.web.metrics import Metrics
from hmsync_relay.web.middleware import Middleware
from hmsync_relay.web.options import Options
from tests.reference.pages import PUBLIC_MODULES, commands, structs
from tests.support.paths import CHECKOUT
from tests.support.relay import InProcessRelay


def surface():
    return {
        *_python(),
        *_commands(),
        *_routes(),
        *asyncio.run(_relay_routes()),
        *_tools(),
        *_variables(),
    }


def _python():
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for name in module.__all__:
            yield from _member(f"python {module.__name__}.{name}", getattr(module, name))
    filters = set(Filters.__struct_fields__) - {"scope", "with_projectless", "with_removed"}
    yield from (f"filter {name}" for name in filters)
    yield from (f"editable {name}" for name in Changes.__struct_fields__)
    yield from _fields(Settings)


def _member(path, member):
    yield path
    if inspect.isfunction(member):
        for place, parameter in enumerate(inspect.signature(member).parameters.values()):
            position = f" at {place}" * (parameter.kind is parameter.POSITIONAL_OR_KEYWORD)
            if parameter.name != "self":
                yield f"{path}({parameter.name}{position})"
        yield from _fields(member.__annotations__.get("return"))
    elif inspect.isclass(member):
        for owner in (base for base in member.__mro__ if base.__module__.startswith("hmsync")):
            for name, inner in vars(owner).items():
                if name == "__init__" or not name.startswith("_"):
                    yield from _member(f"{path}.{name}", inner)


def _fields(shape):
    return {f"field {s.__name__}.{name}" for s in structs(shape) for name in s.__struct_fields__}


def _commands():
    """Hidden spellings too."""
    for group, program in ((command_tree(), "hmsync"), (relay_cli.command, "hmsync-relay")):
        for name, command in [(program, group), *commands(group, program)]:
            yield f"command {name}"
            for parameter in command.params:
                if isinstance(parameter, click.Option):
                    flags = [*parameter.opts, *parameter.secondary_opts]
                    yield from (f"command {name} {flag}" for flag in flags)
                if parameter.envvar:
                    yield f"variable {parameter.envvar}"
    yield from (f"host {host.name}" for host in all_hosts(Machine.here(Path())))


def _variables():
    for folder in ("client", "server"):
        for path in (CHECKOUT / folder).rglob("*.py"):
            names = re.findall(r'"(HMSYNC_[A-Z_]*[A-Z])"', path.read_text("utf-8"))
            yield from (f"variable {name}" for name in names)


def _routes():
    for route in ROUTES:
        yield f"route {route.method} {route.path}"
        yield from (
            f"route {route.method} {route.path} {f}" for f in route.request.__struct_fields__
        )


async def _relay_routes():
    served = Middleware(InProcessRelay().relay, Options(), Metrics())._routes
    return [f"relay route {path}" for path in served]


def _tools():
    for tool in asyncio.run(build_server(Workspace(Path(), None), curate=True).list_tools()):
        yield f"tool {tool.name}"
        yield from (f"tool {tool.name}({name})" for name in tool.input_schema["properties"])
