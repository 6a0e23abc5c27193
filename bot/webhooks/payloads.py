"""The few fields of GitHub's payloads that Hostler reads. The decoder skips the rest unbuilt."""

from typing import Annotated

from msgspec import Meta, Struct


class Anything(Struct):
    pass


class Repository(Struct):
    full_name: str


class Numbered(Struct):
    number: Annotated[int, Meta(gt=0, lt=2**31)]


class Account(Struct):
    login: str


class App(Struct):
    id: int | None = None


class Event(Struct, kw_only=True):
    repository: Repository
    action: str = ""
    sender: Account | None = None

    def project(self, other: Repository | None = None) -> str:
        return (other or self.repository).full_name.lower()


class Transfer(Struct):
    new_issue: Numbered | None = None
    new_repository: Repository | None = None


class Issues(Event):
    issue: Numbered
    changes: Transfer | None = None


class Dependencies(Event):
    blocked_issue: Numbered | None = None
    blocked_issue_repo: Repository | None = None


class SubIssues(Event):
    parent_issue: Numbered | None = None
    sub_issue: Numbered | None = None
    parent_issue_repo: Repository | None = None
    sub_issue_repo: Repository | None = None


class Pull(Event):
    pull_request: Numbered


class Check(Struct):
    id: int
    head_sha: str
    external_id: str | None = None
    app: App | None = None


class Button(Struct):
    identifier: str


class CheckRun(Event):
    check_run: Check
    requested_action: Button | None = None


class CheckSuite(Event):
    check_suite: Check


class Status(Event):
    sha: str


class Push(Event):
    ref: str
