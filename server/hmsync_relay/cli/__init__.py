"""The operator's commands."""

import click

from hmsync_relay.cli import serve, spaces, tokens, upkeep


@click.group(
    commands=[
        serve.serve,
        tokens.token,
        spaces.space,
        spaces.quota,
        upkeep.notice,
        upkeep.backup,
        upkeep.restore,
        upkeep.compact,
        upkeep.migrate,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="hmsync")
def command() -> None:
    """Run and look after an hmsync relay."""
