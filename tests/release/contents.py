"""What a store holds, in a form that a later version can be compared with."""

import msgspec

# The old relay's address is in the pinned files, so a relay that serves them must have it too.
RELAY_PORT = 28750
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
