"""Children of a plan that all conflict with each other, as over a changelog."""

from tests.model import Hold, Say, Shell, Write
from tests.scenarios.landing.stories import noticed, the_check
from tests.scenarios.plans.stories import is_in, one_repository, plan_of, pulls_of, runs, say

KEEP_BOTH = Shell(r"sed -Ei '/^([<=>|])\1{6}/d' CHANGES")


async def all_but_one_in_conflict(world, count):
    """Each child's pull request is open and has passed CI, and the first has merged."""
    world.repo.add_workflow(jobs={"ci": lambda sha: None}, events=("pull_request",), branches=("hostler/*",))
    plan, children = await plan_of(world, *[[]] * count)
    for child in children:
        world.model.script(Write("CHANGES", f"{child.title}\n"), Say("Noted it."), issue=child.ref)
    await say(world, plan, "/dispatch together")
    for child in children:
        await pulls_of(world, child)[0].check("ci")
    await noticed(world)
    return children


def repaired(world, children):
    return [child for child in children if runs(world, child) != [1] and not is_in(world, child)]


@one_repository
async def test_each_child_has_its_conflicts_repaired_once(either_world):
    world = either_world
    world.model.default = lambda prompt: [KEEP_BOTH, Say("Kept both.")]
    children = await all_but_one_in_conflict(world, 4)
    while left := [child for child in children if not is_in(world, child)]:
        [ahead] = repaired(world, left)
        [pull] = pulls_of(world, ahead)
        for child in set(left) - {ahead}:
            assert "turn to have a conflict" in the_check(pulls_of(world, child)[0]).title
        await pull.check("ci")
        await noticed(world)
        assert is_in(world, ahead)

    assert sorted(runs(world, *children)) == [1, 2, 2, 2]
    lines = (await world.repo.read("CHANGES", "hostler/plan-1")).splitlines()
    assert sorted(lines) == [child.title for child in children]


@one_repository
async def test_a_child_that_waits_for_a_person_holds_up_no_siblings_repair(world):
    asking = Hold()
    scripts = iter([[asking, Say("Question: Which line goes first?")]])
    world.model.default = lambda prompt: next(scripts, [KEEP_BOTH, Say("Kept both.")])
    children = await all_but_one_in_conflict(world, 4)
    [asker] = repaired(world, children)

    asking.release()
    await noticed(world)
    [held] = set(repaired(world, children)) - {asker}
    await say(world, held, "/hold")
    [last] = set(repaired(world, children)) - {asker, held}
    await pulls_of(world, last)[0].check("ci")
    await noticed(world)
    assert (asker.labels, is_in(world, last)) == ({"needs-info"}, True)
