"""Journeys use the product as a person does: by its commands, through a real relay."""

import pytest

from tests.support.commands import hmsync
from tests.support.sync import relay, start_relay  # noqa: F401


class Device:
    """Runs commands on one home."""

    def __init__(self, home):
        self.home = home

    def run(self, *arguments, **options):
        return hmsync(*arguments, home=self.home, **options)

    def __call__(self, *arguments):
        return self.run(*arguments, "--json").json

    def texts(self):
        return sorted(memory["text"] for memory in self("list", "--all"))

    def connect(self, server):
        return self("connect", "--relay", server.url, "--token", server.token)["recovery_key"]

    def join(self, inviter, *invite_flags):
        return self("connect", "--code", inviter("invite", *invite_flags)["code"])


@pytest.fixture
def device(scratch_user):
    return lambda name: Device(scratch_user / name)


@pytest.fixture
def laptop(device):
    return device("laptop")


@pytest.fixture
def desktop(device):
    return device("desktop")


@pytest.fixture
def recovery_key(laptop, desktop, relay):  # noqa: F811
    """Connects the laptop and the desktop."""
    words = laptop.connect(relay)
    desktop.join(laptop)
    return words
