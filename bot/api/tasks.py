"""Tasks, their Runs and their controls."""

from pydantic import Field

from bot.api.operation import ApiCall, Parameters, operation
from dispatch.controls.base import Answer
from dispatch.controls.targets import Placement
from dispatch.refusal import Refusal
from dispatch.views.names import level_named
from dispatch.views.runs import RunView
from dispatch.views.tasks import TaskView


class AboutTask(Parameters):
    task: str
    """`acme/app#12`, `app#12` if unique, or the Issue's URL."""


class OfProject(Parameters):
    project: str | None = None
    """Only the tasks of this Project."""


class Placing(Parameters):
    priority: str | None = None
    """The level: `low`, `normal`, `high` or `critical`."""
    preempt: bool = False
    """Pause a low Run to make room. Critical tasks only."""
    flock: str | None = None
    """The flock to run in."""
    machine: str | None = None
    """The Machine to run on."""
    tags: tuple[str, ...] = Field(default=(), max_length=100)
    """The tags that its Machine needs."""
    now: bool = False
    """Start on `machine` at once, past every slot limit. Not for automation."""
    anyway: bool = False
    """Start anyway: override Pacing."""

    def placement(self) -> Placement:
        level = None if self.priority is None else level_named(self.priority)
        return Placement(level, self.flock, self.machine, self.tags, self.anyway, self.preempt, self.now)


class _Wanted(Parameters):
    text: str
    """What to do. Its first line is the Issue's title."""
    repo: str = ""
    """The Project to open the Issue in. It may be left out where there is only one."""


class NewTask(Placing, _Wanted):
    pass


class Dispatch(Placing, AboutTask):
    all: bool = False
    """For a plan: approve every open descendant. They wait in the fleet lane."""
    together: bool = False
    """As `all`, and the plan lands in one pull request."""


class Saying(AboutTask):
    text: str
    """What to tell the agent, in up to 20,000 characters."""


class Priority(AboutTask):
    level: str
    """`low`, `normal`, `high` or `critical`."""
    preempt: bool = False
    """Pause a low Run to make room. Critical tasks only."""


@operation("GET", "/api/tasks")
async def list_tasks(call: ApiCall, ask: OfProject) -> list[TaskView]:
    """Work in hand, then the queue, then what is blocked, then the latest that concluded."""
    project = None if ask.project is None else call.views.tasks.project_named(ask.project)
    return await call.views.tasks.listing(project)


@operation("POST", "/api/tasks/run")
async def run_task(call: ApiCall, ask: NewTask) -> Answer:
    """Open an Issue, approve it and target it."""
    project = call.views.tasks.project_named(ask.repo)
    return await call.controls.targets.run(project, ask.text, call.by, ask.placement())


@operation("POST", "/api/tasks/dispatch")
async def dispatch_task(call: ApiCall, ask: Dispatch) -> Answer:
    """Approve an Issue and queue it ahead of the fleet, or approve a whole plan."""
    ref, placement = call.views.tasks.named(ask.task), ask.placement()
    if not (ask.all or ask.together):
        return await call.controls.targets.dispatch(ref, call.by, placement)
    if placement != Placement():
        text = "a plan's children wait in the fleet lane, so all and together take no level and no placement"
        raise Refusal("bad_request", text)
    return await call.controls.plans.dispatch(ref, call.by, together=ask.together)


@operation("GET", "/api/tasks/why")
async def why(call: ApiCall, ask: AboutTask) -> Answer:
    """Where a task stands, and what it waits for."""
    return await call.controls.order.why(call.views.tasks.named(ask.task))


@operation("POST", "/api/tasks/priority")
async def set_priority(call: ApiCall, ask: Priority) -> Answer:
    """Change the level of a waiting task."""
    ref = call.views.tasks.named(ask.task)
    return await call.controls.order.priority(ref, level_named(ask.level), preempt=ask.preempt)


@operation("POST", "/api/tasks/say")
async def say_to_task(call: ApiCall, ask: Saying) -> Answer:
    """Steer a task's agent, answer its question, or ask it for a repair. The text is posted on the Issue."""
    return await call.controls.conversation.say(call.views.tasks.named(ask.task), call.by, ask.text)


@operation("POST", "/api/tasks/pause")
async def pause_task(call: ApiCall, ask: AboutTask) -> Answer:
    """Interrupt the agent and free its slot, keeping the checkout and the Thread."""
    return await call.controls.runs.pause(call.views.tasks.named(ask.task), call.by)


@operation("POST", "/api/tasks/resume")
async def resume_task(call: ApiCall, ask: AboutTask) -> Answer:
    """Queue a paused task in the targeted lane, to continue its Thread."""
    return await call.controls.runs.resume(call.views.tasks.named(ask.task), call.by)


@operation("POST", "/api/tasks/abort")
async def abort_task(call: ApiCall, ask: AboutTask) -> Answer:
    """End a task, keep its work on a rescue ref, and hand the Issue to a person."""
    return await call.controls.runs.abort(call.views.tasks.named(ask.task), call.by)


@operation("POST", "/api/tasks/retry")
async def retry_task(call: ApiCall, ask: AboutTask) -> Answer:
    """Approve a task again, with fresh attempts."""
    return await call.controls.runs.retry(call.views.tasks.named(ask.task), call.by)


@operation("POST", "/api/tasks/delete")
async def delete_task(call: ApiCall, ask: AboutTask) -> Answer:
    """Remove the transcripts and checkouts of a concluded task. Its cost still counts."""
    return await call.controls.runs.delete(call.views.tasks.named(ask.task), call.by)


@operation("GET", "/api/tasks/runs")
async def list_runs(call: ApiCall, ask: AboutTask) -> list[RunView]:
    """A task's Runs, oldest first."""
    return call.views.runs.of(call.controls.runs.known(call.views.tasks.named(ask.task)))
