"""Runs the soak: opens Issues, disturbs GitHub, and kills and restarts the server."""

import asyncio
import random
import sys
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
import psutil

from tests.faults.fast_clock import FastClock
from tests.faults.soak import evidence
from tests.faults.soak.cast import Cast, Plot, file_of, pulls_of
from tests.faults.soak.verdict import faults_of, is_done
from tests.standin import Faults, Refused
from tests.standin.limits import SECONDARY
from tests.world import READY, processes
from tests.world.world import open_world

POLL = 0.1
PATIENCE = 180
"""Seconds of real time without a merge, after which what is left counts as lost."""
NEEDS_EVERY = 2
PERSON_COMES_AFTER = 10
"""Seconds of real time for which an Issue must need a person. Until then it may yet go on by itself."""
KILLING_ENDS = 0.6
"""At this share of the Issues, so that one process lives long enough to show how its memory grows."""
MOST_OPEN = 100
PLAN_EVERY, CHILDREN = 25, 4
"""In Issues. A plan lands together."""
SETTINGS = {
    "defaults": {"landing": "merge", "checks": ["Hostler"], "verify": "true", "timeout": "1d"},
    "machines": {"local": {"max_agents": 4}},
    # The work itself is no faster on the fast clock, so a sweep each minute would leave no time for it.
    "fleet": {"sweep": "10m", "tick": "10m", "min_free_disk_mb": 16},
}
WITH_CI = {"checks": ["ci"], "ignore_checks": ["ignored"]}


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
    eventful: bool = True
    """Whether there are plans, agents are untidy, CI fails and people speak."""


