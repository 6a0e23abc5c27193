"""What each form does: checks the viewer's rights, and calls the one control that does it."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import ValidationError

from bot.api.fleet import ProjectKeys
from bot.dashboard.drafts import draft_from
from bot.dashboard.forms import Form
from bot.dashboard.pages.sessions import seen_session
from bot.dashboard.signins import Viewer
from dispatch.controls.base import Actor, Answer
from dispatch.controls.fleet import FleetControls
from dispatch.controls.panel import Controls
from dispatch.controls.runs import RunControls
from dispatch.controls.targets import Placement
from dispatch.dispatcher import Dispatcher
from dispatch.refusal import Refusal, complaint_in
from dispatch.views.names import level_named, project_named, task_named
from frontier.rules.refs import Ref


class Done(NamedTuple):
    message: str = ""
    go: str | None = None
    """The page to show next, if it is another."""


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
        return project_named(self.field("project"), self._projects())

    def task(self) -> Ref:
        return task_named(self.field("task"), self._projects())

    def session(self) -> str:
        return seen_session(self.dispatcher, self.viewer.visibility, self.field("session")).id

    def fleet(self) -> FleetControls:
        self.viewer.visibility.needs_admin()
        return self.controls.fleet

    def _projects(self) -> list[str]:
        """To anyone who cannot write to it, a Project does not exist."""
        return self.viewer.visibility.among(self.dispatcher.frontier.projects())


Action = Callable[[Submission], Awaitable[Done]]


def control(use: Callable[[Submission], Awaitable[Answer]]) -> Action:
    async def action(act: Submission) -> Done:
        return Done((await use(act)).message)

    return action


def run_control(use: Callable[[RunControls, Ref, Actor], Awaitable[Answer]]) -> Action:
    return control(lambda act: use(act.controls.runs, act.task(), act.by))


def dispatch(*, anyway: bool) -> Action:
    return control(lambda act: act.controls.targets.dispatch(act.task(), act.by, Placement(anyway=anyway)))


async def set_project(act: Submission) -> Answer:
    fleet, project, priority = act.fleet(), act.project(), act.field("priority").strip()
    typed = {
        "priority": int(priority) if re.fullmatch(r"[-+]?[0-9]{1,12}", priority) else priority,
        "pacing": act.field("pacing"),
        "active": "active" in act.form,
    }
    try:
        keys = ProjectKeys.model_validate(typed | {"project": project}).model_dump(exclude={"project"})
    except ValidationError as error:
        problem = error.errors()[0]
        reason = complaint_in(problem)
        raise Refusal("bad_request", f"{problem['loc'][0]}: {reason}") from None
    # What is left alone stays out of the file, so that it goes on following [defaults].
    now = act.dispatcher.settings().project(project)
    stands = {"priority": now.priority, "pacing": now.pacing or "off", "active": now.active}
    changed = {key: value for key, value in keys.items() if value != stands[key]}
    return await fleet.set_project(project, changed) if changed else Answer("nothing has changed")


async def begin(act: Submission) -> Done:
    project, issue = act.project(), None
    if act.field("kind") == "ticketing" and act.field("issue").strip():
        issue = task_named(act.field("issue"), [project]).number
    sessions = act.dispatcher.sessions
    session = await sessions.begin(act.field("kind"), project, act.field("text"), act.by, issue)
    return Done(go=f"/sessions/{session.id}")


async def say(act: Submission) -> Done:
    name = act.session()
    if draft := draft_from(act.form):  # so that the agent answers the draft as it is on screen
        act.dispatcher.sessions.edit(name, draft)
    await act.dispatcher.sessions.say(name, act.field("text"))
    return Done()


async def stop(act: Submission) -> Done:
    await act.dispatcher.sessions.stop(act.session())
    return Done("the Turn is stopped")


async def save(act: Submission) -> Done:
    act.dispatcher.sessions.edit(act.session(), draft_from(act.form))
    return Done("the draft is saved")


async def confirm(act: Submission) -> Done:
    name, approve = act.session(), "approve" in act.form
    await act.dispatcher.sessions.confirm(name, draft_from(act.form), act.by, approve=approve)
    return Done()


async def delete(act: Submission) -> Done:
    await act.dispatcher.sessions.delete(act.session())
    return Done(go="/sessions")


ACTIONS: dict[str, dict[str, Action]] = {
    "fleet": {
        "scan": control(lambda act: act.fleet().scan()),
        "suspend": control(lambda act: act.fleet().suspend()),
        "resume": control(lambda act: act.fleet().resume()),
        "auto": control(lambda act: act.fleet().auto(act.field("on") == "true")),
    },
    "project": {
        "set": control(set_project),
        "adopt": control(lambda act: act.fleet().adopt(act.project())),
    },
    "task": {
        "dispatch": dispatch(anyway=False),
        "anyway": dispatch(anyway=True),
        "top": control(lambda act: act.controls.order.move(act.task())),
        "move": control(
            lambda act: act.controls.order.move(
                act.task(), to=act.dispatcher.views.queue.position_named(act.field("to"))
            )
        ),
        "level": control(
            lambda act: act.controls.order.priority(act.task(), level_named(act.field("level")))
        ),
        "pause": run_control(RunControls.pause),
        "resume": run_control(RunControls.resume),
        "abort": run_control(RunControls.abort),
        "retry": run_control(RunControls.retry),
        "delete": run_control(RunControls.delete),
    },
    "session": {"begin": begin, "say": say, "stop": stop, "save": save, "confirm": confirm, "delete": delete},
}
