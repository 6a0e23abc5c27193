"""All the controls in one place. Each raises a Refusal, or returns an Answer."""

from dispatch.controls.fleet import FleetControls
from dispatch.controls.jobs import JobControls
from dispatch.controls.names import position_named, project_named, task_named
from dispatch.controls.order import OrderControls
from dispatch.controls.runs import RunControls
from dispatch.controls.targets import TargetControls
from dispatch.controls.tokens import TokenControls
from dispatch.parts import Parts
from frontier.rules.refs import Ref


class Controls:
    def __init__(self, parts: Parts) -> None:
        self._frontier = parts.core.frontier
        self._tasks = parts.tasks
        self._landings = parts.landings
        self.runs = RunControls(parts)
        self.targets = TargetControls(parts)
        self.order = OrderControls(parts)
        self.fleet = FleetControls(parts)
        self.jobs = JobControls(parts, self.targets)
        self.tokens = TokenControls(parts)

    def task_named(self, text: str) -> Ref:
        """One of Hostler's pull requests stands for its Issue."""
        ref = task_named(text, self._frontier.projects())
        return self._landings.known_issue_of(ref) or ref

    def project_named(self, text: str) -> str:
        return project_named(text, self._frontier.projects())

    def position_named(self, text: str) -> int:
        return position_named(text, len(self._tasks.queue))
