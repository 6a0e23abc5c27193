"""Shared parts of the controls: the caller, the result, and looking up an Issue and its Task."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from dispatch.refusal import Refusal
from dispatch.task.events import TaskEvent
from dispatch.task.issue_sync import IssueSync
from dispatch.task.model import Task
from dispatch.task.service import TaskService
from dispatch.task.transition import is_queued
from dispatch.views.names import listed, named, offering
from dispatch.views.visibility import EVERYTHING, Visibility
from frontier.github.errors import GitHubError, Gone, Moved, NotFound, RateLimited
from frontier.reports import Project
from frontier.rules.issue_status import IssueStatus, Why
from frontier.rules.refs import Ref
from frontier.service import Frontier


class Actor(NamedTuple):
    name: str
    """A login, or a token's name."""
    login: str = ""
    """Set when it is a GitHub account, which then becomes the approver."""
    automation: bool = False
    at: float | None = None
    """When a comment said it. An Approval covers the text as it stood then."""
    request: str = ""
    """Names a request that is made again if a crash cuts it short."""
    visibility: Visibility = EVERYTHING
    """What an answer may tell them."""


@dataclass(frozen=True)
class Answer:
    message: str
    task: str | None = None
    url: str | None = None
    pos: int | None = None
    level: str | None = None


class TryLater(Refusal):
    """GitHub's rate limit refused the request, and ends at `retry_at`."""

    retry_at: float


@contextmanager
def asking_github(about: object) -> Iterator[None]:
    """Turn GitHub's errors into Refusals."""
    try:
        yield
    except (NotFound, Gone, Moved):
        raise Refusal("unknown_task", f"GitHub has no Issue {about}") from None
    except GitHubError as error:
        words = "github_unavailable", f"GitHub failed for {about} ({error}); try again"
        if not isinstance(error, RateLimited):
            raise Refusal(*words) from None
        refusal = TryLater(*words)
        refusal.retry_at = error.retry_at
        raise refusal from None


class IssueLookup:
    """Finds what a control names. Each Task is brought up to date with GitHub's news first."""

    def __init__(self, frontier: Frontier, tasks: TaskService, sync: IssueSync) -> None:
        self._frontier = frontier
        self._tasks = tasks
        self._sync = sync

    def project(self, name: str) -> Project:
        projects = self._frontier.projects()
        return projects[named("project", name, projects)]

    async def issue(self, ref: Ref) -> IssueStatus:
        """Asks GitHub only about an Issue that the Frontier is not following."""
        self.project(ref.project)
        if (issue := self._frontier.issue_status(ref)) is None:
            try:
                with asking_github(ref):
                    issue = await self._frontier.read(ref)
            except Refusal as refusal:
                raise self.unknown(refusal.message) if refusal.code == "unknown_task" else refusal from None
        self._sync.flush()
        return issue

    async def open_issue(self, ref: Ref) -> IssueStatus:
        if not (issue := await self.issue(ref)).open:
            raise Refusal("issue_closed", f"{ref} is closed; reopen it first")
        return issue

    async def reread(self, ref: Ref) -> None:
        """An Issue that was labelled a moment ago is a task, though no webhook or sweep has said so yet."""
        issue = self._frontier.issue_status(ref)
        if not self.active_task(ref) and not (issue and is_queued(self._tasks.get(ref), issue)):
            with suppress(GitHubError):
                await self._frontier.read(ref)
            self._sync.flush()

    def active_task(self, ref: Ref) -> Task | None:
        self._sync.flush()
        task = self._tasks.get(ref)
        return None if task and task.concluded else task

    def send(self, ref: Ref, event: TaskEvent) -> None:
        self._sync.flush()
        self._tasks.send(self.known(ref), event)

    async def approve(self, ref: Ref, by: Actor) -> None:
        with asking_github(ref):
            await self._frontier.approve(ref, by.login, by.at)
        self.approved(ref)

    def approved(self, ref: Ref) -> IssueStatus:
        """An Issue that was just approved. Raises a Refusal if the approval did not take."""
        self._sync.flush()
        issue = self._frontier.issue_status(ref)
        if not (issue and issue.approval):
            held = (issue and issue.held) or Why("closed", "it is closed")
            raise Refusal.because(held.reworded("not_approved", f"{ref} could not be approved: {{}}".format))
        return issue

    def known(self, ref: Ref) -> Ref:
        if self._frontier.issue_status(ref) or self._tasks.latest(ref):
            return ref
        raise self.unknown(f"{ref} is not one of Hostler's tasks")

    def unknown(self, what: str) -> Refusal:
        valid = {*self._tasks.open, *(each.ref for each in self._frontier.issue_statuses())}
        return offering("unknown_task", what, f"valid: {listed(sorted(valid))}")
