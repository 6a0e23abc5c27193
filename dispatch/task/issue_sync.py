"""Turns what the Frontier sees on GitHub into events for the Tasks."""

from collections.abc import Callable, Collection
from contextlib import suppress

from dispatch.task.events import ClosedOrReopened, PlanFinished, Withdrawn
from dispatch.task.model import Phase
from dispatch.task.on_issue import events_for
from dispatch.task.ports import LandingPort
from dispatch.task.recovery import Recovery
from dispatch.task.service import TaskService
from frontier.background import Background, Coalescer
from frontier.github.errors import GitHubError, Gone, Moved, NotFound
from frontier.rules.issue_status import IssueStatus, Why
from frontier.rules.refs import Ref
from frontier.service import Frontier


class IssueSync:
    def __init__(
        self,
        frontier: Frontier,
        tasks: TaskService,
        recovery: Recovery,
        landings: LandingPort,
        background: Background,
    ) -> None:
        self._frontier = frontier
        self._tasks = tasks
        self._recovery = recovery
        self._landings = landings
        self._changed: dict[Ref, IssueStatus | None] = {}
        self._to_close = {task.ref for task in tasks.open.values() if task.phase is Phase.CLOSING}
        self._closing = Coalescer(background, "close", self._close)
        self.listeners: list[Callable[[Ref], None]] = []
        """Each is called once a change of that Issue has reached its Task."""
        tasks.listeners.append(self._note_closing)

    def note(self, refs: Collection[Ref]) -> None:
        """Buffer changes until `flush`, since the Frontier reports them in the middle of its own work."""
        for ref in refs:
            # A closed Issue's status is dropped right after it is announced, so keep it.
            self._changed[ref] = self._frontier.issue_status(ref) or self._changed.get(ref)

    def flush(self) -> None:
        """Send the events for the buffered changes. A pass and a control each begin with this."""
        while self._changed:
            changed, self._changed = self._changed, {}
            for ref, noted in changed.items():
                if issue := self._frontier.issue_status(ref) or noted:
                    self._follow(issue)
                for listener in self.listeners:
                    listener(ref)
        for ref in self._to_close:
            self._closing.poke(ref)

    def plan_finished(self, ref: Ref) -> None:
        self._tasks.send(ref, PlanFinished())

    async def audit(self) -> None:
        """Find the Tasks whose Issues or Projects went away unannounced, as they can in a crash."""
        frontier = self._frontier
        for ref, task in list(self._tasks.open.items()):
            project, issue = frontier.projects().get(ref.project), frontier.issue_status(ref)
            if project is None and frontier.discovered:
                self._withdraw(ref, f"{ref.project} is no longer watched")
            elif project and not project.fault and issue is None and task.approval:
                try:
                    self._follow(await frontier.read(ref))
                except (NotFound, Gone, Moved):
                    self._withdraw(ref, "the Issue is gone")
                except GitHubError:
                    continue
            elif issue and PlanFinished() in events_for(task, issue):
                self._follow(issue)

    def _follow(self, issue: IssueStatus) -> None:
        self._recovery.reconcile(issue)
        if task := self._tasks.get(issue.ref):
            for event in events_for(task, issue):
                if self._tasks.get(issue.ref):
                    self._tasks.send(issue.ref, event)
            self._landings.issue_changed(issue.ref)
        elif not issue.approval and (last := self._tasks.latest(issue.ref)) and last.phase is Phase.STOPPED:
            self._tasks.send(issue.ref, ClosedOrReopened())

    def _withdraw(self, ref: Ref, reason: str) -> None:
        self._tasks.send(ref, Withdrawn(Why("withdrawn", reason)))
        self._landings.issue_changed(ref)

    def _note_closing(self, ref: Ref) -> None:
        task = self._tasks.get(ref)
        (self._to_close.add if task and task.phase is Phase.CLOSING else self._to_close.discard)(ref)

    async def _close(self, ref: Ref) -> None:
        """Close the Issue of a job that has reported. A failure is tried again at the next pass."""
        self._note_closing(ref)
        if ref in self._to_close:
            with suppress(GitHubError):
                await self._frontier.close_issue(ref)
                self._withdraw(ref, "the Issue was closed")
