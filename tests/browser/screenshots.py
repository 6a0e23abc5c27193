"""`python -m tests.browser.screenshots FOLDER`: every page of a busy, made-up fleet, in four looks.

`docs/dashboard.png` is `overview-1280-light.png`, taken with the font Inter installed.
"""

import asyncio
import json
import random
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from dispatch.controls.base import Actor
from dispatch.runner.spec import RunEvent
from tests.bench.past import invent_past
from tests.browser.chromium import chromium, sign_in
from tests.model import Hold, Say, Shell, Spend, Work, Write
from tests.world import open_world

BEFORE = "def total(order):\n    return sum(line.price for line in order.lines)\n"
AFTER = "def total(order):\n    return sum(line.price * line.count for line in order.lines)\n"
REPOS = {name: {"orders.py": BEFORE} for name in ("acme/shop", "acme/payments", "acme/mobile", "acme/docs")}
CONFIG = """
[machines.local]
max_agents = 2
tags = ["linux"]
[credentials.main]
model = "sonnet"
[projects."acme/shop"]
priority = 10
pacing = 5
[projects."acme/payments"]
pacing = 2
"""
DRAFT = [
    {"title": "Let customers return an order", "body": "Returns within 30 days, from the order's page."},
    {
        "title": "Refund on dispatch, or on receipt?",
        "body": "Receipt is safer.",
        "parent": 1,
        "decision": True,
    },
    {"title": "Refund a returned line", "body": "Through `payments.refund`.", "parent": 1, "blocked_by": [2]},
]
GIFT_CARDS = [
    ("Store gift cards", []),
    ("Show a card's balance", [0]),
    ("Redeem a card at checkout", [0]),
    ("Do gift cards expire?", []),
    ("Warn before a card expires", [1, 3]),
]
TRANSCRIPT = [
    ("text", "I'll see how orders are read before I add the export."),
    ("tool", "Bash: rg -n 'def total' orders.py"),
    ("output", "1:def total(order):"),
    ("text", "Orders can be many, so the export should stream its rows.\nI'll write the test first."),
    ("tool", "Write: tests/test_export.py"),
    ("tool", "Bash: pytest -q tests/test_export.py"),
    ("output", "F.\nFAILED tests/test_export.py::test_quotes_commas\n1 failed, 1 passed in 0.21s"),
]


async def hand_over_a_plan(world):
    plan, parts = await world.open_issue("Let people pay by gift card", repo="acme/mobile"), []
    for title, after in GIFT_CARDS:
        body = "\n".join(f"Blocked by #{parts[place].number}" for place in after)
        parts.append(await world.open_issue(title, body, repo="acme/mobile"))
        await plan.add_sub_issue(parts[-1])
    await parts[3].label("needs-decision")
    world.model.default = lambda _: [Spend(1.85), Work()]
    await plan.comment("/dispatch together")
    await world.settle()
    return plan


async def fill(world):
    """Returns the pages worth looking at."""
    costs = random.Random(1)

    async def task(title, *steps, body="", **more):
        work = [Spend(round(costs.uniform(0.4, 4), 2)), Write("orders.py", AFTER), Shell("echo 12 passed")]
        world.model.default = lambda _: [*work, *steps]
        issue = await world.approve(title, body, **more)
        await world.settle()
        return issue

    table = await task(
        "Add an exports table", Write("orders.py", BEFORE), Write("exports.sql", "-- Exports\n")
    )
    await table.pull_request.merge()
    fix = await task("Count quantities in an order's total")
    await task("Retry a declined card once", repo="acme/payments")
    await task("Log each refund's reason", repo="acme/payments")
    await task("Round VAT on each line", Say("Question: Round half up, or half to even?"))
    await task("Verify webhook signatures", repo="acme/payments")

    plan = await hand_over_a_plan(world)

    world.model.script(
        Say("Who pays for **postage**? I would choose the shop, as `policy.py` does for swaps.")
    )
    world.model.script(Spend(0.42), Say(f"Here is a map.\n\n```draft\n{json.dumps(DRAFT)}\n```"))
    sessions = world.dispatcher.sessions
    session = await sessions.begin(
        "charting", "acme/shop", "Customers should be able to return things", Actor("writer")
    )
    await world.settle()
    await sessions.say(session.id, "The shop does.")
    await world.settle()

    export = await task("Stream the order export as CSV", Hold(), body=f"Blocked by #{table.number}")
    await task("Keep the basket when offline", Hold(), repo="acme/mobile")
    filters = await task(
        "Filter exports by date", body=f"Blocked by #{table.number}", labels=["priority:high"]
    )
    button = await task("Add the Export button", body=f"Blocked by #{export.number}, #{fix.number}")
    await task("Email a finished export", body=f"Blocked by #{export.number}, #{filters.number}")
    await task("Announce exports", body=f"Blocked by #{button.number}")
    await task("Describe the rate limits", repo="acme/docs", labels=["priority:low"])
    await task("Fix the crash on an empty basket", repo="acme/mobile")
    for kind, text in TRANSCRIPT:
        run = world.dispatcher.runs.live[export.ref].run
        world.dispatcher.runs.transcripts.append(run.id, RunEvent(kind=kind, text=text))
    invent_past(world.app.db, list(REPOS), world.clock.now(), 300)
    await world.advance(14 * 60, step=False)
    return {
        **{name: f"/{name}" for name in ("queue", "projects", "history", "sessions")},
        "overview": "/",
        "project": "/projects/acme/shop",
        "run": f"/tasks/acme/shop/{export.number}",
        "diff": f"/tasks/acme/shop/{fix.number}?tab=diff",
        "plan": f"/tasks/acme/mobile/{plan.number}",
        "session": f"/sessions/{session.id}",
        "unknown": "/no/such/page",
    }


async def main(into):
    with TemporaryDirectory(prefix="hostler-screens-") as folder:
        async with open_world(Path(folder), REPOS, strict=False) as world, chromium() as browser:
            await world.configure(CONFIG)
            await world.start()
            pages, page = await fill(world), await browser.new_page()
            await page.goto(world.url)
            await page.screenshot(path=into / "signin.png")
            await page.goto(world.url + pages["unknown"])
            await page.screenshot(path=into / "unknown-signed-out.png")
            await sign_in(page, world)
            for name, path in pages.items():
                await page.goto(world.url + path)
                if name == "queue":
                    await page.locator(".menu summary").last.click()
                for width, scheme in product((1280, 390), ("light", "dark")):
                    await page.set_viewport_size({"width": width, "height": 720})
                    await page.emulate_media(color_scheme=scheme)
                    await page.screenshot(path=into / f"{name}-{width}-{scheme}.png", full_page=True)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
