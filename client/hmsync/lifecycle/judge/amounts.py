"""Numbers with their units, read so that "60 minutes" equals "1 hour"."""

import re

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
SPELLED = {word: value for value, word in enumerate(_SMALL.split())}
SPELLED |= {"fifteen": 15, "twenty": 20, "thirty": 30, "fifty": 50, "sixty": 60, "ninety": 90}
_DAY = 86_400
_UNIT_GROUPS: list[tuple[str, float, str]] = [
    ("span", 0.001, "ms millisecond milliseconds"),
    ("span", 1, "s sec secs second seconds"),
    ("span", 60, "min mins minute minutes"),
    ("span", 3600, "h hr hrs hour hours"),
    ("span", _DAY, "d day days"),
    ("span", 7 * _DAY, "week weeks"),
    ("span", 30 * _DAY, "month months"),
    ("span", 360 * _DAY, "year years"),
    ("size", 1, "byte bytes"),
    ("size", 2**10, "kb kib"),
    ("size", 2**20, "mb mib mi"),
    ("size", 2**30, "gb gib gi"),
    ("size", 2**40, "tb tib"),
    ("share", 1, "% percent"),
    ("dollars", 1, "$ usd dollar dollars"),
    ("euros", 1, "€ eur euro euros"),
    ("pounds", 1, "£ gbp"),
    ("pixels", 1, "px"),
    ("hertz", 1, "hz"),
    ("mass", 1, "kg"),
    ("number", 1000, "k"),
]
_UNITS = {unit: (sort, scale) for sort, scale, units in _UNIT_GROUPS for unit in units.split()}
_CADENCES = {"hourly": "1h", "daily": "1d", "nightly": "1d", "weekly": "7d", "fortnightly": "14d"}
_CADENCES |= {"monthly": "30d", "quarterly": "90d", "yearly": "360d", "annually": "360d"}
_ALIASES = _CADENCES | {"noon": "12:00", "midnight": "0:00", "once": "1", "twice": "2"}

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY_OF_MONTH = r"\d\d?(?:st|nd|rd|th)?"
_DATE = rf"\d{{4}}-\d\d-\d\d|(?:{_MONTH} {_DAY_OF_MONTH}|{_DAY_OF_MONTH} {_MONTH})(?:,? \d{{4}})?"
_CLOCK = r"\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d"
_NUMBER = rf"-?\d{{1,3}}(?:,\d{{3}})+|-?\d+(?:\.\d+)*|{'|'.join(SPELLED)}"
_UNIT = "|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))
AMOUNT = (
    rf"(?:{_DATE}|{_CLOCK}|[$€£v]?(?:{_NUMBER})(?:[ -]?(?:{_UNIT}))?|{'|'.join(_ALIASES)})"
    r"(?!\w|[.:/-]\w)"
)
# A quick, loose test for where an amount may span a space.
SPACED_AMOUNT = (
    rf"(?:\W?\d\S* (?:[a-zA-Z%€$]\S*)(?: \d{{4}}\b)?|(?i:{'|'.join(SPELLED)}) [a-z]\w*"
    rf"|(?i:{_MONTH}) \d\S*(?: \d{{4}}\b)?)"
)
_PARTS = re.compile(rf"([$€£]?)v?({_NUMBER})[ -]?({_UNIT})?")
_IS_DATE = re.compile(_DATE)
_CLOCK_PARTS = re.compile(r"(\d\d?)(?::(\d\d))? ?([ap]m)?")


def read_amount(text: str) -> tuple[str, str]:
    """The sort and the canonical form of lower-case text that matched `AMOUNT`."""
    text = _ALIASES.get(text, text)
    if _IS_DATE.fullmatch(text):
        if text[:4].isdigit():
            return "date", text
        return "date", " ".join(re.findall(r"\b[a-z]{3}", text) + re.findall(r"\d+", text))
    if parts := _PARTS.fullmatch(text):
        return _read_number(*parts.groups(""))
    if clock := _CLOCK_PARTS.fullmatch(text):
        hour, minute, half = clock.groups("")
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        return "clock", f"{hours}:{minute or '00'}"
    return "number", text


def _read_number(currency: str, digits: str, unit: str) -> tuple[str, str]:
    plain = str(SPELLED.get(digits, digits)).replace(",", "")
    # 3.1 and 3.10 are different versions, so a bare number is compared as it is written.
    if not (currency or unit) or plain.count(".") > 1:
        return "number", plain
    sort, scale = _UNITS.get(unit, ("number", 1))
    sort = _UNITS[currency][0] if currency else sort
    value = f"{float(plain) * scale:.15g}"
    return sort, value if sort == "number" else f"{value}:{sort}"
