"""The caps on attempts, time and money, and the message when a person is needed."""

import pytest

from tests.model import PRICES, Exit, Hold, Say, Shell, Spend, Work
from tests.scenarios.dispatch.scene import (
    IN_REVIEW,
    READY,
    STOPPED,
    command,
    fleet,
    queue,
    row,
    running,
    said,
    start,
    started,
    task,
)
from tests.standin import Refused

METERED_AGENT = """
import itertools, json, os, urllib.request
for words in itertools.chain(["begins"], itertools.repeat("goes on")):
    message = {"role": "user", "content": f"{os.environ['HOSTLER_ISSUE']} {words}"}
    body = json.dumps({"model": "small", "tools": [{"name": "a"}], "messages": [message]}).encode()
    url, headers = os.environ["HOSTLER_BASE_URL"], {"x-api-key": os.environ["HOSTLER_MODEL_KEY"]}
    if b"M" not in urllib.request.urlopen(urllib.request.Request(f"{url}/v1/messages", body, headers)).read():
        break
open("work.txt", "w").write("Done")
"""
"""Calls the model through the gateway for as long as the answer is "More"."""


async def test_three_attempts_a_minute_apart_and_then_a_person(world, anywhere, messages):
    world.model.default = lambda prompt: [Work(), Exit(7)]
    issue = await start(world)
    assert row(world, issue)["code"] == "retry_delay"
    await world.advance(30)
    await world.restart()
    assert len(started(world)) == 1

    await world.advance(31)
    await world.advance(61)
    assert (len(started(world)), issue.labels) == (3, STOPPED)
    assert "The last attempt failed" in world.model.prompts[1].text
    assert "@writer Hostler has stopped: 3 attempts failed" in said(issue)
    assert [message.partition(":")[2].partition(";")[0] for message in messages] == [
        f" {issue.ref} needs a person: 3 attempts failed"
    ]


@pytest.mark.config('[defaults]\ntimeout = "2m"\nmax_attempts = 1')
async def test_a_run_past_its_timeout_is_ended_and_its_work_kept(world, anywhere, held):
    issue = await start(world)
    await world.advance(121)
    await world.until(lambda: issue.labels == STOPPED)
    await world.settle()
    [rescue] = [name for name in await world.repo.refs() if "rescue" in name]
    assert "timeout" in said(issue)
    assert await world.repo.read("issue-1.md", rescue)


@pytest.mark.config("[defaults]\nmax_processes = 12")
async def test_raising_the_limit_that_stopped_a_run_ends_its_retry_delay(world):
    world.model.script(Shell("for n in $(seq 15); do sleep 600 & done; wait"))
    issue = await start(world)
    await world.configure(defaults={"timeout": "2h"})
    assert (task(world, issue).why.code, row(world, issue)["code"]) == ("over_limit", "retry_delay")

    await world.configure(defaults={"max_processes": 100})
    assert issue.labels == IN_REVIEW


@pytest.mark.config("[defaults]\nissue_budget_usd = 5")
async def test_an_issues_budget_covers_all_its_runs(world, anywhere):
    world.model.script(Spend(3), Exit(1), times=2)
    issue = await start(world)
    await world.advance(61)
    await world.until(lambda: issue.labels == STOPPED)
    await command(world, issue, "/retry")
    assert "cannot run: its budget is spent ($6.00 of $5.00); raise issue_budget_usd first" in said(issue)
    assert issue.labels == STOPPED

    await issue.label(*READY)
    await world.settle()
    assert row(world, issue)["why"] == "its budget is spent ($6.00 of $5.00); raise issue_budget_usd"
    await world.configure(defaults={"issue_budget_usd": 10})
    assert issue.labels == IN_REVIEW


@pytest.mark.config("[fleet]\ndaily_budget_usd = 10")
async def test_the_daily_budget_pauses_runs_and_rolls_over_24_hours(world, messages):
    world.model.script(Spend(6), Work(), Hold(), times=2)
    first = await start(world)
    second = await start(world, repo="acme/lib")
    await world.until(lambda: not running(world))
    await world.restart()
    assert fleet(world).spent_today_usd == 12
    assert {each["code"] for each in queue(world)} == {"daily_budget"}
    assert len(messages) == 1

    await world.advance(23 * 3600, step=False)
    assert len(started(world)) == 2
    await world.advance(3700, step=False)
    assert first.labels == second.labels == IN_REVIEW
    assert task(world, first).attempts == task(world, second).attempts == 0


@pytest.mark.config('[fleet]\ndaily_budget_usd = 10\n[defaults]\nverify = "true"\n')
async def test_an_answer_that_crosses_the_daily_budget_is_delivered_and_no_further_call_is_made(
    world, anywhere
):
    await world.use("command", command=["python3", "-c", METERED_AGENT], prices=PRICES)
    world.model.script(Spend(1), Say("More."), text="acme/lib#1 begins")
    world.model.script(answer := Hold(), Say("More."), text="acme/lib#1 goes on")
    other = await start(world, repo="acme/lib")
    world.model.script(Spend(9.5), Say("Finished."), text="acme/app#1 begins")
    last = await start(world)
    await world.until(lambda: last.labels == IN_REVIEW)
    answer.release()
    await world.until(lambda: not running(world))

    assert (row(world, other)["code"], task(world, other).attempts) == ("daily_budget", 0)
    assert len(world.model.requests) == 3


@pytest.mark.config("[defaults]\ndaily_budget_usd = 2")
async def test_a_daily_budget_written_in_the_defaults_caps_all_projects_together(world):
    world.model.script(Work(), Spend(2))
    await start(world)
    await world.until(lambda: not running(world))
    elsewhere = await start(world, repo="acme/lib")
    assert row(world, elsewhere)["code"] == "daily_budget"

    await world.configure(fleet={"daily_budget_usd": 50})
    assert elsewhere.labels == IN_REVIEW


@pytest.mark.config('[projects."acme/app"]\ndaily_budget_usd = 2')
async def test_a_projects_own_budget_holds_that_project_only(world):
    world.model.script(Work(), Spend(2))
    await start(world)
    await world.until(lambda: not running(world))
    waiting, elsewhere = await start(world), await start(world, repo="acme/lib")
    assert "the daily budget of acme/app is spent" in row(world, waiting)["why"]
    assert elsewhere.labels == IN_REVIEW


@pytest.mark.config("[defaults]\nmax_attempts = 1")
async def test_a_lost_network_costs_no_attempt(world):
    outage = world.github.before("*", "info/refs", lambda call: refuse(), times=None)
    issue = await start(world)
    assert (issue.labels, task(world, issue).why.code) == (READY, "fetch_failed")

    outage.remove()
    await world.advance(61)
    assert issue.labels == IN_REVIEW


def refuse():
    raise Refused(502, "Bad Gateway")


@pytest.mark.config("[fleet]\nmin_free_disk_mb = 999_999_999")
async def test_a_nearly_full_disk_holds_new_runs(world):
    issue = await start(world)
    assert "min_free_disk_mb" in row(world, issue)["why"]
    await world.configure(fleet={"min_free_disk_mb": 1})
    assert issue.labels == IN_REVIEW


@pytest.mark.config("[defaults]\nmax_attempts = 1")
async def test_the_message_mentions_nobody_in_slack(world, messages):
    await world.configure(defaults={"setup": "echo '<!channel>'; exit 1 # <!here>"})
    await start(world)
    assert len(messages) == 1
    assert "<" not in messages[0]
