"""Sorts what programs say about a failed model request into failure codes."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from dispatch.runner.harness.base import HarnessError, ThreadUnusableError
from dispatch.runner.harness.progress import clipped
from dispatch.runner.spec import FailureCode

STATUSES: dict[int | None, FailureCode] = {
    401: "key_refused",
    402: "usage_limit",
    403: "key_refused",
    429: "usage_limit",
    **dict.fromkeys(range(500, 600), "provider_down"),
}
WORDS: dict[FailureCode, str] = {
    "usage_limit": r"(usage|rate|spend|spending)[ _-]?limit|quota|credit balance|too many requests",
    "key_refused": r"api[ _-]?key|unauthori[sz]ed|authentication|not logged in",
    "provider_down": r"overloaded|service unavailable",
    "network": r"(unable to|cannot|could not|failed to) connect|connection (error|refused|reset|failed)"
    r"|error sending request|fetch failed|socket connection|\bE(CONN[A-Z]+|NOTFOUND|AI_AGAIN|TIMEDOUT)\b",
}
UNUSABLE = re.compile(
    r"prompt is too long|context[ _](window|length)|request[ _]too[ _]large"
    r"|usage polic(y|ies)|content[ _-]filter",
    re.IGNORECASE,
)
NEVER_FITS = re.compile(r"request too large", re.IGNORECASE)
"""OpenAI's 429 for one request that is over a whole minute's limit, so that waiting cannot help."""
LEADS: dict[FailureCode, str] = {
    "usage_limit": "The key is over a limit",
    "key_refused": "The key was refused",
    "provider_down": "The provider is overloaded or failing",
    "network": "The model could not be reached",
}
RESETS = (
    (r"regain access on (\d{4}-\d\d-\d\d at \d\d:\d\d) UTC", "%Y-%m-%d at %H:%M", 0),
    # Codex drops the seconds, and the date too when it is today's.
    (r"try again at (\w{3} \d+)\w\w(, \d{4} \d+:\d\d [AP]M)", "%b %d, %Y %I:%M %p", 60),
    (r"try again at (\d+:\d\d [AP]M)", "%I:%M %p", 60),
)
LONGEST_PARKING = 32 * 86400


def classify(
    text: str, now: float, *, status: int | None = None, code: FailureCode | None = None
) -> HarnessError:
    """A code that the program gave counts first, then the HTTP status, then the wording."""
    said = clipped(text.strip(), 1000)
    if code in (None, "model_error") and status not in STATUSES and (status == 413 or UNUSABLE.search(said)):
        return ThreadUnusableError(said)
    if status == 429 and NEVER_FITS.search(said):
        return ThreadUnusableError(said)
    worded = (found for found, words in WORDS.items() if re.search(words, said, re.IGNORECASE))
    code = code or STATUSES.get(status) or next(worded, "model_error")
    message = f"{LEADS.get(code, 'The model failed')}: {said}"
    return HarnessError(code, message, believable(_reset(said, now), now) if code == "usage_limit" else None)


def believable(resets_at: float | None, now: float) -> float | None:
    """A reset in the past would have the key tried without pause, and a far one park it for good."""
    return resets_at if resets_at and now < resets_at <= now + LONGEST_PARKING else None


def _reset(text: str, now: float) -> float | None:
    for pattern, layout, margin in RESETS:
        if found := re.search(pattern, text, re.IGNORECASE):
            with suppress(ValueError):
                when = datetime.strptime("".join(found.groups()), layout).replace(tzinfo=UTC)
                if "%d" not in layout:
                    when = datetime.combine(datetime.fromtimestamp(now, UTC), when.timetz())
                return when.timestamp() + margin
    return None
