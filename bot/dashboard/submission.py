"""A posted form together with who posted it, and what acting on it gives."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from bot.dashboard.forms import Form
from bot.dashboard.signins import Viewer
from dispatch.controls.base import Actor
from dispatch.controls.fleet import FleetControls
from dispatch.controls.panel import Controls
from dispatch.dispatcher import Dispatcher
from dispatch.views.names import project_named, task_named
from frontier.rules.refs import Ref


class Done(NamedTuple):
    message: str = ""
    go: str | None = None
    """The page to show next, if it is another."""
    revision: int | None = None
    """The revision under which the form's editor was stored."""


@dataclass(frozen=True)
class Submission:
    dispatcher: Dispatcher
    viewer: Viewer
    form: Form

    @property
    def controls(self) -> Controls:
        return self.dispatcher.controls

    @property
    def by(self) -> Actor:
        return self.viewer.actor

    def field(self, name: str) -> str:
        return self.form.get(name, "")

    def project(self) -> str:
        return project_named(self.field("project"), self.projects())

    def task(self) -> Ref:
        """Named in full, or by a number that was typed on its Project's page."""
        typed = self.field("task").strip()
        if self.field("project") and typed.removeprefix("#").isdigit():
            typed = f"{self.project()}#{typed.removeprefix('#')}"
        return task_named(typed, self.projects())

    def fleet(self) -> FleetControls:
        self.viewer.visibility.needs_admin()
        return self.controls.fleet

    def projects(self) -> list[str]:
        """To anyone who cannot write to it, a Project does not exist."""
        return self.viewer.visibility.among(self.dispatcher.frontier.projects())


Action = Callable[[Submission], Awaitable[Done]]
