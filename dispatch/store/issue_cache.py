"""The Frontier's cache. It is only ever loaded whole, so each record is one JSON document."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlmodel import Field, SQLModel

from dispatch.store.database import Database, table_of
from frontier.rules.issue import Issue
from frontier.rules.refs import Ref
from frontier.storage import CommentState, Watch

WATCH, ISSUE, COMMENT_STATE = TypeAdapter(Watch), TypeAdapter(Issue), TypeAdapter(CommentState)


class CachedDocument(SQLModel, table=True):
    __tablename__ = "mirrored"

    kind: str = Field(primary_key=True)
    project: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    document: str


class IssueCacheStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._table = table_of(CachedDocument)
        self._replace = self._table.insert().prefix_with("OR REPLACE")

    def transaction(self) -> AbstractContextManager[object]:
        return self._db.transaction()

    def watches(self) -> Iterator[Watch]:
        return map(WATCH.validate_json, self._documents("watch"))

    def issues(self) -> Iterator[Issue]:
        return map(ISSUE.validate_json, self._documents("issue"))

    def comment_states(self) -> Iterator[CommentState]:
        return map(COMMENT_STATE.validate_json, self._documents("voice"))

    def save_watch(self, watch: Watch) -> None:
        with self._db.transaction():
            self._save("watch", [(Ref(watch.name, 0), WATCH.dump_json(watch))])
            self._db.projects.record(watch.id, watch.name)

    def save_issues(self, issues: Iterable[Issue]) -> None:
        self._save("issue", [(each.ref, ISSUE.dump_json(each, exclude_defaults=True)) for each in issues])

    def save_comment_state(self, state: CommentState) -> None:
        self._save("voice", [(state.ref, COMMENT_STATE.dump_json(state))])

    def drop_watch(self, project: str) -> None:
        self._db.delete(CachedDocument, kind="watch", project=project)

    def drop_issue(self, ref: Ref) -> None:
        self._db.delete(CachedDocument, kind="issue", **ref._asdict())

    def drop_comment_state(self, ref: Ref) -> None:
        self._db.delete(CachedDocument, kind="voice", **ref._asdict())

    def rename(self, old: str, new: str) -> None:
        """The cache goes by names, as the texts of Issues do."""
        rename = self._table.update().prefix_with("OR REPLACE").filter_by(project=old)
        with self._db.transaction() as connection:
            connection.execute(rename.values(project=new))

    def start_over(self, now: float) -> None:
        """Keep only which Projects are watched. No comment from before now is passed on."""
        self._db.delete(CachedDocument, kind="issue")
        self._db.delete(CachedDocument, kind="voice")
        for watch in self.watches():
            watch.synced, watch.comments_since, watch.comments_seen = False, int(now) + 1, {}
            self.save_watch(watch)

    def _documents(self, kind: str) -> list[str]:
        with self._db.transaction() as connection:
            return list(connection.scalars(select(self._table.c.document).filter_by(kind=kind)))

    def _save(self, kind: str, documents: list[tuple[Ref, bytes]]) -> None:
        if documents:
            rows = [{"kind": kind, **ref._asdict(), "document": json.decode()} for ref, json in documents]
            with self._db.transaction() as connection:
                connection.execute(self._replace, rows)
