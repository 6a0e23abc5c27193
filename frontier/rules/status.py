"""The text of Hostler's comments, and the hidden markers by which it knows them again."""

import hashlib
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from frontier.rules.conclusion import UNAPPROVED
from frontier.rules.issue import Fate
from frontier.rules.issue_status import Approval, IssueStatus, State
from frontier.rules.readiness import DEAD_ENDS, Blocker, Readiness

LONGEST_BODY = 65_536
SEAM = "\n\n<!-- hostler:frontier -->\n"
# A marker counts only where it opens a comment of Hostler's own, so no quoted text can forge one.
STATUS = re.compile(r"<!-- hostler:status( plan)?(?: approved=([\d.]+) by=(\S*))?(?: together=(\S+))? -->\n")
PLAIN_HOLDS = frozenset({"blocked", "closed", "unapproved", "unadopted", "reading", "plan_finished"})
PLAN_FINISHED = "All the children of this plan are done, so it is yours to check and close."


class Recalled(NamedTuple):
    """What a status comment tells a store that has never seen the Issue."""

    grant: Approval | None = None
    plan: bool = False
    part: str = ""
    """Dispatch's part of the text."""
    plan_branch: str = ""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def key_marker(key: str) -> str:
    return f"<!-- hostler:key {digest(key)} -->\n"


def has_key(key: str, body: str) -> bool:
    return body.startswith(key_marker(key).rstrip())


def keyed(key: str, text: str) -> str:
    marker = key_marker(key)
    return marker + _cut(text, LONGEST_BODY - len(marker))


def recall(body: str) -> Recalled | None:
    if not (marker := STATUS.match(body.replace("\r\n", "\n"))):
        return None
    grant = Approval(marker[3], float(marker[2])) if marker[2] else None
    part = marker.string[marker.end() :].rpartition(SEAM.rstrip())[0]
    return Recalled(grant, bool(marker[1]), part, unquote(marker[4] or ""))


def status_body(memory: Recalled, situation: str) -> str:
    grant = f" approved={memory.grant.at!r} by={memory.grant.by.replace(' ', '')}" if memory.grant else ""
    together = f" together={quote(memory.plan_branch)}" if memory.plan_branch else ""
    marker = f"<!-- hostler:status{' plan' * memory.plan}{grant}{together} -->\n"
    ending = SEAM + _cut(situation, LONGEST_BODY // 2)
    return marker + _cut(memory.part, LONGEST_BODY - len(marker) - len(ending)) + ending


def is_unusual(issue_status: IssueStatus) -> bool:
    """Whether there is more to say of an approved Issue than its labels do."""
    if not issue_status.approval:
        return False
    if issue_status.held:
        return issue_status.held.code not in PLAIN_HOLDS
    return bool(issue_status.veto and issue_status.veto.code != "hold" and issue_status.state is State.READY)


def situation(issue_status: IssueStatus, verdict: Readiness | None, ready_label: str, alone: bool) -> str:
    """The Frontier's part of the status comment. It names Issues by number, never by title."""
    held, lines = issue_status.held, []
    if not issue_status.open or not verdict:
        return "Closed." if alone else ""
    if held and not issue_status.approval:
        if alone and held == UNAPPROVED and issue_status.state is State.READY_FOR_HUMAN:
            lines.append(f"**Left to a person.** A writer can add `{ready_label}` to start afresh.")
        elif alone or held != UNAPPROVED:
            lines.append(f"**Not approved:** {held.text}. A writer can add `{ready_label}` to approve it.")
        return "".join(lines)
    if held and (alone or issue_status.work_held):
        # Dispatch's part, above, opens with the state, which may be "Waiting" itself.
        lines.append(f"**{'Waiting' if alone else 'Held up'}:** {held.full}.")
    if issue_status.veto and (issue_status.on_hold or issue_status.state in (State.READY, State.BLOCKED)):
        lines.append(f"**Held back:** {issue_status.veto.full}.")
    if alone and not lines:
        lines.append("**Ready:** approved, with no blocker left. `/why` gives its place in the queue.")
    if verdict.blockers:
        lines.append(
            "| Blocker | State | Named by |\n|---|---|---|\n" + "\n".join(map(_row, verdict.blockers))
        )
    return "\n\n".join(lines)


def _row(blocker: Blocker) -> str:
    plain = {Fate.OPEN: "open", Fate.DONE: "done", None: "cannot be read just now"}
    state = DEAD_ENDS[blocker.fate] if blocker.fate in DEAD_ENDS else plain[blocker.fate]
    state = "in the plan's branch" if blocker.in_plan else state
    state = "open, and not approved" if blocker.unapproved else state
    state = "stopped: type `/retry` there, or close it as completed" if blocker.stopped else state
    name = blocker.ref if blocker.ref == blocker.named else f"{blocker.ref} (in place of {blocker.named})"
    return f"| {name} | {state} | {blocker.source} |"


def _cut(text: str, limit: int) -> str:
    note = "\n\n… (cut to fit GitHub's limit)"
    return text if len(text) <= limit else text[: limit - len(note)] + note
