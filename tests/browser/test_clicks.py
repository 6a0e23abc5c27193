"""A double click acts once, on every control."""

import pytest
from playwright.async_api import expect

from bot.dashboard.actions import ACTIONS
from dispatch.landing.model import Merge
from dispatch.landing.store import LandingStore
from frontier.rules.refs import Ref
from tests.browser.chromium import sign_in
from tests.browser.test_dashboard import proposing, told, visit
from tests.model import Hold
from tests.world import READY


class Clicker:
    """Clicks too often, and keeps the list of the controls that were posted."""

    def __init__(self, page):
        self.page, self.posted, self.meant = page, [], []
        page.on("request", self._note)

    def _note(self, request):
        if request.method == "POST":
            self.posted.append(request.url.partition("/do/")[2])

    async def twice(self, control, button, shows):
        """A quick double click, and the second click of a slow one, when the page `shows` the result."""
        if isinstance(button, str):
            button = self.page.get_by_role("button", name=button, exact=True)
        await button.dblclick()
        await expect(self.page.get_by_text(shows).first).to_be_visible()
        await expect(self.page.locator("[aria-busy]")).to_have_count(0)
        await self.page.mouse.down(click_count=2)
        await self.page.mouse.up(click_count=2)
        self.meant.append(control)
        assert self.posted == self.meant


async def the_fleet(world, page, click):
    await click("fleet/scan", "Scan now", "Scanning now")
    await click("fleet/suspend", "Suspend", "Resume the fleet")
    await click("fleet/resume", "Resume the fleet", "The fleet is resumed")
    await click("fleet/auto", page.get_by_role("switch"), "Auto-dispatch is off.")
    assert (world.dispatcher.mode.suspended, world.dispatcher.mode.auto) == (False, False)


async def a_project(world, page, click):
    await click("project/adopt", "Adopt", "adopted 1 Issue")
    await page.goto(f"{world.url}/projects/acme/app")
    await page.get_by_label("Priority").fill("7")
    await click("project/set", "Save", "priority = 7")
    await world.configure(machines={"local": {"max_agents": 1}})
    await click("project/try", "Try the commands", "Tried on local")
    await world.configure(machines={"local": {"max_agents": 0}}, defaults={"landing": "merge"})
    broken = Merge(Ref("acme/app", 99), "main", await world.repo.head(), world.clock.now(), (), ("deploy",))
    LandingStore(world.dispatcher.db).save_merge(broken)
    await page.reload()
    await click("project/resume", "Resume merging", 'merges into "main" again')
    await world.configure(defaults={"landing": "review"})


async def a_hold(world, page, click):
    issue = await world.approve("Held", labels=["agent-hold"])
    await visit(page, "Overview")
    await click("task/release", "Release", "is released")
    await issue.close("not_planned")


async def a_plan(world, page, click):
    plan, child = await world.open_issue("A plan"), await world.open_issue("A part")
    await plan.add_sub_issue(child)
    await plan.label(READY)
    await world.settle()
    await page.goto(f"{world.url}/tasks/acme/app/{plan.number}")
    await click("task/all", "Dispatch all", "land each on its own")
    await click("task/together", "Land together", "which land together")
    for issue in (plan, child):
        await issue.close("not_planned")
    await world.settle()


async def the_queue(world, page, click):
    issue = await world.approve("Waits")
    await visit(page, "Queue")

    async def menu():
        await page.get_by_label(f"Controls of {issue.ref}").dblclick()
        return page.locator(".menu[open]")

    await click("task/top", (await menu()).get_by_text("Move to the top"), "is at position 1")
    await (await menu()).get_by_label("Position").fill("2")
    await click("task/move", "Move", "is at position 2")
    await click("task/level", (await menu()).get_by_text("low", exact=True), "is now low")
    await click("task/dispatch", (await menu()).get_by_role("button", name="Dispatch"), "is queued")
    await page.keyboard.press("Escape")
    await click("task/anyway", (await menu()).get_by_role("button", name="Start anyway"), "is queued")
    return issue


