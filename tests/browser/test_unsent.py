"""What a person types is stored, refused with its cause, or asked about."""

import asyncio

import pytest
from playwright.async_api import expect

from dispatch.controls.base import Actor
from dispatch.controls.sessions import DraftEdit, DraftIssue
from tests.browser.chromium import sign_in
from tests.browser.test_dashboard import press, proposing, told

LONG_DRAFT = [{"title": "Export"}, *({"title": f"Part {number}"} for number in range(2, 13))]


@pytest.fixture
async def session(world, page):
    world.model.script(proposing(*LONG_DRAFT))
    await sign_in(page, world)
    await page.goto(f"{world.url}/sessions")
    await page.get_by_label("Your first message").fill("Let people export")
    await press(page, "Begin")
    await expect(title(page)).to_have_value("Export")
    return page.url.rpartition("/")[2]


def title(page, place=1):
    return page.get_by_label(f"Title of Issue {place}", exact=True)


def another_saves(world, session, text):
    sessions = world.dispatcher.sessions
    sessions.edit(session, DraftEdit([DraftIssue(title=text)], "ada", sessions.get(session).revision))


async def asks_before_leaving(page):
    return await page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")


async def declining(page, button):
    """Presses it, says no, and returns the question."""
    await page.evaluate("window.question = new Promise((asked) => (confirm = (text) => asked(text))); 0")
    await press(page, button)
    question = await page.evaluate("question")
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    await page.evaluate("confirm = () => true; 0")
    return question


async def test_two_people_edit_a_draft_and_both_know(world, page, session):
    warning = page.get_by_text("ada changed the draft while you were editing")
    await title(page, 12).fill("Mine")
    another_saves(world, session, "Theirs")
    await expect(warning).to_be_in_viewport()
    await expect(title(page, 12)).to_have_value("Mine")
    for button in ("Save", "Confirm"):
        assert "ada has changed the draft" in await declining(page, button)
    assert [issue["title"] for issue in world.dispatcher.sessions.get(session).draft] == ["Theirs"]

    await press(page, "Save")
    await expect(warning).to_be_hidden()
    await expect(page.get_by_role("log")).to_contain_text("replaced ada's version of the draft.1. Theirs")
    assert world.dispatcher.sessions.get(session).draft[11]["title"] == "Mine"

    await title(page).fill("Second thoughts")
    another_saves(world, session, "Later")
    await press(page, "Discard my edits")
    await expect(title(page)).to_have_value("Later")
    await expect(warning).to_be_hidden()

    await title(page).fill("Too late")
    world.dispatcher.sessions.confirm(session, None, Actor("ada"), approve=False)
    await expect(page.locator("#unsent")).to_contain_text("Title of Issue 1Too late")


async def test_typing_just_after_send_is_kept_and_so_are_the_tick_and_the_focus(world, page, session):
    message, typed_on = page.get_by_label("Your message"), asyncio.Event()
    await title(page).press("End")
    await page.keyboard.type(" rows")
    await page.keyboard.press("ArrowLeft")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Last saved by")).to_be_visible()
    await page.keyboard.type("!")
    await expect(title(page)).to_have_value("Export row!s")

    async def delay(route):
        await typed_on.wait()
        await route.continue_()

    world.model.script(proposing({"title": "The agent's next"}))
    await page.route("**/do/session/say", delay)
    await page.get_by_label("Approve for agents").check()
    await message.fill("Shorter, please")
    await press(page, "Send")
    await title(page, 2).fill("Typed after Send")
    await message.press_sequentially("And soon")
    typed_on.set()
    await expect(page.locator("#overtaken")).to_be_visible()
    await expect(page.locator("#overtaken")).to_contain_text("1. The agent's next")
    await expect(title(page, 2)).to_have_value("Typed after Send")
    await expect(message).to_have_value("And soon")
    await expect(page.get_by_label("Approve for agents")).to_be_checked()

    await press(page, "Discard my edits")
    assert "has not been sent" in await declining(page, "Confirm")
    await press(page, "Confirm")
    await expect(page.locator("h1 .badge")).to_have_text("Confirmed")
    await expect(page.locator("#unsent dd")).to_have_text(["And soon"])
    assert await asks_before_leaving(page)
    await press(page, "Dismiss")
    assert not await asks_before_leaving(page)


async def test_leaving_is_questioned_only_while_something_is_unsent(page, session):
    assert not await asks_before_leaving(page)
    await page.get_by_label("Your message").fill("As CSV")
    assert await asks_before_leaving(page)
    await page.get_by_label("Your message").fill("")

    await page.locator("[name=after-1]").fill("13")
    await press(page, "Save")
    await told(page, "names Issue 13, which is empty")
    assert await asks_before_leaving(page)
    await page.locator("[name=after-1]").fill("3 and 2")
    await press(page, "Save")
    await expect(page.locator("[name=after-1]")).to_have_value("2, 3")
    assert not await asks_before_leaving(page)


async def test_a_setting_that_someone_else_has_just_changed_is_asked_about(world, page):
    await sign_in(page, world)
    await page.goto(f"{world.url}/projects/acme/app")
    await page.get_by_label("Priority").fill("7")
    assert await asks_before_leaving(page)
    await world.dispatcher.controls.fleet.set_project("acme/app", {"priority": 3, "pacing": 9})
    await expect(page.get_by_label("Pacing")).to_have_value("9")
    assert "set Priority to 3" in await declining(page, "Save")

    await press(page, "Save")
    await told(page, "priority = 7")
    assert world.app.config.settings.project("acme/app").pacing == 9
