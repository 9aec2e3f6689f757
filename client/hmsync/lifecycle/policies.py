"""Policies: layer 6 memories of the form `name = value`, which steer recall and sleep.

They sync, so that every device sleeps by the same rules. Only those in the personal space count:
a colleague's policy must not decide what happens to your memories.
"""

from typing import NamedTuple

import apsw

from hmsync.lifecycle.reports import Policy, PolicyValue
from hmsync.lifecycle.strength import PRESETS
from hmsync.model.drafts import Draft
from hmsync.model.errors import InvalidInput
from hmsync.model.filters import OWNER, Scope
from hmsync.model.kinds import BUILT_IN_KINDS
from hmsync.storage.core import Core
from hmsync.storage.spaces import PERSONAL_ID

KIND_WEIGHT = "recall.weight."
FORGET_AFTER = "sleep.forget_archived_after_days"


class Definition(NamedTuple):
    default: PolicyValue
    meaning: str
    choices: tuple[str, ...] = ()
    maximum: float = 10.0


DEFINITIONS = {
    "preset": Definition("coding", "How fast each kind fades.", tuple(PRESETS)),
    "recall.recency": Definition(1.0, "Scales the lift that recent memories get; 0 is none."),
    "recall.archive": Definition(1.0, "Scales the scores of archived memories."),
    "recall.reinforce": Definition(True, "Whether a search strengthens its best results."),
    "sleep.extract": Definition(True, "Whether sleep lifts lasting sentences out of episodes."),
    "sleep.merge": Definition(True, "Whether sleep merges duplicates."),
    "sleep.corrections": Definition(
        "auto", "Whether sleep retires what was surely corrected.", ("auto", "suggest", "off")
    ),
    "sleep.patterns": Definition(True, "Whether a deep sleep looks for patterns and gaps."),
    FORGET_AFTER: Definition(0, "Days in the archive until forgotten; 0 is never.", maximum=36_500),
}
_KIND_WEIGHT = Definition(1.0, "Scales the scores of this kind.")
_DEFAULTS = {name: definition.default for name, definition in DEFINITIONS.items()}
_BOOLEANS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}

_WRITTEN = f"""
    SELECT m.user, c.text FROM memories AS m INDEXED BY memories_about_the_store
    CROSS JOIN contents AS c USING (row)
    WHERE m.layer = 6 AND m.kind = 'policy' AND m.namespace IN ('', ?1) AND m.user IN ('', ?2)
        AND (m.user = '' OR m.namespace = ?1) AND m.space = {PERSONAL_ID}
        AND m.forgotten_at IS NULL AND m.ends_at IS NULL
    ORDER BY m.user, m.updated_at, m.id
"""


def in_force(connection: apsw.Connection, scope: Scope) -> dict[str, PolicyValue]:
    """Every policy's value. An end user's own beats the owner's, which beats the default."""
    values = dict(_DEFAULTS)
    for user, text in connection.execute(_WRITTEN, (scope.namespace, scope.user)):
        name, _, written = (part.strip() for part in text.partition("="))
        definition = _definition(name)
        # Deleting is never inherited: each end user's memories need their own say-so.
        inherited_deletion = name == FORGET_AFTER and scope != OWNER and not user
        value = _read(definition, written) if definition else None
        if value is not None and not inherited_deletion:
            values[name] = value
    return values


def listed(core: Core, scope: Scope) -> list[Policy]:
    with core.db.read() as connection:
        values = in_force(connection, scope)
    return [
        Policy(name, value, definition.default, definition.meaning)
        for name, value in values.items()
        if (definition := _definition(name))
    ]


def write(core: Core, scope: Scope, name: str, value: PolicyValue | None) -> Policy:
    """Set a policy. None puts its default back."""
    kinds = (*BUILT_IN_KINDS, *core.settings.kinds)
    if name not in (*DEFINITIONS, *(KIND_WEIGHT + kind for kind in kinds)):
        raise InvalidInput(
            f"There is no policy {name!r:.80}.",
            f"Use one of {', '.join(DEFINITIONS)}, or {KIND_WEIGHT}KIND.",
        )
    definition = DEFINITIONS.get(name, _KIND_WEIGHT)
    checked = definition.default if value is None else _read(definition, str(value))
    if checked is None:
        raise InvalidInput(f"{name} cannot be {value!r:.80}.", f"Give {_expected(definition)}.")
    text = f"{name} = {str(checked).lower()}"
    with core.ledger.batch() as connection:
        [place] = core.writer.add([Draft(text, "policy", key=f"policy:{name}")], scope)
        if in_force(connection, scope).get(name) != checked:
            core.writer.change(
                place, fields={"text": text, "forgotten": False, "valid_until": None}
            )
    return Policy(name, checked, definition.default, definition.meaning)


def _definition(name: str) -> Definition | None:
    return _KIND_WEIGHT if name.startswith(KIND_WEIGHT) else DEFINITIONS.get(name)


def _read(definition: Definition, written: str) -> PolicyValue | None:
    written = written.lower()
    if isinstance(definition.default, bool):
        return _BOOLEANS.get(written)
    if isinstance(definition.default, str):
        return written if written in definition.choices else None
    try:
        number = int(written) if isinstance(definition.default, int) else float(written)
    except ValueError:
        return None
    return number if 0 <= number <= definition.maximum else None


def _expected(definition: Definition) -> str:
    if isinstance(definition.default, bool):
        return "true or false"
    if definition.choices:
        return f"one of {', '.join(definition.choices)}"
    whole = "whole " if isinstance(definition.default, int) else ""
    return f"a {whole}number from 0 to {definition.maximum:g}"
