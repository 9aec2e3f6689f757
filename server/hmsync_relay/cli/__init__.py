"""The operator's commands, which work on the database directly. Read `frame.py` first."""

import click

from hmsync_relay.cli import maintenance, serve, spaces, tokens


@click.group(
    commands=[
        serve.serve,
        tokens.token,
        spaces.space,
        spaces.quota,
        maintenance.notice,
        maintenance.backup,
        maintenance.restore,
        maintenance.compact,
        maintenance.migrate,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="hmsync")
def command() -> None:
    """Run and look after an hmsync relay."""
