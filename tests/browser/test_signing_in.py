"""Signing in from several tabs, and through a proxy that ends TLS."""

import asyncio
import ssl
from contextlib import asynccontextmanager, closing, suppress
from urllib.parse import urlsplit

import trustme
from playwright.async_api import expect

from tests.browser.chromium import sign_in
from tests.browser.test_dashboard import press, told


@asynccontextmanager
async def https_proxy(target):
    """Gives the https address of a proxy to `target`. Like most, it passes the Host header on."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("localhost").configure_cert(context)
    relays = set()

    async def pump(reader, writer):
        with suppress(OSError), closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    async def relay(reader, writer):
        from_target, to_target = await asyncio.open_connection("127.0.0.1", urlsplit(target).port)
        relays.update(map(asyncio.create_task, (pump(reader, to_target), pump(from_target, writer))))

    server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
    try:
        yield f"https://localhost:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        for task in relays:
            task.cancel()
        await asyncio.gather(*relays, return_exceptions=True)


async def leave_for_github(page, address):
    await page.goto(address)
    await page.get_by_role("link", name="Sign in with GitHub").click()


async def test_sign_in_controls_and_live_updates_work_through_an_https_proxy(world, page):
    async with https_proxy(world.url) as public:
        await world.configure(server={"public_url": public, "admins": ["admin"]})
        world.github.app.callback_urls = [f"{public}/signin/github/callback"]
        await leave_for_github(page, f"{public}/queue")
        await press(page, "admin")
        await expect(page).to_have_url(f"{public}/queue")
        await press(page, "Sign out")

        await sign_in(page, world)
        await expect(page).to_have_url(f"{public}/")
        await press(page, "Suspend")
        await told(page, "is suspended")
        await expect(page.get_by_role("button", name="Resume the fleet")).to_be_visible()
        (cookie,) = await page.context.cookies(public)
        assert (cookie["name"].startswith("__Host-"), cookie["secure"]) == (True, True)


async def test_two_tabs_sign_in_as_two_people_and_both_show_the_last(world, page):
    world.github.app.callback_urls = [f"{world.url}/signin/github/callback"]
    second = await page.context.new_page()
    await leave_for_github(page, f"{world.url}/queue")
    await leave_for_github(second, f"{world.url}/history")

    await press(page, "Cancel")
    await page.get_by_role("link", name="Sign in with GitHub").click()
    await press(page, "writer")
    await expect(page).to_have_url(f"{world.url}/queue")
    await expect(page.locator("#viewer")).to_have_text("writer")

    await press(second, "admin")
    await expect(second).to_have_url(f"{world.url}/history")
    await expect(page.locator("#viewer")).to_have_text("admin")

    await second.goto(f"{world.url}/signout")
    await expect(second.locator("h1")).to_contain_text("Sign out")
