"""Jobs: Issues opened on a schedule."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from dispatch.refusal import Refusal
from tests.model import Say
from tests.scenarios.dispatch.scene import (
    IN_REVIEW,
    backlog,
    running,
    said,
    start,
)

JOB = {"cron": "0 6 * * *", "timezone": "Asia/Tokyo", "project": "acme/app", "title": "Update dependencies"}


async def until_due(world):
    [job] = world.dispatcher.controls.jobs.views()
    await world.advance(job.next - world.clock.now() + 1, step=False)


async def test_a_job_opens_an_issue_at_its_time_in_its_zone(world):
    await world.configure(jobs={"deps": JOB})
    [job] = world.dispatcher.controls.jobs.views()
    assert datetime.fromtimestamp(job.next, ZoneInfo("Asia/Tokyo")).strftime("%H:%M") == "06:00"
    assert world.repo.issues == []

    await until_due(world)
    [issue] = world.repo.issues
    assert (issue.title, issue.labels) == ("Update dependencies", IN_REVIEW)


async def test_a_job_waits_while_its_last_issue_is_open(world):
    await world.configure(jobs={"deps": JOB})
    await until_due(world)
    await until_due(world)
    [issue] = world.repo.issues
    with pytest.raises(Refusal, match="job_still_open"):
        await world.dispatcher.controls.jobs.run("deps")

    await issue.pull_request.merge()
    await until_due(world)
    assert len(world.repo.issues) == 2


async def test_after_downtime_a_job_fires_once_and_its_report_closes_its_issue(world):
    world.model.default = lambda prompt: [Say("All are current.")]
    await world.configure(jobs={"deps": JOB})
    await world.stop()
    await world.advance(5 * 86400, step=False)
    await world.start()
    [issue] = world.repo.issues
    assert (issue.state, issue.labels) == ("closed", set())
    assert "All are current." in said(issue)


@pytest.mark.config("[machines.local]\nmax_agents = 1\njob_slots = 1")
async def test_job_slots_are_for_jobs_only(world, held):
    await world.configure(jobs={"deps": JOB})
    first, _ = await backlog(world, 2)
    await world.settle()
    answer = await world.dispatcher.controls.jobs.run("deps")
    await world.settle()
    assert running(world) == [first.ref, answer.task]


@pytest.mark.config("[machines.local]\nmax_agents = 1\nburst = 0")
@pytest.mark.parametrize(("level", "preempts"), [("critical", True), ("high", False)])
async def test_a_job_keeps_preempt_only_if_it_settles_at_critical(world, held, level, preempts):
    flock = {"machines": {"local": 1}, "level": level}
    await world.configure(flocks={"night": flock}, jobs={"deps": JOB | {"preempt": True, "flock": "night"}})
    low = await start(world, labels=["priority:low"])
    answer = await world.dispatcher.controls.jobs.run("deps")
    await world.settle()
    assert running(world) == [answer.task if preempts else low.ref]
