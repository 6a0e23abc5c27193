"""Reads the draft editor's fields. Pure."""

import re
from collections.abc import Collection
from itertools import count, takewhile

from bot.dashboard.forms import Form
from dispatch.controls.sessions import DraftIssue, read_rows
from dispatch.refusal import Refusal

PLACE = re.compile(r"[0-9]{1,4}")
LINKS = {"parent": "Part of", "after": "Blocked by"}


def draft_from(form: Form) -> list[DraftIssue]:
    """Leaves out the rows that are removed or empty. A refusal names rows by their number on screen."""
    shown = list(takewhile(lambda place: f"title-{place}" in form, count(1)))
    kept = [place for place in shown if f"remove-{place}" not in form and not _is_empty(form, place)]
    rows = {}
    for place in kept:
        parents, blockers = (_links(form, field, place, kept) for field in LINKS)
        if len(parents) > 1:
            raise Refusal("bad_draft", f"Issue {place} can be part of only one other; keep one in “Part of”")
        rows[place] = {
            "title": form[f"title-{place}"],
            "body": form.get(f"body-{place}", ""),
            "parent": parents[0] if parents else None,
            "blocked_by": blockers,
            "decision": f"decision-{place}" in form,
        }
    return read_rows(rows)


def _is_empty(form: Form, place: int) -> bool:
    return not any(
        form.get(f"{field}-{place}", "").strip() for field in ("title", "body", "decision", *LINKS)
    )


def _links(form: Form, field: str, place: int, kept: Collection[int]) -> list[int]:
    typed, where = form.get(f"{field}-{place}", ""), f"“{LINKS[field]}” of Issue {place}"
    words = [word for word in re.split(r"[\s,;]+", typed.lower()) if word not in ("", "and")]
    # `#2` is refused: it reads as an Issue on GitHub, and would link to another.
    if not all(map(PLACE.fullmatch, words)):
        raise Refusal("bad_draft", f"{where} says {typed[:40]!r}; give numbers from this draft, such as 1, 2")
    places = sorted(set(map(int, words)))
    for other in places:
        if other not in kept and f"title-{other}" in form:
            state = "is being removed" if f"remove-{other}" in form else "is empty"
            raise Refusal("bad_draft", f"{where} names Issue {other}, which {state}; change that link too")
    return places
