from contextlib import ExitStack, closing

import pytest

from tests.support import postgres
from tests.support.protocol import Client, Team
from tests.support.relay import TOKEN, ThreadRelay


@pytest.fixture(scope="session")
def cluster():
    if not postgres.programs():
        pytest.skip(postgres.MISSING)
    pytest.importorskip("asyncpg", reason="PostgreSQL needs the extra hmsync[postgres]")
    with postgres.Cluster() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Runs a test on each back end."""
    return request.getfixturevalue("cluster").new_database() if request.param != "sqlite" else None


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(tmp_path, stack):
    """Starts a relay, which is stopped after the test."""

    def start(name="relay", kind=ThreadRelay, **options):
        return stack.enter_context(kind(tmp_path / name, **options))

    return start


@pytest.fixture
def dial(stack):
    def dial(url, key, **options):
        client = Client(url, key, **options)
        stack.enter_context(closing(client.connection))
        return client

    return dial


@pytest.fixture
def relay(start, database_url):
    return start(database_url=database_url)


@pytest.fixture
def team():
    return Team()


@pytest.fixture
def found(dial, team):
    """Creates the team's space on a relay, and returns its founder's client."""

    def found(url, **options):
        client = dial(url, team.founder, **options).login()
        assert not client.publish(team, TOKEN).refusal
        return client

    return found


@pytest.fixture
def founder(relay, found):
    return found(relay.url)
