"""What Hostler remembers of a checkout's commits and inspections. It lies where no sandbox can write."""

from typing import Any

from pydantic import BaseModel

from dispatch.files import replace_quickly
from dispatch.runner.spec import InspectionFinding
from dispatch.runner.workspace import Workspace


class Finished(BaseModel):
    """An agent's finished work that is still to be judged."""

    asked: str
    """The follow-up that it answered."""
    said: list[str]
    """Its final messages."""


class HistoryRecord(BaseModel):
    superseded: tuple[str, ...] = ()
    """Commits whose work the anchor holds, although it was written anew and does not descend from them."""
    dropped: tuple[str, ...] = ()
    """Commits that the work was built on until the target branch lost them."""
    present: tuple[InspectionFinding, ...] = ()
    """What the latest inspection found."""
    carried: tuple[InspectionFinding, ...] = ()
    """Earlier findings that the checkout can no longer show, as after it has moved or been replaced."""
    seen: frozenset[str] = frozenset()
    """The keys of all findings made here."""
    told: frozenset[str] = frozenset()
    """The keys of those that have gone back to the agent."""
    finished: Finished | None = None


class CheckoutHistory:
    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.folder / "history.json"
        stored = self._file.read_bytes() if self._file.exists() else b"{}"
        self.record = HistoryRecord.model_validate_json(stored)

    def note(self, **changes: Any) -> None:
        if (record := self.record.model_copy(update=changes)) != self.record:
            self.record = record
            replace_quickly(self._file, record.model_dump_json().encode())
