"""Titles and commit messages that GitHub takes for text alone. No I/O."""

import re

from frontier.rules.markdown import legible

LONGEST_TITLE = 200
CLOSING = re.compile(
    r"(?<![a-z])(?P<word>clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?)(?P<gap>[\s:*_]*+)"
    r"(?=(?:#|gh-)(?P<number>\d++)|[\w.-]++/[\w.-]++#\d|https?://[^\s/]++/[^\s/]++/[^\s/]++/(?:issues|pull)/\d)",
    re.IGNORECASE,
)
SKIPS_CI = re.compile(r"\[\s*+((?:skip|no)[ _-]\w++|\w++[ _-]skip)\s*+\]|\*{3}(NO_CI)\*{3}", re.IGNORECASE)
SKIPS_CHECKS = re.compile(r"\b(skip|request)-checks(?=\s*+:)", re.IGNORECASE)
MENTION = re.compile(
    r"^\w++\([^()\s]++\)!?:|`[^`]*+`|(?P<name>(?<![\w`])@[a-z0-9][\w-]*+(?:[./][\w-]++)*+)", re.IGNORECASE
)
"""A name that would call someone. A conventional commit's scope and code are passed over."""


def runs_ci(text: str) -> str:
    """The text without the words that make CI pass over a commit."""
    return SKIPS_CHECKS.sub(r"\1 checks", SKIPS_CI.sub(lambda found: f"({found[1] or found[2]})", text))


def subject(text: str, issue: int | None) -> str:
    """One line that closes no Issue but this one, skips no CI, calls nobody and hides no character."""

    def harmless(found: re.Match[str]) -> str:
        is_own = found["number"] == str(issue)
        return found[0] if is_own else f"{found['word']}{found['gap'].rstrip()} issue "

    # It is cut first, since a cut could turn its own Issue's number into another's.
    line = " ".join(legible(text).split())[:LONGEST_TITLE].strip()
    line = MENTION.sub(lambda found: f"`{found[0]}`" if found["name"] else found[0], runs_ci(line))
    return CLOSING.sub(harmless, line)


def merge_subject(target: str, branch: str) -> str:
    """Git's own wording, which checks of commit messages know and pass over."""
    return subject(f"Merge branch '{target}' into {branch}", None)


def signed_off(author: tuple[str, str]) -> str:
    return "Signed-off-by: {} <{}>".format(*author)
