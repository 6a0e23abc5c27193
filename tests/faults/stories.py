"""Lives of an Issue, and what must be true at each stage whatever befell the server on the way.

A story yields after each thing that a person does, with the state that Hostler is then to reach.
"""

from tests.model import Hold, Say, Shell, Write
from tests.scenarios.plans.stories import files_on, is_in, plan_of, plan_pulls, pulls_of, work_of

SWEEP = 60
MOST_SWEEPS = 3
MERGING = {"landing": "merge", "checks": ["ci"]}


def statuses(issue):
    return [comment.body for comment in issue.comments if comment.body.startswith("<!-- hostler:status")]


def announcements(issue):
    return [comment.body for comment in issue.comments if comment.body.startswith("<!-- hostler:key")]


def shows(issue, label, status):
    """Exactly this label, and exactly one status comment, which says this."""
    return issue.labels == ({label} if label else set()) and [status in body for body in statuses(issue)] == [
        True
    ]


async def assert_one_of_each(world, issue):
    (pull,) = world.repo.pulls
    assert set(await world.repo.branches()) == {"main", f"hostler/issue-{issue.number}"}
    assert [check.name for check in pull.checks].count("Hostler") == 1


async def repaired_and_merged(world):
    def agent(prompt):
        if "the total is off by one" in prompt.text:
            return [Write("total.txt", "Right\n"), Say("Mended the total.")]
        return [Write("total.txt", "Wrong\n"), Say("Title: Add the total")]

    world.model.default = agent
    issue = await world.approve()
    yield lambda: shows(issue, "agent-in-review", "**In review**")
    await assert_one_of_each(world, issue)

    pull = issue.pull_request
    red, prompts = pull.head_sha, len(world.model.prompts)
    await pull.check("ci", "failure", log="the total is off by one")
    yield lambda: pull.head_sha != red and shows(issue, "agent-in-review", "**In review**")
    assert all("off by one" in prompt.text for prompt in world.model.prompts[prompts:])
    assert len(announcements(pull)) == 1

    prompts = len(world.model.prompts)
    await pull.check("ci", "success")
    yield lambda: issue.state == "closed" and shows(issue, None, "**Done**")
    await assert_one_of_each(world, issue)
    assert (pull.merged_by, len(world.model.prompts)) == ("hostler[bot]", prompts)
    assert await world.repo.read("total.txt") == "Right\n"
    assert (len(announcements(issue)), len(announcements(pull))) == (0, 1)


async def asked_and_answered(world):
    def agent(prompt):
        if "Make it teal" in prompt.text:
            return [Write("colour.txt", "Teal\n"), Say("Title: Paint it")]
        return [Write("primer.txt", "Dry\n"), Say("Question: Which colour?")]

    world.model.default = agent
    issue = await world.approve()
    yield lambda: shows(issue, "needs-info", "**Waiting for an answer**") and announcements(issue)
    assert ["Which colour?" in body for body in announcements(issue)] == [True]

    await issue.comment("Make it teal.")
    yield lambda: shows(issue, "agent-in-review", "**In review**")
    await assert_one_of_each(world, issue)
    assert await world.repo.read("colour.txt", issue.pull_request.head) == "Teal\n"
    assert len(announcements(issue)) == 1


async def aborted(world):
    world.model.default = lambda _: [Shell("echo Half > half.txt"), Hold()]
    issue = await world.approve()
    yield lambda: shows(issue, "agent-in-progress", "**Working on it**") and len(world.model.held) == 1

    command = await issue.comment("/abort")
    yield lambda: shows(issue, "ready-for-human", "**Stopped**") and command.reactions
    (rescue,) = [ref for ref in await world.repo.refs() if ref.startswith("refs/hostler/rescue/")]
    assert await world.repo.read("half.txt", rescue) == "Half\n"
    assert [rescue in body for body in announcements(issue)] == [True]
    assert (world.model.held, world.repo.pulls, list(await world.repo.branches())) == ([], [], ["main"])


async def landed_together(world):
    repo = world.repo
    plan, children = await plan_of(world, [], [0])
    await plan.comment("/dispatch together")
    yield (
        lambda: (
            all(
                is_in(world, child) and shows(child, "agent-in-review", "**In the plan**")
                for child in children
            )
            and [pull.draft for pull in plan_pulls(world, plan)] == [False]
        )
    )
    (pull,) = plan_pulls(world, plan)
    assert [len(pulls_of(world, child)) for child in children] == [1, 1]
    assert (await files_on(world), await files_on(world, pull.head)) == (set(), work_of(*children))
    second_began_at = repo.bare.commit(pulls_of(world, children[1])[0].head_sha).parents[0]
    assert await files_on(world, second_began_at) == work_of(children[0])

    prompts = len(world.model.prompts)
    await pull.check("ci", "success")
    yield lambda: all(
        issue.state == "closed" and shows(issue, None, "**Done**") for issue in (plan, *children)
    )
    assert (await files_on(world), len(repo.pulls), len(world.model.prompts)) == (
        work_of(*children),
        3,
        prompts,
    )


STORIES = {
    story.__name__: story for story in (repaired_and_merged, asked_and_answered, aborted, landed_together)
}


async def reach(world, reached):
    """Webhooks are lost while the server is down, so it may take a sweep."""
    for _ in range(MOST_SWEEPS):
        if reached():
            return
        await world.advance(SWEEP, step=False)
    assert reached(), [
        (issue.labels, [(comment.body, comment.reactions) for comment in issue.comments])
        for issue in world.repo.issues
    ]
