"""Who asks for a control, what they are told, and how what they name is found."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from dispatch.controls.names import listed, named
from dispatch.parts import Parts
from dispatch.refusal import Refusal
from dispatch.store.records import Task
from frontier.github.errors import GitHubError, Gone, Moved, NotFound
from frontier.reports import Project
from frontier.rules.issue_status import IssueStatus
from frontier.rules.refs import Ref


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


@dataclass(frozen=True)
class Answer:
    message: str
    task: str | None = None
    url: str | None = None
    pos: int | None = None
    level: str | None = None


@contextmanager
def asking_github(about: object) -> Iterator[None]:
    try:
        yield
    except (NotFound, Gone, Moved):
        raise Refusal("unknown_task", f"GitHub has no Issue {about}") from None
    except GitHubError as error:
        raise Refusal("github_unavailable", f"GitHub failed for {about} ({error}); try again") from None


class Control:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._core = parts.core

    async def _issue_status(self, ref: Ref) -> IssueStatus:
        """Asks GitHub only about an Issue that the Frontier is not following."""
        self._project(ref.project)
        if (issue_status := self._core.frontier.issue_status(ref)) is None:
            try:
                with asking_github(ref):
                    issue_status = await self._core.frontier.read(ref)
            except Refusal as refusal:
                raise self._unknown(refusal.message) if refusal.code == "unknown_task" else refusal from None
        self._parts.catch_up()
        return issue_status

    async def _look_again(self, ref: Ref) -> None:
        """An Issue that was labelled a moment ago is a task, though no webhook or sweep has said so yet."""
        if not self._open_task(ref) and str(ref) not in self._parts.tasks.queue:
            with suppress(GitHubError):
                await self._core.frontier.read(ref)
            self._parts.catch_up()

    async def _open_issue_status(self, ref: Ref) -> IssueStatus:
        if not (issue_status := await self._issue_status(ref)).open:
            raise Refusal("issue_closed", f"{ref} is closed; reopen it first")
        return issue_status

    async def _approve(self, ref: Ref, by: Actor) -> None:
        with asking_github(ref):
            issue_status = await self._core.frontier.approve(ref, by.login, by.at)
        self._parts.catch_up()
        if issue_status.approval is None:
            reason = issue_status.held.text if issue_status.held else "it is closed"
            raise Refusal("not_approved", f"{ref} could not be approved: {reason}")

    def _project(self, name: str) -> Project:
        projects = self._core.frontier.projects()
        return projects[named("project", name, projects)]

    def _open_task(self, ref: Ref) -> Task | None:
        self._parts.catch_up()
        task = self._parts.tasks.get(ref)
        return None if task and task.concluded else task

    def _wrong_phase(self, code: str, ref: Ref, needs: str) -> Refusal:
        """For a control that does not apply to the Issue as it stands."""
        parts = self._parts
        task = parts.tasks.latest(ref)
        if str(ref) in parts.tasks.queue:
            state = "queued"
        elif task:
            state = {"landing": "in review", "asking": "waiting for an answer"}.get(task.phase, task.phase)
        elif issue_status := self._core.frontier.issue_status(ref):
            state = f"held: {issue_status.held.text}" if issue_status.held else "not queued"
        else:
            return self._unknown(f"{ref} is not one of Hostler's tasks")
        return Refusal(code, f"{needs}, and {ref} is {state}")

    def _unknown(self, what: str) -> Refusal:
        valid = {*self._parts.tasks.open, *(each.ref for each in self._core.frontier.issue_statuses())}
        return Refusal("unknown_task", f"{what}; valid: {listed(sorted(valid))}")
