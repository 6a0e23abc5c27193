"""A Project is known by its id, whatever its repository is called."""

import sqlite3
from contextlib import closing

import pytest

from tests.model import Hold, Spend, Work
from tests.scenarios.cli.reading import get
from tests.scenarios.dispatch.scene import IN_REVIEW, READY, finish, fleet, queue, start

BUDGETED = pytest.mark.config('[projects."acme/app"]\ndaily_budget_usd = 5')


def project(world, name):
    return next(each for each in fleet(world).projects if each.name == name)


def history(world, name):
    views = world.dispatcher.views.history
    past = views.by_day(frozenset([name]), views.start_of(7))
    return sum(past.merged), round(sum(past.spent_usd), 2)


async def spend_the_budget(world):
    world.model.script(Spend(6), Work())
    issue = await start(world)
    await world.configure(projects={"acme/app": {"daily_budget_usd": 5}})
    await issue.pull_request.merge()
    await world.settle()


async def assert_only_the_renamed_one_has_a_past(world, waiting):
    assert (project(world, "acme/shop").spent_today_usd, history(world, "acme/shop")) == (6, (1, 6))
    assert (waiting.labels, [row["code"] for row in queue(world)]) == (READY, ["daily_budget"])
    assert (project(world, "acme/app").spent_today_usd, history(world, "acme/app")) == (0, (0, 0))
    assert world.dispatcher.settings().project("acme/app").daily_budget_usd is None
    assert await get(world, "tasks", project="acme/app") == []


async def test_a_renamed_project_keeps_its_spend_budget_and_history_and_its_old_name_has_none(world):
    await spend_the_budget(world)
    await world.repo.rename("shop")
    await world.sweep()
    waiting = await start(world)
    world.github.add_repo("acme/app", files={"README.md": "Another\n"})
    await world.sweep()
    await assert_only_the_renamed_one_has_a_past(world, waiting)
    await world.restart()
    await assert_only_the_renamed_one_has_a_past(world, waiting)

    newcomer = await start(world, repo="acme/app")
    assert (newcomer.number, newcomer.labels) == (1, IN_REVIEW)
    assert [task["cost_usd"] for task in await get(world, "tasks", project="acme/app")] == [0]


@BUDGETED
async def test_the_old_name_gets_its_own_table_once_the_operator_has_moved_the_former_one(world):
    await world.repo.rename("shop")
    await world.sweep()
    world.github.add_repo("acme/app", files={"README.md": "Another\n"})
    await world.sweep()
    assert any("acme/app is now acme/shop" in problem for problem in fleet(world).problems)

    await world.configure(
        projects={"acme/shop": {"daily_budget_usd": 5}, "acme/app": {"daily_budget_usd": 9}}
    )
    budgets = [
        world.dispatcher.settings().project(name).daily_budget_usd for name in ("acme/shop", "acme/app")
    ]
    assert (budgets, fleet(world).problems) == ([5, 9], [])


async def test_a_run_goes_on_over_a_rename_and_its_cost_follows(world):
    world.model.script(Spend(2), Work(), Hold())
    issue = await start(world)
    await world.repo.rename("shop")
    await world.sweep()
    assert project(world, "acme/shop").spent_today_usd == 2
    await finish(world)
    assert (issue.labels, len(world.model.prompts)) == (IN_REVIEW, 1)
    assert project(world, "acme/shop").spent_today_usd == 2


async def test_a_merge_stays_in_the_history_when_its_issue_is_approved_again(world):
    issue = await start(world)
    await issue.pull_request.merge()
    await world.settle()
    await issue.reopen()
    await issue.label("ready-for-agent")
    await world.settle()
    assert (issue.labels, history(world, "acme/app")[0]) == (IN_REVIEW, 1)


async def test_the_ledger_cannot_be_changed(world):
    await spend_the_budget(world)
    with closing(sqlite3.connect(world.app.db.path)) as store:
        for statement in ("UPDATE charge SET usd = 0", "DELETE FROM merge_record"):
            with pytest.raises(sqlite3.IntegrityError, match="only added to"):
                store.execute(statement)


async def test_the_days_spend_survives_a_clock_that_jumps_ahead_and_back(world):
    await spend_the_budget(world)
    spend, clock = world.dispatcher.spend, world.clock
    with pytest.MonkeyPatch.context() as patch:
        ahead = clock.now() + 2 * 86400
        patch.setattr(clock, "now", lambda: ahead)
        assert spend.today() == 0
    assert spend.today() == 6
