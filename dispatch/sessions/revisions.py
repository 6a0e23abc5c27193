"""Changes to a session's draft. Nobody's edits are replaced without a question and a notice. Pure."""

from collections.abc import Collection
from typing import NamedTuple

from dispatch.refusal import NeedsConsent
from dispatch.sessions.draft import DraftIssue, as_text
from dispatch.store.sessions import Session


class DraftEdit(NamedTuple):
    issues: list[DraftIssue]
    by: str
    revision: int
    """The revision that the person began from."""
    agreed: Collection[str] = ()
    """The keys of the questions that they have said yes to."""


def is_stored(session: Session, issues: list[DraftIssue]) -> bool:
    return [issue.model_dump() for issue in issues] == session.draft


def revise(session: Session, issues: list[DraftIssue], by: str = "") -> None:
    """Makes these Issues the draft. `by` is empty for the agent."""
    if not is_stored(session, issues):
        session.draft = [issue.model_dump() for issue in issues]
        session.revision, session.revised_by = session.revision + 1, by


def apply_edit(session: Session, edit: DraftEdit) -> None:
    """Asks before it replaces a revision that the person has not seen, and keeps that in the conversation."""
    if edit.revision != session.revision and not is_stored(session, edit.issues):
        other, key = session.revised_by or "the agent", f"replace-{session.revision}"
        if key not in edit.agreed:
            raise NeedsConsent(
                key, f"meanwhile {other} has changed the draft. Replace that version with yours?"
            )
        notice = f"{edit.by} replaced {other}'s version of the draft."
        note = {"role": "note", "text": notice, "replaced": as_text(session.draft)}
        session.messages = [*session.messages, note]
    revise(session, edit.issues, edit.by)
