"""A crash before and after each store commit and each write to GitHub.

A seeded few of the points are tried. `CRASH_AT=all pytest tests/faults/test_crashes.py` tries every one,
and `CRASH_AT=17,40` those.
"""

import os
import random

import pytest

from tests.faults.crashing import FailingCommit, Tripwire
from tests.faults.stories import MERGING, STORIES, SWEEP, reach
from tests.scenarios.landing.stories import repairs, the_check
from tests.standin import Refused

CHOSEN = os.environ.get("CRASH_AT")
# How many points a story has varies a little with how its writes overlap.
POINTS = {"repaired_and_merged": 178, "asked_and_answered": 134, "aborted": 68, "landed_together": 454}
COMMITS = {"repaired_and_merged": 66, "asked_and_answered": 48, "aborted": 25, "landed_together": 164}
LEEWAY = 0.15
SAMPLED = 8
"""How many points of each story are tried by default."""
pytestmark = [
    pytest.mark.repos("acme/app"),
    pytest.mark.filterwarnings("ignore:coroutine .* was never awaited"),  # work that the crash cut off
]


def points(counts):
    return [(story, point) for story, count in counts.items() for point in points_among(count, story)]


def points_among(count, seed):
    if CHOSEN == "all":
        return range(round(count * (1 + LEEWAY)))
    if CHOSEN:
        return map(int, CHOSEN.split(","))
    dice, sure = random.Random(seed), round(count * (1 - LEEWAY))
    return [dice.randrange(sure * part // SAMPLED, sure * (part + 1) // SAMPLED) for part in range(SAMPLED)]


async def live_through(world, story, crash_at, mishap=Tripwire):
    await world.configure(defaults=MERGING)
    # Creating the labels is no part of an Issue's life.
    await world.start()
    tripwire = mishap(world, crash_at)
    async for reached in STORIES[story](world):
        await world.settle()
        if tripwire.down:
            print("Crashed", tripwire.crashed_at)
            await tripwire.clear_up()
            await world.start()
        await reach(world, reached)
    return tripwire, reached


@pytest.mark.parametrize(("story", "point"), points(POINTS))
async def test_after_a_crash_there_is_one_of_everything(stopped_world, story, point):
    world = stopped_world
    tripwire, reached = await live_through(world, story, point)
    assert tripwire.crashed_at or CHOSEN, f"the story has only {len(tripwire.passed)} points; lower POINTS"

    if tripwire.crashed_at:
        prompts, comments = len(world.model.prompts), len(world.repo.issues[0].comments)
        await world.advance(SWEEP, step=False)
        assert reached()
        assert (len(world.model.prompts), len(world.repo.issues[0].comments)) == (prompts, comments)


@pytest.mark.parametrize(("story", "point"), points(COMMITS))
async def test_after_a_failed_commit_there_is_one_of_everything(stopped_world, story, point):
    world = stopped_world
    tripwire, _ = await live_through(world, story, point, FailingCommit)
    assert tripwire.crashed_at or CHOSEN, f"the story has only {len(tripwire.passed)} commits; lower COMMITS"
    assert len(world.logged("the store has failed")) == bool(tripwire.crashed_at)


async def test_a_command_whose_reaction_fails_is_not_run_again(world):
    def fail(_):
        raise Refused(502, "Server Error")

    issue = await world.approve()
    await world.settle()
    failing = world.github.before("POST", "/reactions$", fail, times=None)
    command = await issue.pull_request.comment("/fix Say more")
    await world.settle()
    failing.remove()
    await world.advance(SWEEP)
    assert (command.reactions, len(world.model.prompts)) == (["+1"], 2)


@pytest.mark.parametrize("point", range(10))
@pytest.mark.parametrize("by_button", [False, True])
async def test_a_fix_that_a_crash_cuts_short_makes_one_repair(world, by_button, point):
    issue = await world.approve()
    await world.settle()
    pull, tripwire = issue.pull_request, Tripwire(world, point)
    # A click is in no sweep, so Hostler has it only from the moment that its delivery is answered.
    world.github.before("GET", "/permission$", lambda _: world.github.delivered())
    await (the_check(pull).click("fix") if by_button else pull.comment("/fix Say more"))
    await world.until(lambda: tripwire.down)
    await tripwire.clear_up()
    await world.start()
    await world.advance(3 * SWEEP)
    (repair,) = repairs(world, issue)
    assert repair.count("## writer asks") == 1


@pytest.mark.parametrize("story", STORIES)
async def test_trying_all_points_leaves_none_out(stopped_world, story):
    tripwire, _ = await live_through(stopped_world, story, None)
    print(len(tripwire.passed), "points,", tripwire.passed.count("before a commit"), "commits")
    assert len(tripwire.passed) <= POINTS[story] * (1 + LEEWAY), "raise POINTS"
    assert tripwire.passed.count("before a commit") <= COMMITS[story] * (1 + LEEWAY), "raise COMMITS"
