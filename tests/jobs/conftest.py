import itertools
import os
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from tests.support.sync import device, pair, relay, start_relay, team  # noqa: F401


@pytest.fixture
def lead(device, relay):  # noqa: F811
    """The admin of "acme", which has one rule."""
    lead = device("lead")
    lead.connect(relay.url, token=relay.token, name="ada")
    lead.create_space("acme")
    lead.add("My salary review is in May")
    lead.add("Deploy only from the release branch", kind="rule", space="acme")
    return lead


@pytest.fixture
def key(lead):
    return lead.create_access_key(space="acme", role="writer", name="ci").key


@pytest.fixture
def job(scratch_user):
    """Inside it, the environment is a job's: a key, and an empty home unless one is named."""
    numbers = itertools.count()

    @contextmanager
    def job(key, home=None):
        home = home or scratch_user / f"job{next(numbers)}"
        with patch.dict(os.environ, HMSYNC_ACCESS_KEY=key, HMSYNC_HOME=str(home)):
            yield home

    return job
