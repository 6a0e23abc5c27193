"""What each form does: checks the viewer's rights, and calls the one control that does it."""

import re
from collections.abc import Awaitable, Callable

from pydantic import ValidationError

from bot.api.fleet import ProjectKeys
from bot.dashboard.session_actions import SESSION_ACTIONS
from bot.dashboard.submission import Action, Done, Submission
from dispatch.controls.base import Actor, Answer
from dispatch.controls.runs import RunControls
from dispatch.controls.targets import Placement
from dispatch.refusal import Refusal, complaint_in
from dispatch.views.names import level_named
from frontier.rules.refs import Ref


def control(use: Callable[[Submission], Awaitable[Answer]]) -> Action:
    async def action(act: Submission) -> Done:
        return Done((await use(act)).message)

    return action


def run_control(use: Callable[[RunControls, Ref, Actor], Awaitable[Answer]]) -> Action:
    return control(lambda act: use(act.controls.runs, act.task(), act.by))


def dispatch(*, anyway: bool) -> Action:
    return control(lambda act: act.controls.targets.dispatch(act.task(), act.by, Placement(anyway=anyway)))


async def try_commands(act: Submission) -> Answer:
    act.viewer.visibility.needs_admin()
    return await act.controls.environments.try_commands(act.project())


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


ACTIONS: dict[str, dict[str, Action]] = {
    "fleet": {
        "scan": control(lambda act: act.fleet().scan()),
        "suspend": control(lambda act: act.fleet().suspend()),
        "resume": control(lambda act: act.fleet().resume()),
        "auto": control(lambda act: act.fleet().auto(act.field("on") == "true")),
    },
    "project": {
        "set": control(set_project),
        "try": control(try_commands),
        "adopt": control(lambda act: act.fleet().adopt(act.project())),
        "resume": control(lambda act: act.fleet().resume_project(act.project())),
    },
    "task": {
        "dispatch": dispatch(anyway=False),
        "anyway": dispatch(anyway=True),
        "all": control(lambda act: act.controls.plans.dispatch(act.task(), act.by, together=False)),
        "together": control(lambda act: act.controls.plans.dispatch(act.task(), act.by, together=True)),
        "top": control(lambda act: act.controls.order.move(act.task())),
        "move": control(
            lambda act: act.controls.order.move(
                act.task(), to=act.dispatcher.views.queue.position_named(act.field("to"))
            )
        ),
        "level": control(
            lambda act: act.controls.order.priority(act.task(), level_named(act.field("level")))
        ),
        "release": control(lambda act: act.controls.order.hold(act.task(), held=False)),
        "say": control(lambda act: act.controls.conversation.say(act.task(), act.by, act.field("text"))),
        "pause": run_control(RunControls.pause),
        "resume": run_control(RunControls.resume),
        "abort": run_control(RunControls.abort),
        "retry": run_control(RunControls.retry),
        "delete": run_control(RunControls.delete),
    },
    "session": SESSION_ACTIONS,
}
