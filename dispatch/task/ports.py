"""What the Task's service needs of the packages above it. The wiring supplies them."""

from typing import Protocol

from dispatch.runner.spec import Outcome
from dispatch.task.facts import LandingFacts
from dispatch.task.model import Halt, Task
from frontier.rules.refs import Ref


class RunPort(Protocol):
    def halt_of(self, ref: Ref) -> Halt | None: ...

    def halt_issue(self, ref: Ref, why: Halt, message: str) -> None: ...


class CheckoutPort(Protocol):
    def release(self, name: str, unsaved: str | None, keep_for: float | None) -> None: ...

    def rescue(self, name: str, project: str, commit: str) -> None: ...


class LandingPort(Protocol):
    def facts(self, ref: Ref) -> LandingFacts | None: ...

    def deliver(self, task: Task, outcome: Outcome) -> None: ...

    def end(self, ref: Ref) -> None: ...

    def adopt(self, ref: Ref, approver: str, *, owes_a_fix: bool) -> None: ...

    def issue_changed(self, ref: Ref) -> None: ...

    async def issue_of(self, pull: Ref) -> Ref | None: ...
