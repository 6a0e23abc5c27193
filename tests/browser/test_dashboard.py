"""The Dashboard in a real browser: both sign-ins, every control and each kind of session."""

import json

import pytest
from playwright.async_api import expect

from dispatch.runner.spec import RunEvent
from tests.browser.chromium import sign_in
from tests.model import Hold, Say, Shell, Work
from tests.world import READY

MARKUP = "<img src=x onerror=alert(1)>"


async def press(within, name):
    await within.get_by_role("button", name=name, exact=True).click()


async def visit(page, name):
    await page.get_by_role("navigation").get_by_role("link", name=name).click()


async def told(page, text):
    await expect(page.locator("#toast")).to_contain_text(text)


def proposing(*draft):
    return Say(f"How about **this**?\n\n```draft\n{json.dumps(draft)}\n```")


@pytest.mark.config("[machines.local]\nmax_agents = 0")
async def test_the_operator_steers_the_fleet_the_queue_and_a_project(stopped_world, page):
    world = stopped_world
    world.repos["acme/lib"].seed(1, labels=lambda _: [READY], at=world.clock.now() - 2 * 86400)
    await world.start()
    first, second, third = [await world.approve(f"{title} {MARKUP}") for title in ("One", "Two", "Three")]
    await sign_in(page, world)

    await press(page, "Scan now")
    await told(page, "Scanning now")
    await page.get_by_role("switch", name="Auto-dispatch").click()
    await told(page, "Auto-dispatch is off")
    await press(page, "Dispatch")
    await told(page, "A manual pass has begun")
    await press(page, "Suspend")
    await told(page, "is suspended")
    await press(page, "Resume the fleet")
    await told(page, "resumed, but Auto-dispatch is off")
    await press(page, "Adopt")
    await told(page, "adopted 1 Issue")

    await visit(page, "Queue")
    await page.get_by_label("Project", exact=True).select_option("acme/app")
    await press(page, "Filter")
    order = page.locator("td.lead small")
    await expect(order).to_have_text([first.ref, second.ref, third.ref])

    async def menu(issue):
        await page.get_by_label(f"Controls of {issue.ref}").press("Enter")
        return page.locator(".menu[open]")

    await press(await menu(third), "Move to the top")
    await told(page, "is at position 1")
    await expect(order).to_have_text([third.ref, first.ref, second.ref])

    position = (await menu(second)).get_by_label("Position")
    await position.fill("1")
    await first.label("priority:critical")  # the rows move under a half-typed position
    await expect(order).to_have_text([first.ref, third.ref, second.ref])
    await expect(position).to_be_focused()
    await position.press("Enter")
    await told(page, f"{second.ref} is at position 1")
    await expect(order).to_have_text([second.ref, first.ref, third.ref])
    await press(await menu(second), "low")
    await told(page, "is now low")
    await (await menu(second)).get_by_role("button", name="Start anyway").click()
    await told(page, f"{second.ref} is queued")
    await (await menu(third)).get_by_role("button", name="Dispatch").click()
    await told(page, f"{third.ref} is queued")
    entries = [world.dispatcher.waiting.queue.get(issue.ref) for issue in (second, third)]
    assert [(str(entry.lane), entry.paced) for entry in entries] == [("targeted", False), ("targeted", True)]
    await page.get_by_label("The Issue to dispatch").fill("app#99")
    await page.keyboard.press("Enter")
    await told(page, "has no Issue acme/app#99")
    await page.get_by_label("The Issue to dispatch").clear()

    await page.goto(f"{world.url}/projects/acme/app")
    await page.get_by_label("Priority").fill("7")
    await page.get_by_label("Active").uncheck()
    await world.approve("Waits", f"Blocked by #{first.number}")
    await expect(page.locator(".node.is-blocked")).to_contain_text("Waits")
    await page.get_by_label("Pacing").fill("off")
    await press(page, "Save")
    await expect(page.locator("h1")).to_contain_text("Inactive")
    settings = world.app.config.settings.project("acme/app")
    assert (settings.priority, settings.pacing, settings.active) == (7, None, False)

    await visit(page, "Queue")
    await world.restart()
    await world.approve("After the restart")
    await expect(page.locator("tbody")).to_contain_text("After the restart")
    await press(page, "Sign out")
    await expect(page.locator("h1")).to_have_text("Sign in")


async def test_a_writer_signs_in_with_github_and_follows_a_run(world, page):
    world.github.app.callback_urls = [f"{world.url}/signin/github/callback"]
    hold = Hold()
    world.model.script(Shell(f"echo '{MARKUP}' > page.html"), hold)
    world.model.script(Hold())
    world.model.script(Work())
    issue = await world.approve()
    await hold.reached()
    await page.goto(f"{world.url}/tasks/acme/app/{issue.number}")
    await page.get_by_role("link", name="Sign in with GitHub").click()
    await press(page, "writer")
    state, transcript = page.locator("h1 .badge"), page.get_by_role("log")
    await expect(state).to_have_text("Running")

    async def write(*lines):
        for line in lines:
            run = world.dispatcher.runs.live[issue.ref].run
            world.dispatcher.runs.transcripts.append(run.id, RunEvent(kind="text", text=line))
        await expect(transcript).to_contain_text(lines[-1])

    await write(*(f"Line {number}" for number in range(60)))
    await expect(page.get_by_text("Line 59")).to_be_in_viewport()
    await transcript.evaluate("box => box.scrollTop = 100")
    await write(MARKUP)
    assert await transcript.evaluate("box => box.scrollTop") == 100

    await press(page, "Pause")
    await told(page, "is paused")
    await page.get_by_role("link", name="Diff").click()
    await expect(page.locator(".diff .added")).to_have_text(f"+{MARKUP}")
    await press(page, "Resume")
    await told(page, "queued to resume")
    await world.until(lambda: len(world.model.prompts) == 2)
    await expect(state).to_have_text("Running")
    await press(page, "Abort")
    await told(page, "is aborted")
    await press(page, "Delete")
    await told(page, "its cost still counts")
    await press(page, "Retry")
    await expect(state).to_have_text("In review")
    await visit(page, "History")
    await expect(page.locator("tbody .badge")).to_have_text(["In review", "Stopped"])


