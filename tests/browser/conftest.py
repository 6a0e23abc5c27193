import re

import pytest

from tests.browser.chromium import PATIENCE_MS, chromium

# A browser logs every refusal and every lost connection, which the tests bring about on purpose.
EXPECTED = re.compile(
    r"Failed to load resource: (.* status of 4(0[013459]|22)|net::ERR_(CONN|INCOMPLETE|EMPTY))"
)


@pytest.fixture
async def page():
    """Fails the test on a script error in any tab, or on anything that the content security policy blocks."""
    faults = []

    def hear(message):
        foreign_icon = message.location["url"].endswith("/favicon.ico")
        if message.type == "error" and not EXPECTED.match(message.text) and not foreign_icon:
            faults.append(message.text)

    def watch(page):
        page.on("console", hear)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog)
        )

    async with chromium() as browser:
        context = await browser.new_context(ignore_https_errors=True)
        context.set_default_timeout(PATIENCE_MS)
        context.on("page", watch)
        yield await context.new_page()
    assert faults == []
