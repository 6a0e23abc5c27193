"""Short ways to say what the Dispatch scenarios do and see."""

import pytest

from dispatch.controls.base import Actor
from dispatch.controls.targets import Placement
from dispatch.views.queue import row_view
from frontier.rules.refs import Ref

OPERATOR = Actor("operator")
ONE_SLOT = pytest.mark.config("[machines.local]\nmax_agents = 1")
UNPACED = pytest.mark.config('[defaults]\npacing = "off"')
AUTO_OFF = pytest.mark.config("[fleet]\nauto_dispatch = false")
READY, IN_PROGRESS, IN_REVIEW = {"ready-for-agent"}, {"agent-in-progress"}, {"agent-in-review"}
STOPPED = {"ready-for-human"}


def ref(issue):
    return Ref.parse(issue.ref)


def refs(*issues):
    return [issue.ref for issue in issues]


def started(world):
    """The Issue of each prompt that an agent was given, in order."""
    return [prompt.issue for prompt in world.model.prompts]


def running(world):
    return sorted(world.dispatcher.runs.live)


def fleet(world):
    world.dispatcher.reload_config()
    return world.dispatcher.views.fleet.status()


def queue(world):
    return [row_view(each, world.clock.now()) for each in world.dispatcher.views.queue.planned()]


def row(world, issue):
    return next(row for row in queue(world) if row["task"] == issue.ref)


def task(world, issue):
    return world.dispatcher.tasks.latest(ref(issue))


def said(issue):
    return "\n".join(comment.body for comment in issue.comments).replace("\\", "")


async def backlog(world, count, **options):
    return [await world.approve(f"Task {number}", **options) for number in range(1, count + 1)]


async def start(world, title="In flight", **options):
    issue = await world.approve(title, **options)
    await world.settle()
    return issue


async def dispatch(world, issue, **placement):
    await world.settle()
    await world.dispatcher.controls.targets.dispatch(ref(issue), OPERATOR, Placement(**placement))
    await world.settle()


async def command(world, issue, text):
    await issue.comment(text)
    await world.settle()


async def finish(world, issue=None):
    world.model.release(issue and issue.ref)
    await world.settle()
