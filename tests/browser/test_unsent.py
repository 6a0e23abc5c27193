"""What a person has written in a session is not lost without a word."""

import pytest
from playwright.async_api import expect

from tests.browser.chromium import sign_in
from tests.browser.test_dashboard import press, proposing, told


@pytest.fixture
async def session(world, page):
    world.model.script(proposing({"title": "Export"}))
    await sign_in(page, world)
    await page.goto(f"{world.url}/sessions")
    await page.get_by_label("Your first message").fill("Let people export")
    await press(page, "Begin")
    await expect(page.get_by_label("Title of Issue 1")).to_have_value("Export")
    return page.url.rpartition("/")[2]


async def asks_before_leaving(page):
    return await page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")


async def test_edits_outlast_a_save_by_someone_else(world, page, session):
    sessions, warning = world.dispatcher.sessions, page.get_by_text("The draft has changed")
    await page.get_by_label("Description of Issue 1").fill("One row an order.")
    sessions.edit(session, [{"title": "Theirs"}])
    await expect(warning).to_be_visible()
    await expect(page.get_by_label("Description of Issue 1")).to_have_value("One row an order.")

    await press(page, "Save")
    await expect(warning).to_be_hidden()
    assert sessions.get(session).draft[0]["body"] == "One row an order."
    sessions.edit(session, [{"title": "Later"}])
    await expect(page.get_by_label("Title of Issue 1")).to_have_value("Later")


async def test_leaving_is_questioned_only_while_something_is_unsent(page, session):
    assert not await asks_before_leaving(page)
    await page.get_by_label("Your message").fill("As CSV")
    assert await asks_before_leaving(page)
    await page.get_by_label("Your message").fill("")

    await page.locator("[name=after-1]").fill("1")
    await press(page, "Save")
    await told(page, "would wait for each other")
    assert await asks_before_leaving(page)
    await page.locator("[name=after-1]").fill("")
    await press(page, "Save")
    await told(page, "saved")
    assert not await asks_before_leaving(page)
