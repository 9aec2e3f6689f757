from tests.support.folders import couple, folder  # noqa: F401
