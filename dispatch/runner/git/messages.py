"""Titles and commit messages that GitHub takes for text alone. No I/O."""

import re

from frontier.rules.markdown import legible

LONGEST_TITLE = 200
LONGEST_BODY = 4000
MERGE = "Merge branch "
CREDIT = re.compile(r"[\w-]+-by\s*+:", re.IGNORECASE)
"""A trailer such as `Co-authored-by`, which speaks for a person."""
CONVENTIONAL = re.compile(r"[a-z]++(?:\([^()]++\))?!?: ")
SIGN_OFF = re.compile(r"\n\nSigned-off-by: .*\Z")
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
    # It is cut first, since a cut could turn its own Issue's number into another's.
    return _inert(" ".join(legible(text).split())[:LONGEST_TITLE].strip(), issue)


def commit_message(text: str, issue: int | None) -> str:
    """The first line as a `subject`, and any others as a body that is as harmless and credits nobody."""
    first, _, rest = legible(text).strip().partition("\n")
    lines = (" ".join(line.split()) for line in rest[:LONGEST_BODY].splitlines())
    body = "\n".join(line for line in lines if not CREDIT.match(line)).strip()
    return _inert(f"{' '.join(first.split())[:LONGEST_TITLE].strip()}\n\n{body}".strip(), issue)


def _inert(text: str, issue: int | None) -> str:
    def harmless(found: re.Match[str]) -> str:
        is_own = found["number"] == str(issue)
        gap = found["gap"] if "\n" in found["gap"] else f"{found['gap'].rstrip()} "
        return found[0] if is_own else f"{found['word']}{gap}issue "

    text = MENTION.sub(lambda found: f"`{found[0]}`" if found["name"] else found[0], runs_ci(text))
    return CLOSING.sub(harmless, text)


def merge_subject(target: str, branch: str) -> str:
    """Git's own wording, which checks of commit messages know and pass over."""
    return subject(f"{MERGE}'{target}' into {branch}", None)


def plan_repair_subject(plan: int, earlier: str) -> str:
    """It is a conventional commit if the `earlier` message on the branch is one."""
    return f"{'fix: repair' if CONVENTIONAL.match(earlier) else 'Repair'} the work of plan #{plan}"


def signed_off(author: tuple[str, str]) -> str:
    return "Signed-off-by: {} <{}>".format(*author)


def without_sign_off(message: str) -> str:
    return SIGN_OFF.sub("", message.strip())