async def test_each_kind_of_session_ends_in_issues(world, page):
    async def begin(kind, text=""):
        await visit(page, "Sessions")
        await page.get_by_role("radio", name=kind).check()
        await page.get_by_label("Your first message").fill(text)
        if kind == "Ticketing":
            await page.get_by_label("The Issue to split").fill("#1")
        await press(page, "Begin")

    async def confirm():
        await expect(page.locator("[aria-busy]")).to_have_count(0)
        await press(page, "Confirm")
        await expect(page.locator("h1 .badge")).to_have_text("Confirmed")
        await world.settle()

    await world.configure(fleet={"auto_dispatch": False})
    hold, message = Hold(), page.get_by_label("Your message")
    world.model.script(Hold())
    world.model.script(hold, proposing({"title": "Export"}))
    world.model.script(proposing({"title": "Export as CSV", "body": "One row an order."}))
    await sign_in(page, world)
    await begin("Intake", "Let people export")
    await world.until(lambda: world.model.held)
    await press(page, "Stop")
    await told(page, "stopped")
    await message.fill("Orders, I mean")
    await press(page, "Send")
    await expect(message).to_have_value("")
    await message.fill("As CSV")  # while the agent is still replying
    hold.release()
    await expect(page.locator(".agent strong")).to_have_text("this")
    await expect(message).to_be_focused()
    await page.get_by_label("Title of Issue 1").fill("Export orders")
    await message.press("Control+Enter")
    await expect(page.get_by_label("Title of Issue 1")).to_have_value("Export as CSV")
    assert all(text in world.model.prompts[-1].text for text in ("As CSV", "Export orders"))
    await confirm()
    (export,) = world.repo.issues
    assert (export.title, export.labels) == ("Export as CSV", set())

    parts = {"title": "Drop me", "parent": 1}, {"title": "Choose", "parent": 1, "decision": True}
    world.model.script(proposing({"title": "Returns"}, *parts))
    await begin("Charting", "Returns")
    await page.get_by_role("group", name="Issue 2").get_by_label("Remove").check()
    await page.get_by_text("Add an Issue").click()
    await page.get_by_label("Title of Issue 4").fill("Refund")
    await page.locator("[name=parent-4]").fill("1")
    await page.locator("[name=after-4]").fill("4")
    await press(page, "Save")
    await told(page, "cannot be blocked by itself")
    await page.locator("[name=after-4]").fill("3")
    await press(page, "Save")
    await told(page, "saved")
    await expect(page.get_by_label("Title of Issue 3")).to_have_value("Refund")
    await confirm()
    _, plan, choose, refund = world.repo.issues
    assert (plan.sub_issues, refund.blockers) == ([choose, refund], [choose])

    world.model.script(proposing({"title": "Rows"}, {"title": "Button", "blocked_by": [1]}))
    await begin("Ticketing")
    await page.get_by_label("Approve for agents").check()
    await confirm()
    assert [part.labels for part in export.sub_issues] == [{READY}, {"agent-blocked"}]
    await press(page, "Delete")
    await expect(page.locator("tbody tr")).to_have_count(2)


@pytest.mark.config("[machines.local]\nmax_agents = 1")
async def test_focus_moves_to_something_near_and_harmless_when_its_button_goes(world, page):
    world.model.script(Hold(), times=None)
    running = await world.approve("Runs")
    await world.settle()
    _, middle, last = [await world.approve(title) for title in ("First", "Middle", "Last")]
    await world.settle()
    await sign_in(page, world)

    await visit(page, "Queue")
    await page.get_by_label(f"Controls of {middle.ref}").press("Enter")
    await page.get_by_role("button", name="Move to the top").focus()
    await middle.close("not_planned")
    await expect(page.get_by_role("link", name=last.ref)).to_be_focused()

    await visit(page, "Overview")
    await page.get_by_role("button", name="Pause").press("Enter")
    await expect(page.locator("#waiting").get_by_role("button", name="Resume")).to_be_focused()

    await page.goto(f"{world.url}/tasks/acme/app/{running.number}")
    await page.get_by_role("button", name="Abort").press("Enter")
    await expect(page.get_by_role("link", name=f"Issue #{running.number}")).to_be_focused()

    await visit(page, "Sessions")
    await page.get_by_label("Your first message").fill("Let people export")
    await press(page, "Begin")
    await page.get_by_role("button", name="Stop").press("Enter")
    await expect(page.get_by_label("Your message")).to_be_focused()


async def test_a_notice_that_goes_leaves_the_focus_where_it_was(world, page):
    fleet = world.dispatcher.controls.fleet
    await fleet.suspend()
    await sign_in(page, world)
    await page.goto(f"{world.url}/queue")
    chooser = await page.get_by_label("Project", exact=True).element_handle()
    await expect(page.locator("#held")).to_be_visible()
    await chooser.focus()
    await fleet.resume()
    await expect(page.locator("#held")).to_have_count(0)
    assert await chooser.evaluate("(element) => element === document.activeElement")
