"""What a plan starts and merges first, and the work that it spares itself."""

import asyncio

import pytest

from dispatch.runs.agentless import AgentlessRuns
from frontier.publish.comments import A_MOMENT
from tests.model import Hold, Say, Work
from tests.scenarios.landing.stories import in_review
from tests.scenarios.plans.stories import is_in, one_repository, plan_of, plan_pulls, pulls_of, say, together

with_verify = pytest.mark.config(defaults={"verify": "true"}, machines={"local": {"max_agents": 4}})


class Verifies:
    """Names each `verify` that has no agent, and keeps it waiting until `go` is set."""

    def __init__(self, monkeypatch):
        self.asked, self.go, run = [], asyncio.Event(), AgentlessRuns.verify

        async def verify(runs, project, ref, stop, **commits):
            self.asked.append(ref.number)
            await self.go.wait()
            return await run(runs, project, ref, stop, **commits)

        monkeypatch.setattr(AgentlessRuns, "verify", verify)


def held(world, children):
    holds = [Hold() for _ in children]
    for child, hold in zip(children, holds, strict=True):
        world.model.script(Work(), hold, Say("Done."), issue=child.ref)
    return holds


def says(issue, words):
    return any(words in comment.body for comment in issue.comments)


@one_repository
@pytest.mark.config(machines={"local": {"max_agents": 1}})
async def test_the_child_with_the_longest_chain_behind_it_starts_first(world):
    plan, (alone, short, long, *_) = await plan_of(world, [], [], [], [1], [1], [2], [5])
    world.model.script(Hold(), issue=long.ref)
    await say(world, plan, "/dispatch together")
    assert long.labels == {"agent-in-progress"}
    queue = world.dispatcher.waiting.queue.in_order(world.clock.now())
    assert [each.entry.number for each in queue] == [short.number, alone.number]


@one_repository
@with_verify
async def test_the_next_child_is_verified_beside_the_one_ahead_and_no_files_twice(world, monkeypatch):
    verifies = Verifies(monkeypatch)
    plan, (*siblings, last) = await plan_of(world, [], [], [], [], [], [4])
    first, ahead, early, plain, awaited = siblings
    await world.configure(machines={"local": {"max_agents": 5}})
    holds, [at_last] = held(world, siblings), held(world, [last])
    await say(world, plan, "/dispatch together")
    holds[0].release()
    await world.settle()
    for child, hold in zip(siblings[1:], holds[1:], strict=True):
        hold.release()
        await world.until(lambda child=child: child.labels == {"agent-in-review"})
    await world.until(lambda: sorted(verifies.asked) == [ahead.number, early.number])

    verifies.go.set()
    await world.settle()
    order = [first, ahead, early, awaited, plain]
    log = await world.repo.git("log", "--reverse", "--format=%s", f"main..hostler/plan-{plan.number}")
    assert [line.split(" (#")[0] for line in log.splitlines()] == [child.title for child in order]
    assert sorted(verifies.asked) == [child.number for child in siblings[1:]]

    at_last.release()
    await world.settle()
    assert not plan_pulls(world, plan)[0].draft
    assert len(verifies.asked) == 5  # for the last child or for the plan, which have the same files


@one_repository
@with_verify
async def test_an_early_pass_does_not_count_if_the_sibling_ahead_is_not_merged(world, monkeypatch):
    verifies = Verifies(monkeypatch)
    plan, (first, ahead, early) = await plan_of(world, [], [], [])
    holds = held(world, [first, ahead, early])
    await say(world, plan, "/dispatch together")
    holds[0].release()
    await world.settle()
    for count, hold in enumerate(holds[1:], 1):
        hold.release()
        await world.until(lambda count=count: len(verifies.asked) == count)
    await ahead.comment("/hold")
    await world.until(lambda: says(ahead, "on hold"))
    verifies.go.set()
    await world.settle()
    assert [is_in(world, child) for child in (first, ahead, early)] == [True, False, True]
    assert verifies.asked == [ahead.number, early.number, early.number]


@one_repository
@with_verify
async def test_a_wait_for_verify_is_shown_once_it_has_lasted_a_moment(world, monkeypatch):
    verifies = Verifies(monkeypatch)
    plan, _ = await plan_of(world, [])
    await plan.comment("/dispatch together")
    await world.until(lambda: verifies.asked)
    world.clock.move_to(world.clock.now() + A_MOMENT)
    await world.until(lambda: says(plan, "running verify"))
    verifies.go.set()


@one_repository
async def test_the_echoes_of_hostlers_own_acts_bring_no_look(world):
    _, pull = await in_review(world)
    assert sum(call.path.endswith(f"/pulls/{pull.number}/reviews") for call in world.github.calls) == 1


@one_repository
async def test_a_fix_on_a_child_that_is_in_names_it_and_the_report_says_where_it_went(world):
    plan, [child] = await together(world, [])
    await say(world, child, "/fix Rename the column")
    [prompt], [own] = world.model.prompts_for(plan.ref), pulls_of(world, child)
    named = f'About {child.ref}, "Step 0", which #{own.number} merged into this branch'
    assert f"{named}:\n\nRename the column" in prompt.text

    [pull] = plan_pulls(world, plan)
    await pull.merge("merge")
    await world.settle()
    report = (await world.cli("report")).out
    assert f"#{own.number} into {pull.head}" in report
    assert f"#{pull.number} into main" in report
