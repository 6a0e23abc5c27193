"""Reads the names of Projects, tasks and levels as people type them. Pure."""

import re
from collections.abc import Collection

from dispatch.controls.base import listed, named
from dispatch.refusal import Refusal
from frontier.rules.levels import Level
from frontier.rules.refs import Ref

TASK = re.compile(r"(?P<project>[\w./-]*?)\s*#?\s*(?<![\w./-])(?P<number>[0-9]{1,10})")
TASK_URL = re.compile(
    r"(?:https?://)?[^/\s]+/(?P<project>[\w.-]+/[\w.-]+)/(?:issues|pull)/(?P<number>[0-9]{1,10})(?:[/?#]\S*)?"
)


def project_named(text: str, projects: Collection[str]) -> str:
    """`acme/app`, or `app` if only one owner has it."""
    typed = text.strip().lower()
    matches = sorted(name for name in projects if typed in (name, name.partition("/")[2], ""))
    if len(matches) > 1:
        raise Refusal("ambiguous_project", f"say which Project is meant: {listed(matches)}")
    return matches[0] if matches else named("project", text, projects)


def task_named(text: str, projects: Collection[str]) -> Ref:
    typed = text.strip().lower()
    match = TASK_URL.fullmatch(typed) or TASK.fullmatch(typed) if len(typed) < 500 else None
    if not match or not 0 < int(match["number"]) < 2**31:
        raise Refusal(
            "unknown_task", f"{text[:80]!r} names no task; write acme/app#12, app#12 or the Issue's URL"
        )
    try:
        return Ref(project_named(match["project"], projects), int(match["number"]))
    except Refusal as refusal:
        raise Refusal(refusal.code.replace("project", "task"), refusal.message) from None


def level_named(text: str) -> Level:
    try:
        return Level[text.strip().upper()]
    except KeyError:
        raise Refusal("unknown_level", f"there is no level {text!r}; valid: {listed(Level)}") from None
