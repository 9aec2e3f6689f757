"""The files in deploy/, as far as they can be run without a container engine."""

import ast
import os
import re
import shutil
import ssl
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest
import trustme
from ruamel.yaml import YAML

from hmsync_protocol import limits
from hmsync_relay.cli import command
from tests.support.postgres import free_port
from tests.support.protocol import codes, heard, watching
from tests.support.relay import ProcessRelay, eventually

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
SECRETS = {"HMSYNC_RELAY_TOKEN", "HMSYNC_RELAY_METRICS_TOKEN"}


def imported_by(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_the_image_installs_what_the_relay_imports_and_no_more():
    required = {*re.findall(r"(?m)^\w.*", (DEPLOY / "requirements.txt").read_text())}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert required <= {*project["dependencies"], *project["optional-dependencies"]["postgres"]}
    modules = {
        re.match(r"[\w-]+", line)[0]
        .removesuffix("-sqlite3mc")
        .replace("-", "_")
        .replace("pynacl", "nacl")
        for line in required
    }
    imported = {*imported_by(ROOT / "server"), *imported_by(ROOT / "shared")}
    assert imported - sys.stdlib_module_names == modules | {"hmsync_relay", "hmsync_protocol"}


def test_deployments_set_only_variables_that_the_relay_reads():
    read = {option.envvar for option in command.commands["serve"].params} | SECRETS
    for path in DEPLOY.iterdir():
        assert {*re.findall(r"HMSYNC_\w+", path.read_text())} <= read, path.name


@pytest.mark.parametrize("name", ["compose.yaml", "compose.postgres.yaml"])
def test_compose_exposes_only_the_proxy_and_points_it_at_every_node(name):
    services = YAML(typ="safe").load(DEPLOY / name)["services"]
    nodes = [f"{name}:8750" for name, service in services.items() if "build" in service]
    assert services["caddy"]["environment"]["UPSTREAMS"].split() == nodes
    assert [name for name, service in services.items() if "ports" in service] == ["caddy"]


def test_the_guide_covers_every_command_and_flag():
    def words(commands):
        for name, each in commands.items():
            if isinstance(each, click.Group):
                yield from (f"{name} {inner}" for inner in each.commands)
                yield from words(each.commands)
            yield from (name, *(flag for p in each.params for flag in p.opts if flag[0] == "-"))

    guide = (ROOT / "docs/self-hosting.md").read_text(encoding="utf-8")
    assert [word for word in (*words(command.commands), *SECRETS) if word not in guide] == []


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def behind_nginx(start, stack, tmp_path, authority):
    """Runs the example's own configuration and flags, moved to loopback, before some nodes."""
    if not NGINX:
        pytest.skip("nginx is not installed; on Debian, run .ci/postgres")
    address, pem = f"127.0.0.1:{free_port()}", tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    site = (DEPLOY / "nginx.conf").read_text().replace("https://example.com", f"https://{address}")
    site = re.sub(r"/etc/letsencrypt/\S+pem", str(pem), site).replace(" 443 ", f" {address} ")
    flags = re.search("--public-url.*", site)[0].split()

    def behind_nginx(names, **options):
        nodes = [start(name, ProcessRelay, flags=flags, **options) for name in names]
        servers = "".join(f"server 127.0.0.1:{node.port};" for node in nodes)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; error_log stderr; events {}\n"
            f"http {{ access_log off; {''.join(f'{kind}_temp_path {kind};' for kind in kinds)}\n"
            f"{site.replace('server 127.0.0.1:8750;', servers)} }}"
        )
        nginx = subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        stack.callback(stack.enter_context(nginx).terminate)
        eventually((tmp_path / "pid").exists)
        return flags[1], nodes

    return behind_nginx


async def test_nginx_serves_the_relay_over_tls_under_a_prefix(behind_nginx, authority, found, team):
    trusting = ssl.create_default_context()
    authority.configure_trust(trusting)
    founder = found(behind_nginx("a")[0], tls=trusting)
    largest = team.entry(os.urandom(limits.ITEM_BYTES_MAX - 1000))
    async with watching(founder, team, ssl=trusting) as socket:
        assert await heard(socket) == (1, 0)
        assert codes(founder.push(team, largest)) == []
        assert await heard(socket) == (1, 1)
    assert founder.pull(team)[0][0].item == largest.item
    assert [founder.send(path, method="GET").status for path in ("/healthz", "/metrics")] == [
        200,
        404,
    ]


def test_devices_carry_on_when_a_node_dies_and_the_database_crashes(
    cluster, behind_nginx, authority, scratch_user, open_store, tmp_path
):
    def device(name):
        (scratch_user / name).mkdir()
        (scratch_user / name / "settings.toml").write_text(f"[sync]\nca_file = '{tmp_path / 'ca'}'")
        return open_store(name)

    def arrives(memory):
        eventually(lambda: memory.id in [each.id for each in b.list()], seconds=60)

    authority.cert_pem.write_to_path(tmp_path / "ca")
    url, nodes = behind_nginx("ab", database_url=cluster.new_database())
    a, b = device("a"), device("b")
    a.connect(url, token=nodes[0].token)
    b.join(a.invite().code)
    nodes[0].kill()
    arrives(a.add("written after a node died"))
    cluster.crash()
    try:
        memory = a.add("written while the database was down")
        assert not a.sync().ok
    finally:
        cluster.start()
    arrives(memory)
    a.close()
    b.close()
