"""The few fields of GitHub's payloads that Hostler reads. The decoder skips the rest unbuilt."""

from typing import Annotated

from msgspec import Meta, Struct


class Anything(Struct):
    pass


class RepositoryPayload(Struct):
    full_name: str


class Numbered(Struct):
    number: Annotated[int, Meta(gt=0, lt=2**31)]


class Account(Struct):
    login: str


class AppPayload(Struct):
    id: int | None = None


class EventPayload(Struct, kw_only=True):
    repository: RepositoryPayload
    action: str = ""
    sender: Account | None = None

    def project(self, other: RepositoryPayload | None = None) -> str:
        return (other or self.repository).full_name.lower()


class Transfer(Struct):
    new_issue: Numbered | None = None
    new_repository: RepositoryPayload | None = None


class IssuesPayload(EventPayload):
    issue: Numbered
    changes: Transfer | None = None


class Dependencies(EventPayload):
    blocked_issue: Numbered | None = None
    blocked_issue_repo: RepositoryPayload | None = None


class SubIssues(EventPayload):
    parent_issue: Numbered | None = None
    sub_issue: Numbered | None = None
    parent_issue_repo: RepositoryPayload | None = None
    sub_issue_repo: RepositoryPayload | None = None


class PullChanges(Struct):
    base: Anything | None = None


class PullPayload(EventPayload):
    pull_request: Numbered
    after: str = ""
    changes: PullChanges | None = None


class CheckPayload(Struct):
    id: int
    head_sha: str
    external_id: str | None = None
    app: AppPayload | None = None


class Button(Struct):
    identifier: str


class CheckRun(EventPayload):
    check_run: CheckPayload
    requested_action: Button | None = None


class CheckSuite(EventPayload):
    check_suite: CheckPayload


class StatusPayload(EventPayload):
    sha: str


class Push(EventPayload):
    ref: str
