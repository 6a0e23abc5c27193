"""Writes a sample store of the present format: `python -m tests.faults.sample FILE`.

A released format's sample, such as `sample_store.sql`, is never made again. It stays,
to prove that later migrations carry it forward.
"""

import asyncio
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from dispatch.controls.base import Actor
from tests.model import Fail, Hold, Say, Spend, Work
from tests.scenarios.cli.reading import post
from tests.world.world import open_world

SAMPLE = Path(__file__).with_name("sample_store.sql")
JOB = {"cron": "0 6 1 1 *", "project": "acme/app", "title": "Update dependencies"}


async def configure(world):
    await world.configure(
        fleet={"min_free_disk_mb": 16},
        defaults={"pacing": "off", "landing": "merge", "checks": ["ci"]},
        machines={"local": {"max_agents": 1}},
        credentials={"spare": world.credential("a-made-up-spare-key")},
        projects={"acme/lib": {"credential": "spare"}},
        jobs={"deps": JOB},
    )


async def live_a_day(world):
    async def issue(title, *steps, command=None, **more):
        if steps:
            world.model.script(*steps)
        opened = await world.approve(title, **more)
        await world.settle()
        if command:
            await opened.comment(command)
            await world.settle()
        return opened

    merged = await issue("Merged", Spend(1.25), Work())
    await merged.pull_request.check("ci", "success")
    in_review = await issue("In review")
    await issue("Blocked", body=f"Blocked by #{in_review.number}")
    await issue("Asking", Say("Question: Which colour?"))
    await issue("Paused", Work(), Hold(), command="/pause")
    await issue("Aborted", Work(), Hold(), command="/abort")
    await issue("Out of credit", Fail(401), repo="acme/lib")
    world.model.script(Say("Which format?"))
    await world.dispatcher.sessions.begin(
        "intake", "acme/app", "Let people export", Actor("writer", "writer")
    )
    await issue("Running", Hold())
    await issue("Waiting")
    await post(world, "tasks/run", text="Targeted", repo="app")
    await post(world, "jobs/run", job="deps")
    await post(world, "tokens/create", name="laptop")
    await post(world, "fleet/suspend")
    await world.settle()


async def main():
    with tempfile.TemporaryDirectory() as folder:
        async with open_world(Path(folder).resolve()) as world:
            await configure(world)
            await world.start()
            await live_a_day(world)
            with closing(sqlite3.connect(world.app.db.path)) as store:
                dump = "\n".join(store.iterdump())
            Path(sys.argv[1]).write_text(f"{dump.replace(str(world.folder), '/srv/hostler')}\n", "utf-8")


if __name__ == "__main__":
    asyncio.run(main())
