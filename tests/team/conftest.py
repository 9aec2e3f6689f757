from tests.support.sync import device, relay, start_relay, team  # noqa: F401
