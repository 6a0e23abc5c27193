"""The tokens that reach the API. Only their digests are kept."""

from enum import StrEnum

from sqlalchemy import String
from sqlmodel import Field, SQLModel


class Kind(StrEnum):
    PERSON = "person"
    AUTOMATION = "automation"
    MACHINE = "machine"


class Token(SQLModel, table=True):
    name: str = Field(primary_key=True)
    digest: str = Field(unique=True)
    kind: str = Field(sa_type=String)
    machine: str | None = None
    created: float
    created_by: str
