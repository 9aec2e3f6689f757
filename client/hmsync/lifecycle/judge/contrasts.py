"""Words that rule each other out, because they are different values of one property."""

import re

# A line is one property, and may go on after a backslash.
# Its values are parted by "|", and each has one or more wordings.
_PROPERTIES = """
enabled enable on active activated unmuted | disabled disable off inactive deactivated muted
allowed allow permitted fine ok okay accepted accepts \
    | forbidden banned prohibited disallowed blocked rejects
required mandatory compulsory | optional voluntary
required mandatory | forbidden banned
true | false
public | private internal
open opened | closed shut
opt-in | opt-out
visible shown show | hidden hide
expanded | collapsed
sync | async
like likes love loves enjoy enjoys | dislike dislikes hate hates detests
included includes include | excluded excludes exclude
inclusive | exclusive
stateful | stateless
writable read-write | read-only
automatic automatically automated | manual manually hand
ascending | descending
online up reachable available | offline down
free | paid
dark | light
remote remotely | on-site onsite in-person | hybrid
eager eagerly | lazy lazily
passing passes working works fixed green | failing fails broken red
running resumed ongoing | paused suspended frozen | finished done complete completed
experimental beta draft | stable final | deprecated obsolete
short shorter brief concise terse succinct minimal compact high-level \
    | long longer detailed verbose thorough comprehensive lengthy in-depth elaborate extensive
formal professional serious | casual informal playful relaxed chatty
simple plain basic non-technical | technical complex advanced
beginner novice | intermediate | expert
junior | mid-level | senior | staff | principal
strict tight | lenient loose permissive
blunt direct | gentle diplomatic
quiet silent | loud noisy verbose
large big larger bigger | medium | small smaller tiny
high higher | low lower
fast quick | slow
cheap budget | expensive luxury premium
early earlier | late later
morning mornings | afternoon afternoons | evening evenings | night nights
hot spicy warm | mild cold cool iced
left | right
horizontal landscape | vertical portrait
uppercase | lowercase
absolute | relative
local locally | global globally
static | dynamic
metric celsius | imperial fahrenheit
full-time | part-time
temporary | permanent
single | engaged | married | divorced widowed
vegan | vegetarian | pescatarian | omnivore
black | white | grey gray | red | orange | yellow | green | teal | blue | purple | pink | brown
"""
_DENYING = re.compile(r"(?:un|non-?|dis|a(?=sy)|in(?![cgqs])|in(?=[cs][aeo])|im(?=[mp]))")
_DENIED_CHARS_MIN = 5


def _values() -> dict[str, list[tuple[int, int]]]:
    values: dict[str, list[tuple[int, int]]] = {}
    for property, line in enumerate(_PROPERTIES.split("\n")):
        for value, wordings in enumerate(line.split("|")):
            for word in wordings.split():
                values.setdefault(word, []).append((property, value))
    return values


_VALUES = _values()


def are_contrasting(one: str, other: str) -> bool:
    """For words in lower case: "concise" and "detailed", "frequent" and "infrequent"."""
    if one == other:
        return False
    first, second = _VALUES.get(one, ()), _VALUES.get(other, ())
    if first and second:
        return any(p == q and v != w for p, v in first for q, w in second)
    short, long = sorted((one.rpartition("-")[2], other.rpartition("-")[2]), key=len)
    if one.startswith("non-") != other.startswith("non-") and short == long:
        return True
    prefix = _DENYING.match(long)
    return len(short) >= _DENIED_CHARS_MIN and bool(prefix and long[prefix.end() :] == short)
