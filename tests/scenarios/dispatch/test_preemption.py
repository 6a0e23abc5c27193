"""Burst slots, preemption and --now."""

import pytest

from dispatch.refusal import Refusal
from frontier.rules.levels import Level
from tests.model import Exit, Hold, Work, Write
from tests.scenarios.dispatch.scene import (
    ONE_SLOT,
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
    task,
)

NO_BURST = pytest.mark.config("[machines.local]\nmax_agents = 1\nburst = 0")
LOW = {"labels": ["priority:low"]}


@ONE_SLOT
async def test_a_critical_entry_takes_a_burst_slot_and_pauses_nothing(world, held):
    low = await start(world, **LOW)
    critical = await start(world, labels=["priority:critical"])
    assert running(world) == refs(low, critical)


@NO_BURST
async def test_a_critical_task_preempts_claude_which_later_goes_on_where_it_was(world, anywhere):
    await world.use("claude")
    world.model.script(Write("draft.txt", "uncommitted marker"), Hold())
    world.model.script(Work(), Hold())
    low = await start(world, **LOW)
    other_low = await start(world, labels=["priority:low", "priority-next"])
    critical = await start(world, labels=["priority:critical"])
    assert running(world) == refs(low)  # preemption is asked for, never implied

    await command(world, critical, "/priority critical preempt")
    assert running(world) == refs(critical)
    assert [each["task"] for each in queue(world)] == refs(low, other_low)
    assert row(world, low)["where"] == f"machine {task(world, low).thread_machine}"
    with pytest.raises(Refusal, match="task_paused"):
        await world.dispatcher.controls.order.move(ref(low), to=2)

    await finish(world)
    before, after = world.model.prompts_for(low.ref)
    assert before.thread == after.thread
    assert "uncommitted marker" in after.history
    assert await world.repo.read("draft.txt", low.pull_request.head) == "uncommitted marker"
    assert task(world, low).attempts == 0


@NO_BURST
async def test_a_normal_run_is_never_preempted(world, held):
    normal = await start(world)
    await dispatch(world, await world.open_issue("Urgent"), level=Level.CRITICAL, preempt=True)
    assert running(world) == refs(normal)


@NO_BURST
async def test_now_starts_past_every_limit_and_its_retry_queues_as_usual(world, held):
    low = await start(world, **LOW)
    hold, urgent = Hold(), await world.open_issue("Urgent")
    world.model.script(hold, Exit(1))
    await dispatch(world, urgent, machine="local", now=True)
    assert running(world) == refs(low, urgent)
    assert [(each.running, each.now) for each in fleet(world).machines] == [(2, refs(urgent))]

    await finish(world, urgent)
    await world.advance(61)
    assert row(world, urgent)["why"] == "machine local is full (1/1)"
