"""The Issues that a session proposes: reading them, and checking their links. Pure."""

import json
import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from dispatch.refusal import Refusal

MOST_ISSUES = 50
TITLE_LENGTH = 256
BODY_LENGTH = 65_000
BLOCK = re.compile(r"^(`{3,})draft[ \t]*\r?\n(.*?)^\1[ \t\r]*$", re.MULTILINE | re.DOTALL | re.IGNORECASE)
NEEDS = {
    "title": f"a title of 1 to {TITLE_LENGTH} characters",
    "body": f"a description of at most {BODY_LENGTH:,} characters",
    "parent": "one number as its parent",
    "blocked_by": "a list of numbers as its blockers",
    "decision": "true or false for whether it is a decision",
}


class DraftIssue(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `blocked_by` would otherwise drop the links

    title: str = Field(min_length=1, max_length=TITLE_LENGTH)
    body: str = Field("", max_length=BODY_LENGTH)
    parent: int | None = None
    """A place in the draft, counted from 1, like each of `blocked_by`."""
    blocked_by: list[int] = Field(default_factory=list)
    decision: bool = False
    """For a person to settle, so it is never approved for an agent."""

    # These give what a browser would post back, so that a draft that nobody edited compares as equal.
    @field_validator("title", mode="before")
    @classmethod
    def _one_line(cls, title: object) -> object:
        return " ".join(title.split()) if isinstance(title, str) else title

    @field_validator("body")
    @classmethod
    def _plain_line_ends(cls, body: str) -> str:
        return re.sub(r"\r\n?", "\n", body)

    @field_validator("blocked_by")
    @classmethod
    def _in_order(cls, places: list[int]) -> list[int]:
        return sorted(set(places))


def read_draft(data: object) -> list[DraftIssue]:
    """From JSON text, or from plain data. Raises a Refusal that names what is wrong."""
    try:
        items = json.loads(data) if isinstance(data, str) else data
    except (ValueError, RecursionError):
        raise Refusal("bad_draft", "the draft is not valid JSON") from None
    if not isinstance(items, list):
        raise Refusal("bad_draft", "the draft is not a list of Issues")
    return read_rows(dict(enumerate(items, 1)))


def read_rows(rows: Mapping[int, object]) -> list[DraftIssue]:
    """From Issues by their place, with gaps where some were removed. The links are renumbered to match."""
    if not 0 < len(rows) <= MOST_ISSUES:
        raise Refusal("bad_draft", f"a draft has 1 to {MOST_ISSUES} Issues, and this has {len(rows)}")
    issues = {place: _read_issue(place, row) for place, row in rows.items()}
    _check_links(issues)
    new_place = {place: new for new, place in enumerate(issues, 1)}
    for issue in issues.values():
        issue.parent = issue.parent and new_place[issue.parent]
        issue.blocked_by = [new_place[blocker] for blocker in issue.blocked_by]
    return list(issues.values())


def outermost_plans(draft: Sequence[Mapping[str, Any]]) -> list[int]:
    """The places of the stored draft's Issues that have parts and are part of none. A decision is no plan."""
    parents = {issue["parent"] for issue in draft}
    tops = (place for place, issue in enumerate(draft, 1) if not (issue["parent"] or issue["decision"]))
    return [place for place in tops if place in parents]


def split_reply(reply: str) -> tuple[str, str | None]:
    """What the agent said, and the JSON of its last draft."""
    drafts = [match[2] for match in BLOCK.finditer(reply)]
    return BLOCK.sub("", reply).strip(), drafts[-1] if drafts else None


def as_text(draft: Sequence[Mapping[str, Any]]) -> str:
    """A stored draft, for a person to read and copy from."""
    entries = []
    for place, issue in enumerate(draft, 1):
        facts = (
            issue["parent"] and f"part of {issue['parent']}",
            issue["blocked_by"] and f"blocked by {', '.join(map(str, issue['blocked_by']))}",
            issue["decision"] and "a decision",
        )
        heading = f"{place}. {issue['title']}" + "".join(f" · {fact}" for fact in facts if fact)
        entries.append(f"{heading}\n{issue['body']}".strip())
    return "\n\n".join(entries)


def _read_issue(place: int, row: object) -> DraftIssue:
    try:
        return DraftIssue.model_validate(row)
    except ValidationError as error:
        key = str(next(iter(error.errors()[0]["loc"]), "title"))
        problem = f"needs {NEEDS[key]}" if key in NEEDS else f"has the unknown field {key[:40]!r}"
        raise Refusal("bad_draft", f"Issue {place} {problem}") from None


def _check_links(issues: Mapping[int, DraftIssue]) -> None:
    waits = {place: set(issue.blocked_by) for place, issue in issues.items()}
    for place, issue in issues.items():
        parents = [] if issue.parent is None else [issue.parent]
        for link, others in (("blocked by", issue.blocked_by), ("part of", parents)):
            for other in others:
                if other == place:
                    raise Refusal("bad_draft", f"Issue {place} cannot be {link} itself")
                if other not in issues:
                    raise Refusal("bad_draft", f"Issue {place} is {link} {other}, which is not in the draft")
        for parent in parents:
            waits[parent].add(place)  # a plan is done only after its parts
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        circle = " → ".join(map(str, error.args[1]))
        raise Refusal("bad_draft", f"these Issues would wait for each other: {circle}") from None
