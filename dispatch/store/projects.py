"""Projects by GitHub's id for them. Other tables hold that id, so a rename changes one row."""

from collections.abc import Callable, Collection
from typing import Any

from sqlalchemy import JSON, Dialect, Integer, TypeDecorator, UnaryExpression, custom_op
from sqlmodel import Field, SQLModel

UNKNOWN = 0


class ProjectRow(SQLModel, table=True):
    __tablename__ = "project"

    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    name: str = Field(unique=True)
    former_names: list[str] = Field(default_factory=list, sa_type=JSON)
    """Kept for as long as the config uses them."""


class ProjectNames:
    """The `project` table, in memory."""

    def __init__(self, rows: list[ProjectRow], save: Callable[[ProjectRow], None]) -> None:
        self._rows = {row.id: row for row in rows}
        self._ids = {row.name: row.id for row in rows}
        self._save = save
        self.listeners: list[Callable[[str, str], None]] = []
        """Each is called after a rename with the old and the new name, to reload what it keeps by name."""

    def id_of(self, name: str) -> int:
        return self._ids.get(name, UNKNOWN)

    def name_of(self, project_id: int) -> str:
        return self._rows[project_id].name

    def all(self) -> Collection[str]:
        return self._ids.keys()

    def renames(self) -> dict[str, str]:
        """From each former name to the name now."""
        return {former: row.name for row in self._rows.values() for former in row.former_names}

    def record(self, project_id: int, name: str) -> None:
        """Note what a repository is called now."""
        if (holder := self._ids.get(name)) == project_id:
            return
        if holder is not None:
            # The name has passed to another repository. No repository's own name has a tilde.
            self._rename(self._rows[holder], f"{name}~{abs(holder)}", [])
        if row := self._rows.get(project_id):
            self._rename(row, name, [each for each in (*row.former_names, row.name) if each != name])
        else:
            self._rows[project_id], self._ids[name] = ProjectRow(id=project_id, name=name), project_id
            self._save(self._rows[project_id])

    def keep_former_names(self, wanted: Collection[str]) -> None:
        for row in self._rows.values():
            if (kept := [name for name in row.former_names if name in wanted]) != row.former_names:
                row.former_names = kept
                self._save(row)

    def _rename(self, row: ProjectRow, new: str, former_names: list[str]) -> None:
        old, row.name, row.former_names = row.name, new, former_names
        self._ids[new] = self._ids.pop(old)
        self._save(row)
        for listener in self.listeners:
            listener(old, new)


class ProjectKey(TypeDecorator[str]):
    """A column that stores a Project's id, and is read and queried by the Project's name."""

    impl = Integer
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> int | None:
        return None if value is None else _names(dialect).id_of(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> str | None:
        return None if value is None else _names(dialect).name_of(value)


def attach(names: ProjectNames, dialect: Dialect) -> None:
    """Give one database's `ProjectKey` columns their names. A column type is handed only the dialect."""
    vars(dialect)["project_names"] = names


def _names(dialect: Dialect) -> ProjectNames:
    names: ProjectNames = vars(dialect)["project_names"]
    return names


def project_column(*, primary_key: bool = False) -> Any:
    return Field(sa_type=ProjectKey, primary_key=primary_key)


def unindexed(project: Any) -> Any:
    """A `ProjectKey` column that SQLite will not search by, where an index of times is far narrower."""
    return UnaryExpression(project.expression, operator=custom_op("+"), type_=ProjectKey())
