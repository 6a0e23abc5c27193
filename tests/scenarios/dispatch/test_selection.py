"""What is picked first: Projects, lanes, Pacing and targeted Dispatch."""

import pytest

from frontier.rules.levels import Level
from tests.model import Exit, Hold, Work
from tests.scenarios.dispatch.scene import (
    AUTO_OFF,
    IN_REVIEW,
    ONE_SLOT,
    READY,
    STOPPED,
    UNPACED,
    backlog,
    command,
    dispatch,
    finish,
    fleet,
    queue,
    ref,
    refs,
    row,
    running,
    start,
    started,
    task,
)


@ONE_SLOT
@UNPACED
@pytest.mark.config('[projects."acme/lib"]\npriority = 1')
async def test_project_priority_then_priority_next_then_the_oldest(world):
    await world.dispatcher.controls.fleet.suspend()
    old, young = await backlog(world, 2)
    urgent = await world.approve("Urgent", labels=["priority-next"])
    favoured = await start(world, repo="acme/lib")
    await world.dispatcher.controls.fleet.resume()
    await world.settle()
    assert started(world) == refs(favoured, urgent, old, young)


@AUTO_OFF
async def test_a_changed_config_reorders_what_already_waits(world):
    app, lib = await world.approve(), await world.approve(repo="acme/lib")
    await world.configure(projects={"acme/app": {"priority": 1}})
    assert [each["task"] for each in queue(world)] == refs(app, lib)
    await world.configure(projects={"acme/app": {"priority": 200}})
    assert [each["task"] for each in queue(world)] == refs(lib, app)
    await world.configure(defaults={"level": "low"})
    assert [each["level"] for each in queue(world)] == ["low", "low"]


@ONE_SLOT
async def test_a_run_that_a_restart_cut_off_goes_before_fresh_issues(world, held):
    older = await world.open_issue("Older")
    cut_off = await start(world)
    await older.label("ready-for-agent", "priority-next")
    await world.settle()
    await world.restart()
    assert running(world) == refs(cut_off)
    assert task(world, cut_off).attempts == 0


@pytest.mark.config('[projects."acme/app"]\nactive = false')
async def test_an_inactive_project_starts_targeted_work_only(world):
    issue = await start(world)
    assert row(world, issue)["code"] == "inactive"
    await dispatch(world, issue)
    assert issue.labels == IN_REVIEW


@ONE_SLOT
async def test_a_targeted_dispatch_is_queued_at_once_ahead_of_the_fleet(world, held):
    await backlog(world, 2)
    wanted = await world.open_issue("Not labelled")
    await dispatch(world, wanted)
    await world.restart()
    assert wanted.ref in running(world)


@ONE_SLOT
async def test_a_targeted_dispatch_is_checked_again_at_its_start(world, held):
    await start(world)
    wanted, blocker = await world.open_issue("Wanted"), await world.open_issue("Blocker")
    await dispatch(world, wanted)
    assert (queue(world)[0]["task"], queue(world)[0]["lane"]) == (wanted.ref, "targeted")

    world.github.faults.drop_webhooks = True
    await wanted.add_blocker(blocker)
    await finish(world)
    assert running(world) == []
    assert f"#{blocker.number}" in row(world, wanted)["why"]


@pytest.mark.config("[defaults]\npacing = 1")
async def test_start_anyway_overrides_pacing_and_nothing_else(world):
    first = await start(world)
    wanted, on_hold = await world.open_issue("Wanted"), await world.open_issue("Held", labels=["agent-hold"])
    await dispatch(world, wanted)
    assert row(world, wanted)["why"] == f"paced by acme/app#{first.pull_request.number}"

    await dispatch(world, wanted, anyway=True)
    await dispatch(world, on_hold, anyway=True)
    assert started(world) == refs(first, wanted)


@pytest.mark.config("[machines.local]\nmax_agents = 9")
async def test_pacing_counts_pull_requests_and_live_runs(world):
    await start(world)
    world.model.default = lambda prompt: [Work(), Hold()]
    *fitting, extra = await backlog(world, 3)
    await world.settle()
    assert running(world) == refs(*fitting)
    assert row(world, extra)["code"] == "paced"


@pytest.mark.config("[defaults]\npacing = 1")
async def test_repairs_and_resumes_are_exempt_from_pacing(world):
    world.model.script(Work(), Hold())
    paused = await start(world)
    await command(world, paused, "/pause")
    in_review = await start(world)
    await command(world, paused, "/resume")
    assert paused.labels == IN_REVIEW

    await command(world, in_review, "/fix say it better")
    assert started(world) == refs(paused, in_review, paused, in_review)


@pytest.mark.config("[defaults]\npacing = 1")
async def test_a_blocked_landing_no_longer_counts_for_pacing(world):
    first, second = await backlog(world, 2)
    await world.settle()
    await first.pull_request.close()
    await world.settle()
    assert (first.labels, second.labels) == (STOPPED, IN_REVIEW)


@AUTO_OFF
async def test_repairs_and_retries_keep_their_lane(world):
    world.model.script(Exit(1))
    issue = await world.open_issue("Wanted")
    await dispatch(world, issue)
    assert row(world, issue)["lane"] == "targeted"
    await world.advance(61)
    await command(world, issue, "/fix")
    assert started(world) == refs(issue, issue, issue)


@ONE_SLOT
@pytest.mark.config('[defaults]\nage_after = "2m"')
async def test_an_entry_ages_over_a_restart(world, held):
    await start(world, labels=["priority:high"])
    low = await world.open_issue("Low", labels=["priority:low"])
    await world.configure(machines={"local": {"max_agents": 0}})
    await dispatch(world, low)
    await world.advance(130)
    await world.restart()
    await world.advance(130)
    assert (row(world, low)["level"], row(world, low)["was"]) == ("high", "low")


@ONE_SLOT
async def test_a_level_set_by_hand_gives_way_to_a_later_label(world, held):
    await world.configure(defaults={"level": "low"})
    await start(world)
    issue = await start(world, labels=["priority:high"])
    await world.dispatcher.controls.order.priority(ref(issue), Level.NORMAL)
    await world.settle()
    assert (row(world, issue)["level"], issue.labels) == ("normal", READY)

    await issue.label("priority:high")
    await world.settle()
    assert row(world, issue)["level"] == "high"
    await issue.unlabel("priority:high")
    await world.settle()
    assert row(world, issue)["level"] == "low"


@pytest.mark.config('[projects."acme/app"]\nactive = false')
async def test_a_renamed_project_keeps_its_settings(world):
    issue = await start(world)
    await world.repo.rename("shop")
    await world.settle()
    await world.dispatcher.controls.fleet.set_project("acme/shop", {"priority": 1})
    await world.restart()
    assert (issue.labels, row(world, issue)["why"]) == (READY, "acme/shop is inactive")
    assert "acme/app is now acme/shop" in fleet(world).problems[0]
