"""Reads the names of Projects, tasks and levels as people type them. Pure."""

import re
from collections.abc import Collection, Iterable

from dispatch.refusal import Refusal
from frontier.rules.issue_status import Private
from frontier.rules.levels import Level
from frontier.rules.refs import Ref
from frontier.wording import first_few

LISTED = 12
TASK = re.compile(r"(?P<project>[\w./-]*?)\s*#?\s*(?<![\w./-])(?P<number>[0-9]{1,10})")
TASK_URL = re.compile(
    r"(?:https?://)?[^/\s]+/(?P<project>[\w.-]+/[\w.-]+)/(?:issues|pull)/(?P<number>[0-9]{1,10})(?:[/?#]\S*)?"
)


def listed(names: Iterable[object]) -> str:
    return first_few(list(names), LISTED) or "none"


def offering(code: str, message: str, choices: str) -> Refusal:
    """A refusal with a list of Projects or tasks, which only those who may see them all are shown."""
    return Refusal(code, message, Private(f"{message}; {choices}"))


def named(kind: str, name: str, valid: Iterable[str]) -> str:
    """The name as the config has it, however it was typed."""
    names = sorted(valid)
    if (folded := name.strip().lower()) not in names:
        code, message, choices = f"unknown_{kind}", f"there is no {kind} {name!r}", f"valid: {listed(names)}"
        raise (
            offering(code, message, choices) if kind == "project" else Refusal(code, f"{message}; {choices}")
        )
    return folded


def project_named(text: str, projects: Collection[str]) -> str:
    """`acme/app`, or `app` if only one owner has it."""
    typed = text.strip().lower()
    matches = sorted(name for name in projects if typed in (name, name.partition("/")[2], ""))
    if len(matches) > 1:
        raise Refusal("ambiguous_project", f"say which Project is meant: {listed(matches)}")
    return matches[0] if matches else named("project", text, projects)


def _match_task(text: str) -> re.Match[str] | None:
    typed = text.strip().lower()
    return TASK_URL.fullmatch(typed) or TASK.fullmatch(typed) if len(typed) < 500 else None


def project_in(text: str) -> str:
    """The repository that a task's name gives, watched or not. Empty if it gives none."""
    return match["project"] if (match := _match_task(text)) else ""


def task_named(text: str, projects: Collection[str]) -> Ref:
    match = _match_task(text)
    if not match or not 0 < int(match["number"]) < 2**31:
        raise Refusal(
            "unknown_task", f"{text[:80]!r} names no task; write acme/app#12, app#12 or the Issue's URL"
        )
    try:
        return Ref(project_named(match["project"], projects), int(match["number"]))
    except Refusal as refusal:
        raise Refusal.because(refusal.why._replace(code=refusal.code.replace("project", "task"))) from None


def level_named(text: str) -> Level:
    try:
        return Level[text.strip().upper()]
    except KeyError:
        raise Refusal("unknown_level", f"there is no level {text!r}; valid: {listed(Level)}") from None


def position_named(text: str, length: int) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", text.strip()):
        raise Refusal("unknown_position", f"the queue has no position {text!r}; give one from 1 to {length}")
    return int(text)
