"""How fast deliveries are answered: a real `hostler serve` beside a Probot app that does nothing.

Each gets the same signed `issues` payloads, every one about another open Issue of 10 Projects, over 50
connections that are kept open as a proxy's are. A flood ends after 15,000 deliveries or 10 s. Its first fifth
warms the server and is left out of the rate, but not out of the p99 or the processor time. The client has its
own process, and its share of a core is shown.

What is not like for like:
- Hostler has each delivery on disk, synced, before it answers, so its figure depends on the disk. Meanwhile
  it reads the Issues from the stand-in, 50 a second in each Project, and leaves the rest until the flood is
  over: the rate is that of answering, not of reading. Probot stores and reads nothing.
- Probot builds a GitHub client for each event that has a handler, however empty. With no handler at all it
  only checks the signature and parses the body: no app can run so, but it is the most that Probot can do.
- Neither speaks TLS, and each is one process.
"""

import asyncio
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.bench import load, probot
from tests.bench.apart import apart
from tests.bench.figures import Figure, percentile
from tests.bench.frontier import PROSE
from tests.bench.scale import read_all
from tests.world import open_world

PROJECTS = [f"project-{number}" for number in range(10)]
ISSUES = 1500  # in each Project
CONNECTIONS, SECONDS = 50, 10
# The app, whether it is tuned, and the target. A tuned rate is far past what one App is sent, so it has none.
PEERS = {
    "defaults": (probot.EMPTY_HANDLER, False, 2),
    "best settings": (probot.EMPTY_HANDLER, True, None),
    "best settings and no handler": (probot.NO_HANDLER, True, None),
}


async def sample_delivery(world):
    repo = world.github.repo(f"acme/{load.PROJECT}")
    world.github.faults.drop_webhooks = True
    last, repo.last_number = repo.last_number, load.NUMBER - 1
    issue = await repo.open_issue("The report page times out", PROSE)
    await issue.label("bug")
    delivery = world.github.deliveries[-1]
    await issue.delete()
    repo.last_number = last
    return delivery


def rate_once_warm(answers):
    answered = [sent + ms / 1000 for sent, ms in zip(answers.sent, answers.milliseconds, strict=True)]
    warm = answered[len(answered) // 5 :]
    return (len(warm) - 1) / (warm[-1] - warm[0])


async def flooded(world, sample, name, server, port, path):
    issues = [(project, number) for number in range(1, ISSUES + 1) for project in PROJECTS]
    signing = world.github.webhooks.headers(sample), world.github.app.webhook_secret
    process = psutil.Process(server.pid)
    before = sum(process.cpu_times()[:2])
    answers = await apart(load.flood, port, path, *signing, sample.body, issues, CONNECTIONS, SECONDS)
    used, count = sum(process.cpu_times()[:2]) - before, len(answers.milliseconds)
    assert answers.statuses <= {200, 202}, f"{name} answered {answers.statuses}"
    client = f"the client used {answers.processor / answers.seconds:.0%} of a core"
    each = f"{len(sample.body) / 1000:.0f} kB and {used / count * 1e6:.0f} µs of processor each"
    note = f"{count:,}, {each}; {client}"
    return [
        Figure(f"{name}: rate", rate_once_warm(answers), "a second", note=note),
        Figure(f"{name}: p99", percentile(answers.milliseconds, 99), "ms"),
    ]


async def hostler(world, sample):
    server = await world.spawn()
    await read_all(world)
    rate, p99 = await flooded(world, sample, "Hostler", server, world.http.base_url.port, "/webhook")
    await server.kill()
    await asyncio.sleep(0.5)  # the stand-in finishes what it was asked
    return rate, replace(p99, target=100)


async def measure():
    with TemporaryDirectory(prefix="hostler-bench-") as folder:
        names = [f"acme/{project}" for project in PROJECTS]
        async with open_world(Path(folder), names, strict=False, real_time=True) as world:
            for repo in world.repos.values():
                repo.seed(ISSUES, body=lambda _: PROSE, at=world.clock.now() - 600)
            sample = await sample_delivery(world)
            figures = [*await hostler(world, sample)]
            for setting, (app, tuned, target) in PEERS.items():
                name = f"Probot {probot.VERSION}, {setting}"
                async with probot.running(world.folder / setting, world.github, app, tuned=tuned) as peer:
                    rate, p99 = await flooded(world, sample, name, *peer, probot.PATH)
                ratio = figures[0].value / rate.value
                figures += [rate, p99, Figure("Hostler is faster by", ratio, "times", target, at_least=True)]
    return figures
