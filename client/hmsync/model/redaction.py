"""Removes credentials and private text from what is captured, before it is stored.

Every pattern is bounded or possessive, and runs only if the text holds one of its hints, so the
cost is linear and ordinary prose pays for little more than substring tests.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

REDACTED = "[redacted]"

_VENDOR_TOKENS = (
    (("sk-",), r"sk-(?=[\w-]{0,80}?[0-9A-Z])[\w-]{20,}+"),  # OpenAI, Anthropic and their imitators
    (("k_live_", "k_test_", "whsec_"), r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}+"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{20,}+"),
    (("github_pat_",), r"github_pat_\w{20,}+"),
    (("glpat-", "glrt-", "gldt-"), r"gl(?:pat|rt|dt)-[\w-]{16,}+(?:\.\w{2}\.\w{7,}+)?"),
    (("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}+"),
    (("akia", "asia"), r"A[KS]IA[A-Z0-9]{16}\b"),
    (("aiza", "ya29.", "gocspx-"), r"(?:AIza|ya29\.|GOCSPX-)[\w-]{20,}+"),
    (("hf_", "npm_", "gsk_", "r8_"), r"(?:hf|npm|gsk|r8)_[A-Za-z0-9]{30,}+"),
    (("xai-", "pplx-", "tvly-"), r"(?:xai|pplx|tvly)-[A-Za-z0-9]{30,}+"),
    (("_v1_", "shpat_", "shpss_"), r"(?:do[por]_v1|shpat|shpss)_[a-f0-9]{32,}+"),
    (("lin_api_", "ntn_", "sbp_"), r"(?:lin_api|ntn|sbp)_[A-Za-z0-9]{30,}+"),
    (("pypi-", "hvs.", "dckr_pat_"), r"(?:pypi-AgE|hvs\.|dckr_pat_)[\w-]{20,}+"),
    (("tskey-", "age-secret-key-"), r"(?:tskey-[a-z]{3,8}-|AGE-SECRET-KEY-1)[\w-]{20,}+"),
    (("sg.",), r"SG\.[\w-]{16,32}+\.[\w-]{30,}+"),
    ((":aa",), r"\d{8,10}:AA[\w-]{30,}+"),  # Telegram bots
    (("hms1-",), r"hms1-(?:device-|team-|key-)?[a-z2-7]{100,}+"),  # invite codes, access keys
    (("eyj",), r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"),  # JSON Web Tokens
)

_GAP = r"(?:\s|\\[nr])*+"
_PRIVATE_KEY = (
    r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_GAP}(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+|[A-Za-z0-9+/=]{{16,}}+))++"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]{{1,15}}+){{0,2}}{_GAP}-----END [A-Z0-9 ]{{1,50}}-----)?)"
)
_PASSWORD = r"pass(?:word|wd|phrase)|[_-]pass|[_-]pwd"
_KEY_KINDS = ("secret", "api", "access", "private", "account", "auth", "signing", "encryption")
_KEY = rf"(?:{'|'.join(_KEY_KINDS)})[_ -]?key"
_NAME = rf"(?i:(?P<password>{_PASSWORD})|{_KEY}(?:_base)?|secret|token|credentials?)"
_NAME_HINTS = (
    *("passw", "passp", "_pass", "-pass", "pwd", "secret", "token", "credential", "_key", "-key"),
    *(kind + gap + "key" for kind in _KEY_KINDS for gap in ("", " ")),
)
# A value ends at its closing quote, or without quotes at the first separator.
_VALUE = (
    r"(?:\\?(?P<quote>[\"'`]))?"
    r"(?P<secret>(?(quote)(?:(?!\\?(?P=quote))[^\n]){1,4096}+|[^\s\"'`,;]{1,4096}+))"
)
_REFERENCE = r"\$[{(]|\$[A-Z_]+$|\$[a-z_:]+$|[<{\[]|%[(\w]+[%)]|[*x.…]+$|~?/[\w.-]+/|\w+:(?://|\\)"
_CODE = r"[A-Za-z_][\w.]*[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+[)}\]]*$|[A-Za-z_]+[)}\].:?!]*$"

_PRIVATE_TAG = (
    r"(?i)<(?:(?P<mention>(?<=`<)/?private>`)|(?P<closes>/)? ?private(?:\s[^<>]{0,200})?>)"
)
_OFF_THE_RECORD = (
    r"(?i)(?:\[Image(?: #\d+)?\]\s*)*+[\W_]{0,20}(?:please,? )?"
    r"(?:(?:don['\u2019]?t|do not) remember this|off[ -]the[ -]record)"
    r"(?![a-z])"
)


class _Rule(NamedTuple):
    hints: tuple[str, ...]
    pattern: str
    is_secret: Callable[[re.Match[str]], bool] = bool


def redact(text: str) -> str:
    """Returns `text` with each credential replaced by a marker. A second pass changes nothing."""
    holds = text.lower().__contains__
    found = {hint for gate in filter(holds, _GATES) for hint in filter(holds, _GATES[gate])}
    if found:
        for rule in _RULES:
            if not found.isdisjoint(rule.hints):
                text = _apply(rule, text)
    return text


def without_private(text: str) -> str:
    """Returns `text` less what is in `<private>` tags. An unclosed tag hides all that follows."""
    return outside_private(text, 0)[0]


def outside_private(text: str, depth: int) -> tuple[str, int]:
    """For a text read in pieces: `depth` tags are open before it. Also gives those open after."""
    kept, start = [], 0
    for tag in _compiled(_PRIVATE_TAG).finditer(text):
        if tag["mention"]:
            continue
        if not depth:
            kept.append(text[start : tag.start()])
        depth = max(depth - 1, 0) if tag["closes"] else depth + 1
        start = tag.end()
    return "".join(kept) + ("" if depth else text[start:]), depth


def is_off_the_record(prompt: str) -> bool:
    """Whether a prompt begins by asking that neither it nor its reply be stored."""
    return bool(_compiled(_OFF_THE_RECORD).match(prompt))


def _apply(rule: _Rule, text: str) -> str:
    def replace(match: re.Match[str]) -> str:
        if not rule.is_secret(match):
            return match[0]
        start, end = match.span("secret")
        return text[match.start() : start] + REDACTED + text[end : match.end()]

    return _compiled(rule.pattern).sub(replace, text)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _is_literal(match: re.Match[str]) -> bool:
    """False for what only stands for a secret: `$TOKEN`, `<key>`, a path, or the marker."""
    return not _compiled(_REFERENCE).match(match["secret"])


def _looks_random(value: str) -> bool:
    digits = sum(map(str.isdigit, value))
    case_changes = len(_compiled("[a-z][A-Z]").findall(value))
    return " " not in value and (0 < digits < len(value) or case_changes * 6 > len(value))


def _is_random_literal(match: re.Match[str]) -> bool:
    return _is_literal(match) and _looks_random(match["secret"])


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """Tells `token = "f3a9..."` from `token = next_token()` and `password: str`."""
    value = match["secret"]
    if not _is_literal(match):
        return False
    is_variable = match["name"].isupper() and match["sign"] == "="
    if not match["quote"] and not is_variable and _compiled(_CODE).match(value):
        return len(value) >= 20 and value.isalpha() and _looks_random(value)
    if match["password"]:
        return len(value) >= 4 and value.isascii()
    return len(value) >= 8 and (_looks_random(value) or (is_variable and len(value) >= 12))


def _is_spoken_secret(match: re.Match[str]) -> bool:
    """In "the password is X", X is a secret unless it reads as a word."""
    value = match["secret"].rstrip(".!?):")
    if match["password"] and len(value) >= 6:
        return _is_literal(match) and bool(match["quote"] or value.isdigit() or _is_mixed(value))
    return len(value) >= 16 and _is_random_literal(match)


def _is_mixed(value: str) -> bool:
    return _looks_random(value) or bool(_compiled(r"\w[!@#$%^&*]+\w").search(value))


_RULES = (
    _Rule(("private key",), _PRIVATE_KEY),
    *(_Rule(hints, rf"(?:(?<![\w-])|(?<=\\n))(?P<secret>{p})") for hints, p in _VENDOR_TOKENS),
    _Rule(("://",), r"://[^\s/:@]{0,256}+:(?P<secret>[^\s/]{1,256})@", _is_literal),
    _Rule(("://",), r"://(?P<secret>\w{20,256}+)@", _is_random_literal),
    _Rule(
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{20,}+)",
    ),
    _Rule(
        ("sig=", "signature="),
        r"[?&](?i:sig|(?:x-amz-|x-goog-)?signature)=(?P<secret>[\w%+/=-]{16,}+)",
    ),
    _Rule(
        ("authorization",),
        r"(?i:authorization[\"']?: ?[\"']?(?:basic|bearer|token|bot)) (?P<secret>[\w.~+/=-]{8,}+)",
    ),
    _Rule(("bearer ",), r"(?i:bearer) (?P<secret>[\w.~+/=-]{16,}+)", _is_random_literal),
    _Rule(("cookie: ",), r"Cookie: (?P<secret>[\w.-]{1,64}+=[^\n\"']{8,}+)"),
    _Rule(("curl",), r" (?:-u|--user) [\"']?[^\s:]{1,256}+:(?P<secret>[^\s\"']{4,}+)", _is_literal),
    _Rule(("mysql",), r"\bmysql\w{0,8} [^\n]{0,200}?(?<= )-p(?P<secret>\S{4,}+)", _is_literal),
    _Rule(
        ("recover",),
        r"(?:--recover[ =]|(?i:recovery[ _](?:key|words))(?:\"?:| is:?))\s{0,8}[\"']?"
        r"(?P<secret>(?:[a-z]{3,8}+[ -]){11}[a-z]{3,8}+)",
    ),
    _Rule(
        _NAME_HINTS,
        rf"(?P<name>{_NAME})\\?[\"']?\]?(?P<sign> {{0,8}}(?::=|=>|=(?!=)|:) {{0,8}}){_VALUE}",
        _is_assigned_secret,
    ),
    _Rule(("--",), rf"--(?:\w{{1,20}}-)?{_NAME} (?!-){_VALUE}", _is_spoken_secret),
    _Rule(
        _NAME_HINTS,
        rf"{_NAME}(?: (?:for|of|to) [\w. -]{{1,40}}?)? (?:is|was)(?: now)?:? {_VALUE}",
        _is_spoken_secret,
    ),
)


def _by_gate(hints: set[str]) -> dict[str, list[str]]:
    """Groups hints under a part that they share, so that one test can rule out many."""
    gates: dict[str, list[str]] = {}
    for hint in hints:
        shared = ("key", "pass", "pat", "_", "-", ":", "=", "/")
        gates.setdefault(next((part for part in shared if part in hint), hint), []).append(hint)
    return gates


_GATES = _by_gate({hint for rule in _RULES for hint in rule.hints})
