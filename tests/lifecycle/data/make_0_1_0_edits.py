"""Run with hmsync 0.1.0 installed. It prints the edits that its checkpoint makes of a session."""

import json
import tempfile

from hmsync import Store
from hmsync.agents.checkpoints import run_checkpoint

TURNS = [
    ("I like Option B", "Going with B."),
    ("yes, let's go with A", "The fix is straightforward."),
    ("I like option 3, 2.", "Done."),
    ("I prefer the green one today", "Done."),
    ("Never deploy on Fridays.", "Understood."),
    ("The staging API listens on port 8443.", "Noted."),
    ("the build is failing", "I will look."),
    ("the linter is failing", "I fixed it."),
]

with tempfile.TemporaryDirectory() as home, Store(home) as store:
    for prompt, reply in TURNS:
        text = f"User: {prompt}\n\nAssistant: {reply}"
        store.add(text, kind="exchange", project="shop", session="s1")
    run_checkpoint(store, "s1")
    with store._device.core.db.read() as connection:
        edits = connection.execute("SELECT body FROM edits ORDER BY sequence")
        print(json.dumps([body.hex() for (body,) in edits], indent=0))
