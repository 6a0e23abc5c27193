"""Times, reasons and names as people read them."""

import re
from datetime import UTC, datetime

from frontier.rules.markdown import fenced, legible
from frontier.wording import shortened

REASON_LENGTH = 300
LONGEST_ACCOUNT = 20_000
KEPT_OF_EACH_END = 2_000
SOURCES = {
    "found": "found in the repository",
    "repository": "in .github/hostler.toml",
    "operator": "in the config",
}
"""Where a Project's command came from."""


def moment(when: float) -> str:
    return datetime.fromtimestamp(when, UTC).strftime("%Y-%m-%d %H:%M UTC")


def headline(message: str) -> str:
    """The first line of a failure, short enough for a table."""
    return shortened(message.strip().partition("\n")[0].rstrip(" :.\r"), REASON_LENGTH)


def abridged(text: str) -> str:
    """A very long final message is a program's log, of which only the ends are worth reading."""
    if len(text) <= LONGEST_ACCOUNT:
        return text
    gap = "… (`hostler task logs` shows more) …"
    return f"{text[:KEPT_OF_EACH_END]}\n\n{gap}\n\n{text[-KEPT_OF_EACH_END:]}"


def is_person(login: str) -> bool:
    return bool(login) and not login.endswith("[bot]")


def issue_of_workspace(name: str) -> int:
    """The number in the name of a Task's workspace or rescue ref. Zero for any other name."""
    found = re.match(r"issue-(\d+)-", name)
    return int(found[1]) if found else 0


def rescue_ref(workspace: str) -> str:
    """Not a branch, so that it starts no CI and clutters no list."""
    return f"refs/hostler/rescue/{workspace}"


def rescued(ref: str, what: str = "The work") -> str:
    fetch = fenced(f"git fetch origin {ref} && git switch -c rescued FETCH_HEAD")
    return f"{what} is kept on a rescue ref:\n\n{fetch}"


def code(text: str, limit: int = 200) -> str:
    """Anyone's text as a Markdown code span."""
    return "`" + " ".join(legible(text).replace("`", "'").split())[:limit] + "`"
