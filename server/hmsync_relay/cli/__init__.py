"""The operator's commands."""

import click

from hmsync_relay.cli import serve


@click.group(commands=[serve.serve], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hmsync")
def command() -> None:
    """Run and look after an hmsync relay."""
