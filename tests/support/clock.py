from datetime import UTC, datetime, timedelta


class FakeClock:
    """Stands still until it is moved, but for a microsecond a reading, which keeps order."""

    def __init__(self, start=datetime(2026, 3, 2, 9, tzinfo=UTC)):
        self.now = start

    def __call__(self):
        self.now += timedelta(microseconds=1)
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)
