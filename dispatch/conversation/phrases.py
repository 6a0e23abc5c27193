"""What a comment is, going by its words. Pure."""

import re
from collections.abc import Iterator

COMMAND_NAMES = "dispatch priority next hold release unhold pause resume abort retry why fix".split()  # noqa: SIM905
# A longer line is a sentence.
_COMMAND = re.compile(r"/(?P<name>[a-z][a-z-]*+)(?P<arguments>(?:[ \xa0]++[a-z]++){0,2})[.!]?", re.IGNORECASE)
_FIX = re.compile(r"^[ \xa0]{0,3}/fix\b[.!?:,]?", re.IGNORECASE | re.MULTILINE)
_HOLD = re.compile(r"^[ \xa0]{0,3}/hold[.!?:,]?[ \t\xa0].*", re.IGNORECASE | re.MULTILINE)
_LINKS = re.compile(
    r"[-\s*_#]*+(?:blocked by|blocks|depends on|parent|part of)[\s*_:]*+"
    r"(?:(?:[\w.-]++/[\w.-]++)?#\d++|https?://[^\s,]++|and\b|[\s,.])*+",
    re.IGNORECASE,
)
_PRAISE = re.compile(
    r"(?:(?:lgtm|looks? (?:good|great|fine)(?: to me)?|thanks?(?: you| a lot)?|thx|approved|ship it"
    r"|(?:nice|great|good)(?: work| job)?|perfect)\b|\+1|:(?:\+1|shipit|tada|rocket|heart):"
    r"|[\s.,!\U0001f44d\U0001f44f\U0001f389\U0001f680\U0001f64f\u2705\u2764\ufe0f\U0001f3fb-\U0001f3ff])++",
    re.IGNORECASE,
)


def has_words(text: str) -> bool:
    """False for a comment that is empty, or holds nothing but Hostler's commands."""
    return not all(found and found["name"].lower() in COMMAND_NAMES for found in _commands(text))


def asks_nothing(text: str) -> bool:
    """Whether it is only praise, commands or the reason for a hold. Any may still answer a question."""
    return bool(_PRAISE.fullmatch(text)) or all(_commands(_HOLD.sub("", text)))


def _commands(text: str) -> Iterator[re.Match[str] | None]:
    """For each line that is not empty, its command if that is all of it. The text of a `/fix` is words."""
    for line in filter(None, map(str.strip, text.splitlines())):
        found = _COMMAND.fullmatch(line)
        yield None if found and found["arguments"] and found["name"].lower() == "fix" else found


def only_links(line: str) -> bool:
    """Whether a line only names blockers or a parent, which is Hostler's business and not the agent's."""
    return bool(_LINKS.fullmatch(line))


def asks_for_a_fix(text: str) -> bool:
    return bool(_FIX.search(text))


def starts_with_mention(text: str, app_login: str) -> bool:
    name = re.escape(app_login.removesuffix("[bot]"))
    return bool(re.match(rf"\s*+[*_]{{0,2}}+@{name}(?![a-z0-9/-])", text, re.IGNORECASE))


def fix_request(text: str) -> str:
    """What follows `/fix` in a comment that starts with it. Empty for any other comment."""
    found = _FIX.match(text)
    return text[found.end() :].strip() if found else ""
