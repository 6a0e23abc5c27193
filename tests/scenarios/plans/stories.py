"""What the stories about plans share."""

import pytest

from dispatch.plans.comments import REST
from frontier.rules.markdown import visible
from tests.scenarios.landing.stories import noticed

DIAMONDS = [[] for _ in range(4)] + [[place - 4, place - 4 + (1, -1)[place % 2]] for place in range(4, 20)]
"""Five layers of four, each child blocked by two of the layer above."""
one_repository = pytest.mark.repos("acme/app")


async def plan_of(world, *blockers, title="Build the shop"):
    """A plan and its children. Each argument lists the places of one child's blockers."""
    plan, children = await world.open_issue(title), []
    for place, earlier in enumerate(blockers):
        body = "\n".join(f"Blocked by #{children[each].number}" for each in earlier)
        children.append(await world.open_issue(f"Step {place}", body))
        await plan.add_sub_issue(children[-1])
    return plan, children


async def say(world, issue, text):
    comment = await issue.comment(text)
    await noticed(world)
    return comment


async def together(world, *blockers):
    plan, children = await plan_of(world, *blockers)
    await say(world, plan, "/dispatch together")
    return plan, children


def plan_pulls(world, plan):
    return [pull for pull in world.repo.pulls if pull.head.startswith(f"hostler/plan-{plan.number}")]


def pulls_of(world, issue):
    return [pull for pull in world.repo.pulls if pull.head == f"hostler/issue-{issue.number}"]


def is_in(world, child):
    merged = [pull for pull in pulls_of(world, child) if pull.merged and "/plan-" in pull.base]
    return bool(merged) and (child.state, child.labels) == ("open", {"agent-in-review"})


def runs(world, *issues):
    return [len(world.model.prompts_for(issue.ref)) for issue in issues]


async def files_on(world, branch="main"):
    return set((await world.repo.git("ls-tree", "--name-only", branch)).split()) - {"README.md"}


def work_of(*issues):
    """The files that the scripted agent writes for these Issues."""
    return {f"issue-{issue.number}.md" for issue in issues}


async def status(world, issue):
    await world.advance(REST)
    [body] = [each.body for each in issue.comments if each.body.startswith("<!-- hostler:status")]
    return "".join(letter for letter in visible(body) if letter not in "\\\u200b\u2060")
