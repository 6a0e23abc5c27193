"""Credentials, their fallbacks, and parking."""

from tests.model import Fail, Write
from tests.scenarios.dispatch.scene import (
    IN_REVIEW,
    READY,
    backlog,
    command,
    fleet,
    queue,
    row,
    start,
    started,
    task,
)
from tests.world import MODEL_KEY

SPARE_KEY = "the-spare-key-0123456789"


async def test_each_activity_has_its_own_model_and_effort(world, anywhere):
    tuned = {"model": "small", "effort": "low", "activities": {"repair": {"model": "large"}}}
    await world.configure(credentials={"main": tuned})
    await command(world, await start(world), "/fix")
    assert [(each.model, each.effort) for each in world.model.prompts] == [("small", "low"), ("large", "low")]


async def test_a_usage_limit_moves_claude_to_the_fallback_with_its_key_model_and_effort(world):
    await world.use("claude")
    spare = world.credential(SPARE_KEY, "claude", model="claude-opus-4-6", effort="high")
    await world.configure(credentials={"main": {"fallback": "spare", "effort": "low"}, "spare": spare})
    world.model.faults[MODEL_KEY] = Fail(429)
    issue = await start(world)
    last = world.model.requests[-1]
    assert (last.key, last.model, last.effort) == (SPARE_KEY, "claude-opus-4-6", "high")
    assert (issue.labels, task(world, issue).attempts) == (IN_REVIEW, 0)
    assert list(fleet(world).parked) == ["main"]


async def test_with_no_fallback_claude_waits_for_the_reset_and_loses_no_attempt(world):
    await world.use("claude")
    world.model.script(Write("half.txt", "done"), Fail(429, resets_at=world.clock.now() + 7200))
    issue = await start(world)
    assert "it resets at" in row(world, issue)["why"]

    await world.advance(3600, step=False)
    assert len(started(world)) == 1
    await world.advance(3700, step=False)
    assert (issue.labels, task(world, issue).attempts) == (IN_REVIEW, 0)
    assert world.model.prompts[0].thread == world.model.prompts[1].thread
    assert await world.repo.read("half.txt", issue.pull_request.head) == "done"


async def test_a_refused_key_stays_parked_over_a_restart_until_it_changes(world, messages):
    world.model.faults[MODEL_KEY] = Fail(401)
    issue = await start(world)
    await world.restart()
    assert "its key was refused" in fleet(world).parked["main"]
    assert len(messages) == 1
    why = await world.api.get("/api/tasks/why", params={"task": issue.ref})
    assert why.text.count("key was refused") == 1

    world.app.config.settings.credentials["main"].key_file.write_text(SPARE_KEY)
    await world.dispatcher.controls.fleet.scan()
    await world.settle()
    assert (issue.labels, fleet(world).parked) == (IN_REVIEW, {})


async def test_a_key_that_always_fails_leaves_200_issues_on_the_frontier(world):
    world.model.faults[MODEL_KEY] = Fail(401)
    world.repo.seed(200, labels=lambda number: ["ready-for-agent"])
    await world.sweep()
    tries = [len(world.model.requests)]
    for wait in (60, 120, 240, 480, 960, 1800, 1800):
        await world.advance(wait - 30, step=False)
        assert len(world.model.requests) == tries[-1]
        await world.advance(31, step=False)
        tries.append(len(world.model.requests))
    assert tries == list(range(tries[0], tries[0] + 8))  # one Run probes it each time
    assert all(issue.labels == READY for issue in world.repo.issues)
    assert len(queue(world)) == 200
    assert "its key was refused" in (await world.cli("status")).out


async def test_a_probe_that_is_served_unparks_the_credential(world, anywhere):
    world.model.faults[MODEL_KEY] = Fail(429)
    issues = await backlog(world, 3)
    await world.settle()
    del world.model.faults[MODEL_KEY]
    await world.advance(61)
    assert [issue.labels for issue in issues] == [IN_REVIEW] * 3


async def test_ten_minutes_of_overload_cost_no_attempt_and_call_nobody(world, messages):
    world.model.faults[MODEL_KEY] = Fail(529)
    issue = await start(world)
    for _ in range(10):
        await world.advance(61, step=False)
    assert "answered 529); the next try is at" in row(world, issue)["why"]
    assert "costs no attempt, and Hostler tries again within minutes" in issue.comments[0].body
    assert (task(world, issue).attempts, messages) == (0, [])

    del world.model.faults[MODEL_KEY]
    await world.advance(301, step=False)
    assert (issue.labels, fleet(world).parked) == (IN_REVIEW, {})


async def test_the_fallback_serves_while_claudes_provider_is_overloaded(world):
    await world.use("claude")
    await world.configure(credentials={"main": {"fallback": "spare"}, "spare": world.credential(SPARE_KEY)})
    world.model.faults[MODEL_KEY] = Fail(529)
    issue = await start(world)
    assert (issue.labels, task(world, issue).attempts) == (IN_REVIEW, 0)
    assert (world.model.requests[-1].key, list(fleet(world).parked)) == (SPARE_KEY, ["main"])


async def test_a_missing_key_holds_the_work_and_says_where_it_is_looked_for(world):
    key_file = world.app.config.settings.credentials["main"].key_file
    key_file.unlink()
    issue = await start(world)
    assert row(world, issue)["why"] == "machine local has no key for credential main"
    assert fleet(world).problems == [
        f"no connected Machine has the key of credential main; put it in {key_file}"
    ]

    key_file.write_text(MODEL_KEY)
    await world.advance(61)
    assert issue.labels == IN_REVIEW
