from tests.support.sync import device, pair, relay, start_relay, team  # noqa: F401
