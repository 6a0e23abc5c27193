"""Linked Issues go from label to merge on a real server, while GitHub misbehaves and the server is killed."""

import asyncio
import random
import sys
import time
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.faults.fast_clock import FastClock
from tests.faults.stories import shows
from tests.model import Say, Shell, Work
from tests.standin import Faults, Refused
from tests.standin.limits import SECONDARY
from tests.world import READY, processes
from tests.world.world import open_world

POLL = 0.1
PATIENCE = 180
"""Seconds of real time without a merge, after which what is left counts as lost."""
KILLING_ENDS = 0.6
"""At this share of the Issues, so that one process lives long enough to show how its memory grows."""
MOST_OPEN = 100
SETTINGS = {
    "defaults": {"landing": "merge", "checks": ["Hostler"], "verify": "true", "timeout": "1d"},
    "machines": {"local": {"max_agents": 4}},
    # The work itself is no faster on the fast clock, so a sweep each minute would leave no time for it.
    "fleet": {"sweep": "10m", "tick": "10m", "min_free_disk_mb": 16},
}


@dataclass(frozen=True)
class Size:
    issues: int
    projects: int
    kills: int
    speed: int
    """Of the clock."""
    seed: int = 1
    unreliable: bool = True
    """Whether GitHub misbehaves."""


class Soak:
    def __init__(self, world, size):
        self.world, self.size = world, size
        self.blockers = {}
        """Of every Issue so far."""
        self.early = []
        """Issues that an agent was given while a blocker was open."""
        self.repeated = []
        """Issues that an agent was given when they had a pull request already."""
        self.memory = []
        """Runs begun, and the bytes that the last process held then."""
        self._dice = random.Random(size.seed)
        self._by_ref = {}

    @property
    def lost(self):
        return [issue for issue in self.blockers if not shows(issue, None, "**Done**: merged")]

    @property
    def duplicated(self):
        return [issue for issue in self.blockers if len(issue.pull_requests) > 1 or len(issue.comments) > 1]

    @property
    def overlapped(self):
        """Issues whose earlier agent spoke again after a later one had begun."""
        model, latest, found = self.world.model, {}, set()
        prompts = {id(request): prompt for prompt in model.prompts for request in prompt.requests}
        for request in model.requests:
            prompt = prompts[id(request)]
            if request is prompt.requests[0]:
                latest[prompt.issue] = prompt
            elif latest[prompt.issue] is not prompt:
                found.add(prompt.issue)
        return sorted(found)

    @property
    def errors(self):
        events = (event for server in self.world.servers for event in server.events)
        return [event for event in events if event["level"] == "error"] + self.world.github.violations

    @property
    def checkouts(self):
        return list(self.world.data_dir.glob("workspaces/*"))

    @property
    def answers(self):
        return Counter(call.status for call in self.world.github.calls)

    async def run(self):
        world, size = self.world, self.size
        await world.configure(**SETTINGS)
        world.model.default = self._agent
        if size.unreliable:
            self._make_github_unreliable()
        await self._serve()
        for kill in range(size.kills):
            await self._go_on_until(
                lambda kill=kill: self._begun() > size.issues * KILLING_ENDS * kill / size.kills
            )
            await asyncio.sleep(self._dice.uniform(0, 1.5))
            await world.servers[-1].kill()
            await self._serve()
        self.memory.clear()
        await self._go_on_until(
            lambda: len(self.blockers) == size.issues and not (self.lost or self.checkouts)
        )
        assert await world.servers[-1].stop() == 0

    def _agent(self, prompt):
        issue = self._by_ref[prompt.issue]
        if any(blocker.state == "open" for blocker in self.blockers[issue]):
            self.early.append(issue)
        if issue.pull_requests:
            self.repeated.append(issue)
        return [Work(), Shell("sleep 0.3"), Say(f"Title: Resolve issue {issue.number}")]

    def _begun(self):
        return len({prompt.issue for prompt in self.world.model.prompts})

    def _make_github_unreliable(self):
        github, dice = self.world.github, random.Random(self.size.seed)
        github.faults = Faults(
            fail_before=0.05, fail_after=0.05, lose_webhooks=0.2, reorder_webhooks=True, seed=self.size.seed
        )

        def now_and_then(_):
            luck = dice.random()
            if luck < 0.003:
                github.revoke_tokens()
            elif luck < 0.008:
                raise Refused(403, SECONDARY, headers={"retry-after": "60"})

        github.before("*", r"^/(repos|graphql)", now_and_then, times=None)

    async def _serve(self):
        world = self.world
        env = processes.environment(world.config_path, {"PYTHONPATH": str(Path(__file__).parents[2])})
        arguments = "-m", FastClock.__module__, str(world.clock.origin), str(world.clock.speed)
        log_path = world.folder / f"serve-{len(world.servers) + 1}.log"
        world.servers.append(server := await processes.Server.start(sys.executable, env, log_path, arguments))
        await world.until(lambda: '"serving"' in server.log or not server.running)

    async def _go_on_until(self, condition):
        server, closed, since = self.world.servers[-1], 0, time.monotonic()
        while not condition() and time.monotonic() < since + PATIENCE:
            assert server.running, server.log
            if (now_closed := sum(issue.state == "closed" for issue in self.blockers)) > closed:
                closed, since = now_closed, time.monotonic()
                self.memory.append(
                    (len(self.world.model.prompts), psutil.Process(server.pid).memory_info().rss)
                )
            while len(self.blockers) < min(self.size.issues, closed + MOST_OPEN):
                await self._open_issue()
            await asyncio.sleep(POLL)

    async def _open_issue(self):
        """Most have blockers, in any Project, named in the body or by GitHub's own links."""
        dice, recent = self._dice, list(self.blockers)[-MOST_OPEN:]
        blockers = dice.sample(recent, min(dice.choice((0, 1, 1, 2)), len(recent)))
        linked = [blocker for blocker in blockers if dice.random() < 0.5]
        body = "\n".join(f"Blocked by {blocker.ref}" for blocker in blockers if blocker not in linked)
        issue = await dice.choice(list(self.world.repos.values())).open_issue("Do the thing", body)
        self.blockers[issue], self._by_ref[issue.ref] = blockers, issue
        for blocker in linked:
            await issue.add_blocker(blocker)
        await issue.label(READY)


@asynccontextmanager
async def soaked(folder, size):
    repos = [f"acme/project-{number}" for number in range(size.projects)]
    async with open_world(folder, repos, strict=False, clock=FastClock(time.time(), size.speed)) as world:
        soak = Soak(world, size)
        await soak.run()
        yield soak