class Soak:
    def __init__(self, world, size):
        self.world, self.size = world, size
        self.plots = {}
        """Of every Issue so far."""
        self.cast = Cast(world, self.plots)
        self.left_to_a_person = {}
        """Why each of these Issues was under Needs a person. The person then closed it."""
        self.closed_early = []
        """Issues that Hostler closed before their work was on the base."""
        self._closed = set()
        self.kills = []
        self.memory = []
        """Runs begun, and the bytes that the last process held then."""
        self.faults = {}
        self.evidence = None
        """The folder that explains the faults, if there were any."""
        self._dice = random.Random(size.seed)
        self._needing_since, self._asked_at = {}, 0

    async def run(self):
        world, size = self.world, self.size
        await world.configure(**SETTINGS)
        world.model.default = self.cast.agent
        if size.eventful:
            await world.configure(defaults=WITH_CI)
            self.cast.add_ci()
        if size.unreliable:
            self._make_github_unreliable()
        await self._serve()
        # A command counts only once its repository is watched.
        await world.until(lambda: world.servers[0].log.count('"project read"') == size.projects)
        for kill in range(size.kills):
            await self._go_on_until(
                lambda kill=kill: self._begun() > size.issues * KILLING_ENDS * kill / size.kills
            )
            moment = time.monotonic() + self._dice.uniform(0, 1.5)
            await self._go_on_until(lambda moment=moment: time.monotonic() > moment)
            await world.servers[-1].kill()
            self.kills.append(time.time())
            await self._serve()
        self.memory.clear()
        await self._go_on_until(self._is_over)
        assert await world.servers[-1].stop() == 0

    def _is_over(self):
        issues = self.plots.keys() - self.left_to_a_person.keys()
        finished = len(self.plots) == self.size.issues and all(map(is_done, issues))
        return finished and (self.left_to_a_person or not any(self.world.data_dir.glob("workspaces/*")))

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
        env = processes.environment(world.config_path, {"PYTHONPATH": str(Path(__file__).parents[3])})
        arguments = "-m", FastClock.__module__, str(world.clock.origin), str(world.clock.speed)
        log_path = world.folder / f"serve-{len(world.servers) + 1}.log"
        world.servers.append(server := await processes.Server.start(sys.executable, env, log_path, arguments))
        await world.until(lambda: '"serving"' in server.log or not server.running)

    async def _go_on_until(self, condition):
        server, closed, since = self.world.servers[-1], 0, time.monotonic()
        while not condition() and time.monotonic() < since + PATIENCE:
            assert server.running, server.log
            if (now_closed := sum(issue.state == "closed" for issue in self.plots)) > closed:
                closed, since = now_closed, time.monotonic()
                self.memory.append(
                    (len(self.world.model.prompts), psutil.Process(server.pid).memory_info().rss)
                )
            while len(self.plots) < min(self.size.issues, closed + MOST_OPEN):
                is_due = self.size.eventful and len(self.plots) % PLAN_EVERY == CHILDREN
                has_room = len(self.plots) + CHILDREN < self.size.issues
                await (self._open_plan() if is_due and has_room else self._open_issue())
            await self._note_closings()
            await self.cast.act()
            await self._see_to_needs()
            await asyncio.sleep(POLL)

    async def _see_to_needs(self):
        """A person closes what Hostler has left to them, so that its dependents go on."""
        if (now := time.monotonic()) < self._asked_at + NEEDS_EVERY:
            return
        self._asked_at = now
        with suppress(httpx.TransportError):
            needs = (await self.world.api.get("/api/needs")).json()
            # GitHub does fail here, and Hostler goes on trying. A plan is unapproved only until its command
            # has run, which a busy server may put off. If either lasts, the Issue counts as lost.
            needs = [need for need in needs if need["code"] not in ("github_failing", "unapproved")]
            since = self._needing_since
            self._needing_since = {need["task"]: since.get(need["task"], now) for need in needs}
            for need in needs:
                name, _, number = need["task"].partition("#")
                issue = self.world.repos[name].issue(int(number))
                if now > self._needing_since[need["task"]] + PERSON_COMES_AFTER and issue.state == "open":
                    self.left_to_a_person[issue] = f"{need['code']}: {need['note']}"
                    for each in (*pulls_of(issue), issue):
                        if each.state == "open":
                            await each.close()

    async def _note_closings(self):
        for issue in [each for each in self.plots.keys() - self._closed if each.state == "closed"]:
            self._closed.add(issue)
            works = [await issue.repo.read(file_of(each)) for each in self.plots[issue].children or [issue]]
            if not all(works) and not self.left_to_a_person.keys() & {issue, *self.plots[issue].children}:
                self.closed_early.append(issue)

    async def _open_plan(self):
        """Its children wait only for each other, and later Issues may wait for any of them."""
        dice, children = self._dice, []
        repo = dice.choice(list(self.world.repos.values()))
        plan = await repo.open_issue("Do it all")
        self.plots[plan] = Plot([], children)
        for _ in range(CHILDREN):
            blockers = dice.sample(children, min(dice.choice((0, 1, 2)), len(children)))
            child = await repo.open_issue(
                "Do a part", "\n".join(f"Blocked by {each.ref}" for each in blockers)
            )
            self.plots[child] = replace(Plot.drawn(blockers, dice), plan=plan)
            children.append(child)
            await plan.add_sub_issue(child)
        await self.cast.hand_over(plan)

    async def _open_issue(self):
        """Most have blockers, in any Project, named in the body or by GitHub's own links."""
        dice, recent = self._dice, list(self.plots)[-MOST_OPEN:]
        blockers = dice.sample(recent, min(dice.choice((0, 1, 1, 2)), len(recent)))
        linked = [blocker for blocker in blockers if dice.random() < 0.5]
        body = "\n".join(f"Blocked by {blocker.ref}" for blocker in blockers if blocker not in linked)
        issue = await dice.choice(list(self.world.repos.values())).open_issue("Do the thing", body)
        self.plots[issue] = Plot.drawn(blockers, dice) if self.size.eventful else Plot(blockers)
        for blocker in linked:
            await issue.add_blocker(blocker)
        await issue.label(READY)


@asynccontextmanager
async def soaked(folder, size, keep_in):
    """After a fault, or an Issue left to a person, the evidence goes to a new folder in `keep_in`."""
    repos = [f"acme/project-{number}" for number in range(size.projects)]
    clock = FastClock(time.time(), size.speed)
    async with open_world(folder / "world", repos, strict=False, clock=clock) as world:
        soak = Soak(world, size)
        try:
            await soak.run()
        except BaseException as error:
            soak.faults = await faults_of(soak)
            error.add_note(f"The evidence is in {evidence.keep(soak, keep_in)}")
            raise
        soak.faults = await faults_of(soak)
        if any(soak.faults.values()) or soak.left_to_a_person:
            soak.evidence = evidence.keep(soak, keep_in)
        yield soak
