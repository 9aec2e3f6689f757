from tests.transfer.conftest import bring  # noqa: F401
