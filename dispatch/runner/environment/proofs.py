"""Remembers whether each found test command has passed on its Project's base."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from dispatch.files import replace_quickly


class Proof(BaseModel):
    tried_on: str
    """The commit and the Environment. A command that failed is tried again when either changes."""
    failure: str | None = None
    too_slow: bool = False


STORED = TypeAdapter(dict[str, Proof])


class Proofs:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.under_way: dict[int, asyncio.Task[None]] = {}
        """By Project."""

    def of(self, project_id: int) -> dict[str, Proof]:
        """By command."""
        try:
            return STORED.validate_json(self._file(project_id).read_bytes())
        except (FileNotFoundError, ValidationError):
            return {}

    def due(self, project_id: int, commands: Sequence[str], trying_on: str) -> list[str]:
        known = self.of(project_id)
        return [
            command
            for command in commands
            if not (proof := known.get(command)) or (proof.failure and proof.tried_on != trying_on)
        ]

    def note(self, project_id: int, command: str, proof: Proof) -> None:
        file = self._file(project_id)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_quickly(file, STORED.dump_json(self.of(project_id) | {command: proof}))

    def _file(self, project_id: int) -> Path:
        return self._root / str(project_id) / "proofs.json"
