"""How soon an agent starts on a real Python and a real Node project, and how much disk its Runs take.

The projects are the published sources of Flask and Express, which pip and npm download, with a found `setup`
and no `verify`. Each has its Environment prepared first. The time is `reaction`'s: from the act on GitHub
to the puppet's first request, against a real `hostler serve`. Before each sample the server has finished its
background work, as it has when Issues come minutes apart. Every merge changes a file that is no dependency.

The baseline is `git clone` and the same `setup` in an empty home, as a runner with no cache does it. For the
figures without overlays, the server is told that its probe for them failed.

Disk is the blocks in use under `environments/`, `workspaces/` and `spares/`, with one agent at work and ten.
"""

import asyncio
import json
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from uv import find_uv_bin

from tests.bench import reaction
from tests.bench.figures import Figure, percentile
from tests.model import Hold, Say
from tests.runner import toolchains
from tests.world import open_world, processes

FLASK, EXPRESS = "flask==3.1.2", "express@5.1.0"
SAMPLES = 20
WORTH_CACHING = 5000
"""Milliseconds of `setup` from which the target of 20 times applies."""
REACTIONS = {"label": reaction.labelled, "blocker merged": reaction.unblocked}
WITHOUT_OVERLAYS = f"""#!{sys.executable}
from dispatch.runner.environment import overlays
overlays.TRIAL = "false"
from bot.cli.main import main
main()
"""


def sources(folder, *download):
    folder.mkdir()
    subprocess.run(download, cwd=folder, check=True, capture_output=True)
    [archive] = folder.iterdir()
    with tarfile.open(archive) as opened:
        return {
            each.name.partition("/")[2]: opened.extractfile(each).read() for each in opened if each.isfile()
        }


async def eventually(condition):
    for _ in range(6000):
        if condition():
            return
        await asyncio.sleep(0.05)
    raise TimeoutError


async def at_rest(server):
    """Until it has had no child process for a moment: no copy, no deletion and no `setup`."""
    calm = 0
    while calm < 3:
        await asyncio.sleep(0.03)
        calm = 0 if psutil.Process(server.pid).children() else calm + 1


async def prepared(world, program):
    """Starts the server, and returns the found `setup` once the Environment is ready."""
    world.model.default = lambda _: [Say("Nothing to change.")]
    world.github.limits.off()
    settings = {"private_downloads": True, "mounts": [str(toolchains.node())], "pacing": "off", "verify": ""}
    await world.configure(defaults=settings, machines={"local": {"max_agents": 10}})
    server = await world.spawn(program=program)
    await eventually(lambda: '"project read"' in server.log)
    await world.approve(labels=["agent-hold"])
    await eventually(lambda: '"renewal ended"' in server.log)
    [record] = world.data_dir.glob("environments/*/*/environment.json")
    assert not (failure := json.loads(record.read_text())["installed"]["failure"]), failure
    await reaction.labelled(world)
    await reaction.quiet(world)
    [transcript] = world.data_dir.glob("transcripts/*")
    [prompt] = (
        each for each in map(json.loads, transcript.read_text().splitlines()) if each["kind"] == "prompt"
    )
    return prompt["text"].partition("This did it:\n\n")[2].partition("\n\n")[0]


async def from_nothing(world, setup):
    (home := world.folder / "fresh-home").mkdir()
    env = {name: value for name, value in os.environ.items() if "CERT" in name or "proxy" in name.lower()}
    env |= {"HOME": str(home), "PATH": f"{os.environ['PATH']}:{Path(find_uv_bin()).parent}"}
    env |= {"npm_config_audit": "false", "npm_config_update_notifier": "false"}
    script = f"git clone -q {world.repo.clone_url} checkout; cd checkout\n{setup}"
    start = time.monotonic()
    await asyncio.to_thread(
        subprocess.run, ["sh", "-ec", script], cwd=home, env=env, check=True, capture_output=True
    )
    return (time.monotonic() - start) * 1000


async def starts(world, what, baseline):
    for act, react in REACTIONS.items():
        times = []
        for _ in range(SAMPLES):
            await at_rest(world.servers[0])
            times.append(await react(world))
        slow, note = percentile(times, 95), f"median {percentile(times, 50):.0f} ms of {SAMPLES}"
        yield Figure(f"{what}: {act} → agent started (p95)", slow, "ms", 250, note)
        target = 20 if baseline > WORTH_CACHING else None
        yield Figure(
            f"{what}: {act}, against clone and setup", baseline / slow, "times", target, at_least=True
        )


async def disk(world):
    hold, used = Hold(), []
    world.model.script(hold, Say("Nothing to change."), text="Take a slot", times=None)
    for more in (1, 9):
        for _ in range(more):
            await world.approve("Take a slot")
            await hold.reached()
        await asyncio.sleep(1)  # the next spare checkout is written
        du = ["du", "-skc", "environments", "workspaces", "spares"]
        counted = await asyncio.to_thread(subprocess.run, du, cwd=world.data_dir, capture_output=True)
        used.append(int(counted.stdout.split()[-2]) / 1024)
    hold.release()
    note = f"{used[1]:.0f} MB against {used[0]:.0f} MB"
    return Figure("Express: disk for ten Runs, against one", used[1] / used[0], "times", 2, note)


async def of_project(folder, name, files):
    figures, copying = [], folder / "hostler-without-overlays"
    copying.write_text(WITHOUT_OVERLAYS)
    copying.chmod(0o755)
    for what, program in ((name, processes.HOSTLER), (f"{name}, no overlays", copying)):
        place = folder / f"{name}-{program.name}"
        async with open_world(place, {"acme/app": files}, strict=False, real_time=True) as world:
            setup = await prepared(world, program)
            if not figures:
                figures.append(Figure(f"{name}: clone and setup", await from_nothing(world, setup), "ms"))
            figures += [figure async for figure in starts(world, what, figures[0].value)]
            if what == "Express":
                figures.append(await disk(world))
            await world.servers[0].stop()
    return figures


async def measure():
    with TemporaryDirectory(prefix="hostler-bench-") as name:
        folder = Path(name)
        pip = (sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "flask")
        flask = sources(folder / "flask", *pip, FLASK)
        express = sources(folder / "express", "npm", "pack", EXPRESS)
        return [*await of_project(folder, "Flask", flask), *await of_project(folder, "Express", express)]
