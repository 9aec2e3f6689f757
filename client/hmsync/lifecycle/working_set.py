"""What a session is in the middle of, as its turns show it. Hooks feed layers 0 and 1 this way.

Each changed file and failed command is a signal in layer 0. A file that is changed in a second turn
moves to layer 1, beside the session's first request, its latest ones and a check that still fails.
"""

from hmsync.lifecycle import failures
from hmsync.lifecycle.short_term import ShortTerm
from hmsync.model.exchanges import turn_of
from hmsync.model.filters import Scope
from hmsync.model.kinds import Layer
from hmsync.model.memory import Memory, title_of

# How many items of each role a session keeps, in the order in which they are listed.
_ROLES = {"goal": 1, "request": 2, "file": 3, "failure": 1}
_SIGNAL, _SIGNALS_MAX, _FILES_OF_A_TURN_MAX = "signal", 64, 8
_REQUEST_CHARS_MAX = 400
# "Yes, go on" says nothing about the work.
_REQUEST_BYTES_MIN = 25
_FAILING = "Still failing: "


def observe(short_term: ShortTerm, scope: Scope, exchange: Memory) -> None:
    if exchange.session is None:
        return
    turn = turn_of(exchange)
    with short_term.capturing(scope, exchange) as captured:

        def hold(role: str, text: str) -> None:
            captured.put(Layer.WORKING, role, text, _ROLES[role])

        request = _shortened(turn.prompt or title_of(turn.plan.lstrip("# ")))
        if len(request.encode()) >= _REQUEST_BYTES_MIN:
            goal = next((item for item in captured.items if item.role == "goal"), None)
            if goal is None:
                hold("goal", f"First request: {request}")
            elif goal.source != exchange.id:
                hold("request", f"Later request: {request}")
        earlier = {item.text for item in captured.items if item.source != exchange.id}
        for path in turn.files[:_FILES_OF_A_TURN_MAX]:
            if f"Changed {path}" in earlier:
                hold("file", f"Working on {path}")
            captured.put(Layer.SENSORY, _SIGNAL, f"Changed {path}", _SIGNALS_MAX)
        for failure in turn.failures:
            captured.put(Layer.SENSORY, _SIGNAL, f"Failed: {failure.command}", _SIGNALS_MAX)
        for item in [item for item in captured.items if item.role == "failure"]:
            command = failures.command_of(item.text.removeprefix(_FAILING))
            if failures.passes(command, turn, same_session=True):
                captured.drop(item)
        for failure in failures.still_failing(turn)[-1:]:
            hold("failure", _FAILING + failures.described(failure))


def items(short_term: ShortTerm, scope: Scope, session: str) -> list[Memory]:
    order = [None, *_ROLES]
    held = short_term.working_items(scope, session)
    return [item.as_memory() for item in sorted(held, key=lambda item: order.index(item.role))]


def _shortened(text: str) -> str:
    line = " ".join(text[: 4 * _REQUEST_CHARS_MAX].split())
    if len(line) <= _REQUEST_CHARS_MAX:
        return line
    return line[:_REQUEST_CHARS_MAX].rsplit(" ", 1)[0] + "…"
