"""Small pieces of the fleet's state, such as Suspend or a parked Credential, by kind and name."""

from typing import Any

from sqlalchemy import JSON, delete
from sqlmodel import Field, SQLModel, col

from dispatch.store.database import Database
from frontier.clock import Clock


class Fact(SQLModel, table=True):
    kind: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    value: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    at: float


class FactStore:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        self.transaction = db.transaction

    def all(self, kind: str) -> dict[str, dict[str, Any]]:
        return {fact.name: fact.value for fact in self._db.find(Fact, kind=kind)}

    def get(self, kind: str, name: str) -> dict[str, Any] | None:
        fact = self._db.first(Fact, kind=kind, name=name)
        return fact.value if fact else None

    def has(self, kind: str, name: str) -> bool:
        return self.get(kind, name) is not None

    def put(self, kind: str, name: str, value: dict[str, Any] | None = None) -> None:
        self._db.save(Fact(kind=kind, name=name, value=value or {}, at=self._clock.now()))

    def delete(self, kind: str, name: str) -> None:
        self._db.delete(Fact, kind=kind, name=name)

    def expire(self, kind: str, age: float) -> None:
        before = self._clock.now() - age
        with self._db.transaction() as connection:
            connection.execute(delete(Fact).where(col(Fact.kind) == kind, col(Fact.at) < before))
