"""A hook with no background process to ask: it opens the store itself, without the model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from hmsync.agents.background import client
from hmsync.agents.hooks.events import parse_event


def answer_here(
    home: str, request: dict[str, Any], deliver: Callable[[bytes], None], *, start: bool
) -> None:
    """With `start`, the background process then takes over the checkpoint and the push."""
    event = parse_event(request["host"], request["payload"], request["folders"])
    if event is None:
        return
    from hmsync.agents.hooks.handler import answer
    from hmsync.api.inside import Inside
    from hmsync.store import Store

    with Store(Path(home)) as store:
        Inside(store).keywords_only()
        deliver(answer(store, event, request["folder"], request["project"]))
        if start:
            client.wake(home)
        if start or not event.moment.may_leave_work:
            Inside(store).device.sync.skip_final_push()
        else:
            from hmsync.agents.checkpoints import run_due_checkpoints

            run_due_checkpoints(store, offline=True)
