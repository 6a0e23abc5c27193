"""Filtering the queue. The CLI does this too, on the stored queue, so it imports nothing of the server."""

from collections.abc import Mapping
from typing import Any, TypeVar

from dispatch.views.names import named, project_named

STORED_QUEUE = "queue.json"

Names = Mapping[str, list[str]]
"""What is valid for `flock`, `machine` and `project`."""
AnyRow = TypeVar("AnyRow", bound=Mapping[str, Any])


def filtered(
    rows: list[AnyRow], valid: Names, flock: str | None, machine: str | None, project: str | None
) -> list[AnyRow]:
    for kind, typed in (("flock", flock), ("machine", machine), ("project", project)):
        if typed is not None:
            name = project_named(typed, valid[kind]) if kind == "project" else named(kind, typed, valid[kind])
            rows = [row for row in rows if row[kind] == name]
    return rows
