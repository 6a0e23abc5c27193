"""The standing pass, the manual pass, Suspend and the fleet's states."""

import pytest

from dispatch.refusal import Refusal
from tests.scenarios.dispatch.scene import (
    AUTO_OFF,
    IN_REVIEW,
    ONE_SLOT,
    READY,
    UNPACED,
    backlog,
    dispatch,
    finish,
    fleet,
    refs,
    row,
    running,
    start,
    started,
)


@ONE_SLOT
async def test_a_freed_slot_starts_the_next_issue(world, held):
    first, second = await backlog(world, 2)
    await world.settle()
    assert running(world) == refs(first)
    assert row(world, second)["code"] == "full"

    await finish(world)
    assert running(world) == refs(second)
    assert first.labels == IN_REVIEW


@pytest.mark.config("[defaults]\npacing = 1")
async def test_a_concluded_landing_starts_the_next_issue(world):
    first, second = await backlog(world, 2)
    await world.settle()
    assert second.labels == READY

    await first.pull_request.merge()
    await world.settle()
    assert second.labels == IN_REVIEW


async def test_a_change_that_the_reconciler_sees_starts_work(world):
    issue = await start(world, labels=["agent-hold"])
    assert started(world) == []

    await issue.unlabel("agent-hold")
    await world.settle()
    assert started(world) == refs(issue)


@pytest.mark.config('[fleet]\nsweep = "1h"\n[machines.local]\nmax_agents = 0')
async def test_the_tick_reads_the_latest_config(world):
    issue = await start(world)
    await world.advance(1)
    await world.configure(machines={"local": {"max_agents": 1}}, settle=False)
    await world.advance(300)
    assert issue.labels == IN_REVIEW


async def test_a_rotated_key_is_used_by_the_next_run(world):
    await start(world)
    world.app.config.settings.credentials["main"].key_file.write_text("a-rotated-key-0123456789\n")
    await start(world)
    assert world.model.prompts[1].key == "a-rotated-key-0123456789" != world.model.prompts[0].key


async def test_a_broken_config_keeps_the_last_good_one_and_says_so(world):
    good = world.config_path.read_text()
    world.config_path.write_text(f"{good}\n[flet]\n")
    issue = await start(world)
    assert issue.labels == IN_REVIEW
    [problem] = fleet(world).problems
    assert "the config is broken" in problem
    assert "flet" in problem

    world.config_path.write_text(good)
    assert fleet(world).problems == []


async def test_a_run_keeps_the_config_that_it_started_with(world, held):
    issue = await start(world)
    await world.configure(defaults={"verify": "false"})
    await finish(world)
    assert issue.labels == IN_REVIEW


@AUTO_OFF
@ONE_SLOT
async def test_a_manual_pass_selects_as_slots_free_up_and_then_ends(world, held):
    first, second = await backlog(world, 2)
    await world.settle()
    assert row(world, first)["code"] == "auto_off"

    await world.dispatcher.controls.fleet.scan()
    await world.settle()
    assert running(world) == refs(first)
    await finish(world)
    assert running(world) == refs(second)
    assert not fleet(world).manual_pass

    late = await world.approve("Late")
    await finish(world)
    assert late.labels == READY


async def test_scan_now_finds_what_no_webhook_told_of_and_starts_it_once(world):
    world.github.faults.drop_webhooks = True
    issue = await start(world)
    assert started(world) == []

    for _ in range(3):
        await world.dispatcher.controls.fleet.scan()
    await world.settle()
    assert started(world) == refs(issue)
    assert not fleet(world).manual_pass


@ONE_SLOT
async def test_suspend_lets_runs_finish_and_survives_a_restart(world, held):
    first, second = await backlog(world, 2)
    await world.settle()
    assert fleet(world).state == "running"

    await world.dispatcher.controls.fleet.suspend()
    assert fleet(world).state == "suspending"
    await finish(world)
    await world.restart()
    assert (first.labels, second.labels) == (IN_REVIEW, READY)
    assert (fleet(world).state, row(world, second)["code"]) == ("idle", "suspended")
    with pytest.raises(Refusal, match="suspended"):
        await world.dispatcher.controls.fleet.scan()

    await world.dispatcher.controls.fleet.resume()
    await world.settle()
    assert running(world) == refs(second)


@ONE_SLOT
async def test_turning_auto_dispatch_off_lets_runs_finish_and_survives_a_restart(world, held):
    first, second = await backlog(world, 2)
    await world.settle()
    await world.dispatcher.controls.fleet.auto(False)
    await finish(world)
    await world.restart()
    assert (first.labels, second.labels) == (IN_REVIEW, READY)
    assert fleet(world).state == "idle"


async def test_a_suspended_fleet_with_only_a_targeted_run_is_running(world, held):
    await world.dispatcher.controls.fleet.suspend()
    await dispatch(world, await world.open_issue("Wanted now"))
    assert fleet(world).state == "running"


@pytest.mark.config("[defaults]\npacing = 1")
async def test_the_fleet_is_paced_only_while_nothing_else_is_selectable(world):
    assert fleet(world).state == "watching"
    first, _ = await backlog(world, 2)
    await world.settle()
    paced = {"acme/app": [first.pull_request.number]}
    assert (fleet(world).state, fleet(world).paced) == ("paced", paced)

    await world.configure(machines={"local": {"max_agents": 0}})
    await start(world, repo="acme/lib")
    assert (fleet(world).state, fleet(world).paced) == ("watching", paced)

    await world.dispatcher.controls.fleet.suspend()
    assert (fleet(world).state, fleet(world).paced) == ("idle", paced)


@pytest.mark.config('[fleet]\ntick = "2s"')
async def test_a_stalled_pass_is_logged_once_and_so_is_its_recovery(world):
    await world.dispatcher.controls.fleet.suspend()
    issue = await start(world)
    world.github.faults.hang = ["acme/app"]
    world.ignored |= {"check ", "look at the branches"}
    await world.dispatcher.controls.fleet.resume()
    await world.until(lambda: world.dispatcher.selector.checking)
    assert fleet(world).state == "watching"  # a pass in progress does not change it

    await world.advance(5)
    [stall] = world.logged("auto-dispatch stalled")
    assert (stall["interval_s"], stall["occupied_slots"]) == (2, 0)
    assert stall["elapsed_s"] >= 2

    world.github.faults.hang = []
    await world.until(lambda: issue.pull_request)
    assert len(world.logged("auto-dispatch recovered")) == len(world.logged("auto-dispatch stalled")) == 1


@UNPACED
@pytest.mark.config('[fleet]\nsweep = "500ms"')
async def test_a_short_sweep_over_open_pull_requests_leaves_the_rate_limit_to_the_work(world):
    await backlog(world, 3)
    await world.settle()
    await world.advance(2)
    before = world.github.requests["total"]
    await world.advance(6)
    assert (world.github.requests["total"] - before) * 10 <= 500
    assert fleet(world).problems == []
    assert (await start(world)).labels == IN_REVIEW


async def test_status_says_when_the_rate_limit_holds_work(world):
    world.github.exhaust("acme")
    await world.advance(61)
    (problem,) = fleet(world).problems
    assert "rate limit for acme" in problem

    await world.advance(3700, step=False)
    assert fleet(world).problems == []


@pytest.mark.config('[projects."acme/ap"]\nverify = "false"\n[projects."acme/lib"]\npriority = 1')
async def test_status_names_a_projects_table_that_matches_no_repository(world):
    (problem,) = fleet(world).problems
    assert problem.startswith('[projects."acme/ap"] has no effect')
