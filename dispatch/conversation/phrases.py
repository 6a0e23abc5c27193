"""What a comment is, going by its words. Pure."""

import re

# Hostler's or another bot's. A longer line is a sentence.
_COMMAND = re.compile(r"/[a-z]++(?:[ \xa0]++[a-z]++){0,2}[.!]?", re.IGNORECASE)
_FIX = re.compile(r"^[ \xa0]{0,3}/fix\b[.!?:,]?", re.IGNORECASE | re.MULTILINE)
_PRAISE = re.compile(
    r"(?:(?:lgtm|looks? (?:good|great|fine)(?: to me)?|thanks?(?: you| a lot)?|thx|approved|ship it"
    r"|(?:nice|great|good)(?: work| job)?|perfect)\b|\+1|:(?:\+1|shipit|tada|rocket|heart):"
    r"|[\s.,!\U0001f44d\U0001f44f\U0001f389\U0001f680\U0001f64f\u2705\u2764\ufe0f\U0001f3fb-\U0001f3ff])++",
    re.IGNORECASE,
)


def has_words(text: str) -> bool:
    """False for a comment that is empty, or holds nothing but commands. A `/fix` with a text has words."""
    lines = (line.strip() for line in text.splitlines())
    return any(
        line and (not _COMMAND.fullmatch(line) or (_FIX.match(line) and " " in line)) for line in lines
    )


def is_praise(text: str) -> bool:
    """Whether it only thanks or approves, so that no Run could act on it."""
    return bool(_PRAISE.fullmatch(text))


def asks_for_a_fix(text: str) -> bool:
    return bool(_FIX.search(text))


def starts_with_mention(text: str, app_login: str) -> bool:
    name = re.escape(app_login.removesuffix("[bot]"))
    return bool(re.match(rf"\s*+[*_]{{0,2}}+@{name}(?![a-z0-9/-])", text, re.IGNORECASE))


def fix_request(text: str) -> str:
    """What follows `/fix` in a comment that starts with it. Empty for any other comment."""
    found = _FIX.match(text)
    return text[found.end() :].strip() if found else ""
