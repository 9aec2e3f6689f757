"""Coding sessions, stored as hooks would store them."""

from hmsync.model.exchanges import HANDOFF_TAG, Turn, exchange_of
from hmsync.model.memory import title_of

SHOP = "github.com/acme/shop"


def work(store, session, prompt, reply="Done.", *, project=SHOP, at=None, **actions):
    text, meta = exchange_of(Turn(prompt, reply, **{"branch": "main", **actions}))
    where = {"project": project, "session": session, "source": "claude-code", "at": at}
    return store.add(text, kind="exchange", title=title_of(prompt), meta=meta, **where)


def hand_over(store, exchange, title, text):
    return store.add(
        text,
        kind="milestone",
        title=title,
        tags=[HANDOFF_TAG],
        derived_from=[exchange.id],
        **{name: getattr(exchange, name) for name in ("project", "session", "at", "meta")},
    )
