"""A small, invented memory with something for every part of the page."""

from datetime import UTC, datetime, timedelta

# Days ago, kind, project, text.
_NOTES = [
    (410, "note", None, "Tried the standing desk in the small meeting room"),
    (200, "rule", None, "Never deploy on Fridays or the day before a public holiday"),
    (150, "preference", None, "Prefers short commit subjects, with the reason in the body"),
    (120, "convention", "shop", "Money is stored as integer cents, never as a float"),
    (
        96,
        "infrastructure",
        "platform",
        "Nightly Postgres backups go to S3 and are kept for 35 days",
    ),
    (71, "decision", "mobile", "The app uses SQLite for its offline cart and syncs on reconnect"),
    (
        64,
        "fact",
        "shop",
        "Stripe retries a failed webhook for three days, so handlers must be idempotent",
    ),
    (52, "person", None, "Priya looks after PgBouncer and the Postgres replicas"),
    (
        40,
        "lesson",
        "mobile",
        "Push tokens change after a restore from backup; register on every launch",
    ),
    (
        33,
        "infrastructure",
        "platform",
        "PgBouncer runs in transaction mode with a pool of 40 per service",
    ),
    (
        26,
        "skill",
        "platform",
        "Rotate a TLS certificate: issue it, stage it, reload nginx, check the chain",
    ),
    (
        21,
        "error",
        "shop",
        "Checkout returned 504 during the spring sale: every Postgres connection was in use",
    ),
    (12, "task", "shop", "Add an alert in Grafana for connections waiting on PgBouncer"),
    (9, "fact", "mobile", "Release builds are signed in CI; nobody keeps the keystore on a laptop"),
    (6, "milestone", "shop", "The new checkout is live for every customer"),
    (4, "note", "platform", "The Redis cache hit rate fell to 71% after the catalogue import"),
    (2, "note", "shop", "Long review today. We decided to keep invoices as PDF files in S3."),
    (1, "note", None, "Long review today. I prefer dark terminals and a light editor."),
]

DOUBTFUL = ("Crash reports go to Sentry", "Crash reports go to Crashlytics")
LESSON = (
    "Checkout timed out because reserveStock held a Postgres connection while it waited for"
    " Stripe. Release the connection before any network call."
)


def fill(store):
    now = datetime.now(UTC)

    def add(days_ago, kind, project, text, **more):
        at = now - timedelta(days=days_ago, hours=days_ago * 7 % 11)
        return store.add(text, kind=kind, project=project, at=at, pinned=kind == "rule", **more)

    for note in _NOTES:
        add(*note)
    guess = add(21, "lesson", "shop", "Checkout is slow because the orders table lacks an index")
    tags = ["incident", "performance"]
    add(
        19,
        "lesson",
        "shop",
        LESSON,
        replaces=guess.id,
        tags=tags,
        importance=0.7,
        source="claude-code",
    )
    guide = add(90, "navigator", "shop", "How an order moves through the system")
    payment = add(89, "fact", "shop", "Payment is captured when the parcel ships", parent=guide.id)
    add(88, "fact", "shop", "Refunds above 500 euros need a second approval", parent=payment.id)
    add(87, "fact", "shop", "Stock is reserved for fifteen minutes", parent=guide.id)
    for days_ago in (15, 14):
        add(days_ago, "fact", "platform", "Staging is rebuilt every night at 02:00 UTC")
    add(30, "fact", "platform", "The metrics endpoint listens on port 9100")
    add(3, "fact", "platform", "The metrics endpoint now listens on port 9200")
    add(28, "fact", "mobile", DOUBTFUL[0])
    add(5, "fact", "mobile", DOUBTFUL[1])
    store.sleep()


def quarrel(first, second):
    """Two connected devices change the same line. Returns the memory's id."""
    id = first.add("The standup is at 9:30 on weekdays", kind="fact").id
    first.sync()
    second.sync()
    # Inside a transaction, neither edit can leave its device before the other is made.
    with first._device.core.db.write(), second._device.core.db.write():
        first.edit(id, text="The standup is at 10:00 on weekdays")
        second.edit(id, text="The standup is at 9:15 on weekdays")
    for device in (first, second, first):
        device.sync()
    return id
