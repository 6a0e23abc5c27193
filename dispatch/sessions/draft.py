"""The Issues that a session proposes. Pure."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from dispatch.refusal import Refusal

MOST_ISSUES = 50
BLOCK = re.compile(r"^(`{3,})draft[ \t]*\r?\n(.*?)^\1[ \t\r]*$", re.MULTILINE | re.DOTALL | re.IGNORECASE)


class DraftIssue(BaseModel):
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
    body: str = Field("", max_length=65_000)
    parent: int | None = None
    """A place in the draft, counted from 1, like each of `blocked_by`."""
    blocked_by: list[int] = Field(default_factory=list)
    decision: bool = False
    """For a person to settle, so it is never approved for an agent."""


DRAFT: TypeAdapter[list[DraftIssue]] = TypeAdapter(
    Annotated[list[DraftIssue], Field(min_length=1, max_length=MOST_ISSUES)]
)


def read_draft(data: object) -> list[DraftIssue]:
    """From JSON text, or from plain data. Raises a Refusal that names what is wrong."""
    try:
        issues: list[DraftIssue] = (
            DRAFT.validate_json(data) if isinstance(data, str) else DRAFT.validate_python(data)
        )
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(f"Issue {part + 1}" if isinstance(part, int) else part for part in first["loc"][:2])
        raise Refusal("bad_draft", f"{place or 'the draft'}: {first['msg']}") from None
    _check_links(issues)
    return issues


def split_reply(reply: str) -> tuple[str, str | None]:
    """What the agent said, and the JSON of its last draft."""
    drafts = [match[2] for match in BLOCK.finditer(reply)]
    return BLOCK.sub("", reply).strip(), drafts[-1] if drafts else None


def _check_links(issues: Sequence[DraftIssue]) -> None:
    waits: dict[int, set[int]] = {place: set(issue.blocked_by) for place, issue in enumerate(issues, 1)}
    for place, issue in enumerate(issues, 1):
        for other in (*issue.blocked_by, *([] if issue.parent is None else [issue.parent])):
            if other not in waits:
                raise Refusal("bad_draft", f"Issue {place} names Issue {other}; valid: 1 to {len(issues)}")
        if issue.parent:
            waits[issue.parent].add(place)  # a plan is done only after its parts
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        circle = " → ".join(map(str, error.args[1]))
        raise Refusal("bad_draft", f"these Issues would wait for each other: {circle}") from None