async def a_run(world, page, click, issue):
    world.model.script(Hold(), issue=issue.ref, times=None)
    await world.configure(machines={"local": {"max_agents": 1}})
    await page.goto(f"{world.url}/tasks/acme/app/{issue.number}")
    await click("task/pause", "Pause", "Resume")
    await page.get_by_label("Your message").fill("Keep it short")
    await click("task/say", "Send", "Said on")
    await click("task/resume", "Resume", "queued to resume")
    await world.settle()
    await click("task/abort", "Abort", "Retry")
    await click("task/delete", "Delete", "its cost still counts")
    await world.configure(machines={"local": {"max_agents": 0}})
    await click("task/retry", "Retry", "is approved again")
    await issue.close("not_planned")
    await world.configure(machines={"local": {"max_agents": 1}})


async def a_session(world, page, click):
    parent = await world.open_issue("Let people export")
    world.model.script(Hold(), text="Split")
    await visit(page, "Sessions")
    await page.get_by_role("radio", name="Ticketing").check()
    await page.get_by_label("The Issue to split").fill(parent.ref)
    await click("session/begin", "Begin", "No draft yet")
    await world.settle()
    await click("session/stop", "Stop", "Your turn")
    world.model.script(proposing({"title": "Export"}))
    await page.get_by_label("Your message").fill("Orders, I mean")
    await click("session/say", "Send", "How about")
    await page.get_by_label("Title of Issue 1").fill("Export orders")
    await click("session/save", "Save", "The draft is saved")
    await parent.close()
    await click("session/confirm", "Confirm", "is no longer open")
    await click("session/retry", f"Go on without #{parent.number}", "Confirmed")
    await click("session/delete", "Delete", "No session yet")


@pytest.mark.config("[machines.local]\nmax_agents = 0")
async def test_a_double_click_on_each_control_acts_once(stopped_world, page):
    world, clicker = stopped_world, Clicker(page)
    world.repos["acme/lib"].seed(1, labels=lambda _: [READY], at=world.clock.now() - 2 * 86400)
    await world.start()
    await sign_in(page, world)

    await the_fleet(world, page, clicker.twice)
    await a_project(world, page, clicker.twice)
    await a_plan(world, page, clicker.twice)
    await a_hold(world, page, clicker.twice)
    await a_run(world, page, clicker.twice, await the_queue(world, page, clicker.twice))
    await a_session(world, page, clicker.twice)

    assert clicker.posted == clicker.meant
    every = {f"{subject}/{verb}" for subject, verbs in ACTIONS.items() for verb in verbs}
    assert set(clicker.meant) == every, "each control needs a line above"


@pytest.mark.config("[machines.local]\nmax_agents = 0")
async def test_a_button_that_has_just_come_under_the_pointer_or_the_focus_waits_a_moment(world, page):
    issues = [await world.approve(title) for title in ("One", "Two")]
    for issue in issues:
        await world.settle()
        await issue.comment("/abort")
    await world.settle()
    await page.clock.install()
    await sign_in(page, world)
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 60"))
    clicker, retries = Clicker(page), page.get_by_role("button", name="Retry")

    await retries.first.click()
    await expect(retries).to_have_count(1)
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    await page.mouse.down()  # a separate click, on the next row's Retry
    await page.mouse.up()

    await page.get_by_role("button", name="Suspend").press("Enter")
    await expect(page.get_by_role("button", name="Resume the fleet")).to_be_focused()
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    await page.keyboard.press("Enter")
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    assert clicker.posted == ["task/retry", "fleet/suspend"]

    await page.clock.run_for(500)
    await page.keyboard.press("Enter")
    await told(page, "The fleet is resumed")


async def test_a_form_whose_answer_was_lost_is_not_acted_on_again(world, page):
    async def lose_the_answer(route):
        await route.fetch()
        await route.abort("connectionreset")

    await sign_in(page, world)
    await visit(page, "Sessions")
    await page.route("**/do/session/begin", lose_the_answer, times=1)
    await page.get_by_label("Your first message").fill("Let people export")
    await page.get_by_role("button", name="Begin").click()
    await told(page, "did not answer")
    await page.get_by_role("button", name="Begin").click()
    await expect(page.locator("h1")).to_contain_text("Let people export")
    assert len(world.dispatcher.sessions.latest(None)) == 1
