"""The SQLite file: opening it, transactions, and saving rows."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Executable, Table, bindparam, create_engine, delete, event, select
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import SQLModel

from dispatch.refusal import Refusal
from dispatch.store.backup import A_BACKUP
from dispatch.store.failure import StoreFailed, naming_failures
from dispatch.store.projects import ProjectNames, ProjectRow, attach

Row = TypeVar("Row", bound=SQLModel)
Answer = TypeVar("Answer")
ANSWERS_KEPT = 64


def table_of(model: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


@cache
def _upsert(model: type[SQLModel]) -> Executable:
    # Not INSERT OR REPLACE, which would resolve a clash on a unique index by deleting the other row.
    table = table_of(model)
    statement = insert(table)
    return statement.on_conflict_do_update(
        index_elements=list(table.primary_key), set_=dict(statement.excluded)
    )


@cache
def _lookup(model: type[SQLModel], *columns: str) -> Executable:
    """Built once, since that takes longer than running it. `IS` is an equality that also matches NULL."""
    table = table_of(model)
    return select(table).where(*(table.c[name].is_not_distinct_from(bindparam(name)) for name in columns))


class Database:
    """One connection, used from the event loop. A commit appends to the WAL and waits for no disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.failure: StoreFailed | None = None
        """Memory may now be ahead of the file, so every later transaction is refused."""
        self.on_failure: Callable[[StoreFailed], None] | None = None
        self._writes: Counter[type[SQLModel]] = Counter()
        self._answers = lru_cache(ANSWERS_KEPT)(lambda _writes, query, *asked: query(self, *asked))
        self._engine = create_engine(URL.create("sqlite", database=str(path)))
        event.listen(self._engine, "connect", _configure)
        event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        with naming_failures(path):
            self._connection = self._engine.connect()
        self._migrate()
        self.projects = ProjectNames(self.find(ProjectRow), self.save)
        attach(self.projects, self._engine.dialect)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """All or nothing. An inner one joins the outer one. Never await inside it."""
        self._check()
        try:
            with (
                naming_failures(self.path),
                nullcontext() if self._connection.in_transaction() else self._connection.begin(),
            ):
                yield self._connection
                self._check()  # the caller may have caught an inner one's failure
        except StoreFailed as failure:
            if self.failure is None:
                self.failure = failure
                if self.on_failure:
                    self.on_failure(failure)
            raise

    def save(self, row: SQLModel) -> None:
        self._writes[type(row)] += 1
        with self.transaction() as connection:
            connection.execute(
                _upsert(type(row)), {name: getattr(row, name) for name in type(row).model_fields}
            )

    def append(self, row: SQLModel) -> None:
        """Insert a row, unless its key is taken."""
        self._writes[type(row)] += 1
        with self.transaction() as connection:
            connection.execute(insert(table_of(type(row))).on_conflict_do_nothing(), row.model_dump())

    def find(self, model: type[Row], **equal: object) -> list[Row]:
        return self.rows(model, _lookup(model, *equal), equal)

    def first(self, model: type[Row], **equal: object) -> Row | None:
        return next(iter(self.find(model, **equal)), None)

    def rows(
        self, model: type[Row], query: Executable, values: Mapping[str, object] | None = None
    ) -> list[Row]:
        with self.transaction() as connection:
            return [model(**row) for row in connection.execute(query, values).mappings()]

    def delete(self, model: type[SQLModel], **equal: object) -> None:
        self._writes[model] += 1
        with self.transaction() as connection:
            connection.execute(delete(table_of(model)).filter_by(**equal))

    def cached(
        self, query: Callable[..., Answer], tables: Iterable[type[SQLModel]], *asked: Hashable
    ) -> Answer:
        """`query(self, *asked)`, which runs again only after a write to one of the tables, or a rename.

        Only writes by `save`, `append` and `delete` count. The answer is shared, so do not change it.
        """
        writes = self._writes[ProjectRow], *(self._writes[table] for table in tables)
        answer: Answer = self._answers(writes, query, *asked)
        return answer

    def is_backup(self) -> bool:
        with self.transaction() as connection:
            return bool(connection.exec_driver_sql("PRAGMA user_version").scalar() == A_BACKUP)

    def mark_in_use(self) -> None:
        with self.transaction() as connection:
            connection.exec_driver_sql("PRAGMA user_version = 0")

    def close(self) -> None:
        self._connection.close()
        self._engine.dispose()

    def _check(self) -> None:
        if self.failure:
            raise StoreFailed(self.failure.message)

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "dispatch.store:migrations")
        with self.transaction() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                message = f"{self.path} was written by a newer Hostler ({error}); upgrade Hostler"
                raise Refusal("store_too_new", message) from None


def _configure(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # the driver would leave migrations outside the transaction
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=NORMAL")
