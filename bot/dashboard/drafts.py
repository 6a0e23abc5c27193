"""Reads the draft editor's fields. Pure."""

import re
from itertools import count, takewhile

from bot.dashboard.forms import Form
from dispatch.refusal import Refusal

PLACES = re.compile(r"[0-9]{1,4}(?![0-9])")


def draft_from(form: Form) -> list[dict[str, object]]:
    """Without the Issues that are removed or blank, and with the links renumbered to match."""
    shown = list(takewhile(lambda place: f"title-{place}" in form, count(1)))
    kept = [
        place
        for place in shown
        if f"remove-{place}" not in form and (form[f"title-{place}"] + form.get(f"body-{place}", "")).strip()
    ]
    now_at = {place: new for new, place in enumerate(kept, 1)}

    def links(field: str, place: int) -> list[int]:
        named = _places(form.get(f"{field}-{place}", ""), place, len(shown))
        return [now_at[other] for other in named if other in now_at]

    return [
        {
            "title": form[f"title-{place}"],
            "body": form.get(f"body-{place}", ""),
            "parent": next(iter(links("parent", place)), None),
            "blocked_by": links("after", place),
            "decision": f"decision-{place}" in form,
        }
        for place in kept
    ]


def _places(typed: str, place: int, most: int) -> list[int]:
    # `#2` is refused: it reads as an Issue on GitHub, and would link to another.
    words = [word for word in re.split(r"[\s,;]+", typed.lower()) if word not in ("", "and")]
    if not all(PLACES.fullmatch(word) and 1 <= int(word) <= most for word in words):
        message = f"Issue {place} names {typed[:40]!r}; give places in this draft, such as 1, 2"
        raise Refusal("bad_draft", message)
    return sorted(set(map(int, words)))
