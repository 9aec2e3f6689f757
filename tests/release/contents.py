"""What a store holds, in a form that a later version can be compared with."""

import json

import msgspec

# A relay's address is in the pinned files, so one that serves them must have it too. Each release
# takes the next port, since their tests may run at once.
FIRST_RELAY_PORT = 28750
LAYERS = (2, 3, 4, 5, 6)


def contents(store):
    views = [
        store,
        *(store.for_user(user.name, namespace=user.namespace) for user in store.users()),
    ]
    return {
        memory.id: {
            **msgspec.json.decode(msgspec.json.encode(memory)),
            "history": [version.text for version in view.history(memory.id)],
        }
        for view in views
        for memory in view.list(status="any", layer=LAYERS)
    }


def reports(store):
    """What is worked out from synced data other than memories' fields, a line for each fact."""
    policy = store.review_policy("acme")
    rows = [
        *(
            ("session", s.id, s.branch, s.files, s.handoff.id)
            for s in store.sessions()
            if s.handoff
        ),
        *(("why", memory.id) for memory in store.why("refunds.py")),
        *(("proposal", p.id, p.status, p.text, p.author) for p in store.proposals(status="any")),
        *(("log", e.author, e.action, e.subject, e.signed_in) for e in store.space_log("acme")),
        *(("access key", key.name, key.role) for key in store.access_keys()),
        ("review", policy.review, policy.locked),
    ]
    return sorted(map(json.dumps, rows))
