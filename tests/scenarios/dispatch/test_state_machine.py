"""Random days in the life of a fleet, checked after every step and at every start."""

import random
from collections import Counter

import pytest

from dispatch.store.records import Run
from frontier.rules.levels import Level
from tests.model import Exit, Fail, Hold, Say, Work
from tests.scenarios.dispatch.scene import (
    queue,
    running,
    task,
)

COMMANDS = ["/pause", "/resume", "/abort", "/retry", "/dispatch", "/dispatch anyway", "/hold", "/release"]
COMMANDS += ["/next", "/fix", "/priority low", "/priority high", "/priority critical preempt", "An answer."]
ENDINGS = [Say("Done."), Say("Done."), Say("Question: which?"), Exit(1), Fail(400), Fail(429)]


class Day:
    def __init__(self, world, seed):
        self.world, self.random, self.issues = world, random.Random(seed), []
        self.slots, self.breaches, self.seen = 2, [], set()
        world.model.default = self.agent

    def agent(self, prompt):
        """Judged from the store, which is not what the planner reads."""
        runs = [run for run in self.world.app.db.find(Run, ended=None) if run.halt != "preempt"]
        [mine] = [run for run in runs if run.key == prompt.issue] or [None]
        if mine:
            self.seen.add(mine.id)
            if mine.slot == "reserve" or (mine.slot == "burst" and mine.level != Level.CRITICAL):
                self.breaches.append(f"{mine.key} is in a {mine.slot} slot")
            if mine.slot == "general" and sum(run.slot == "general" for run in runs) > self.slots:
                self.breaches.append(f"{mine.key} started past {self.slots} slots")
        return [Work(), Hold(), self.random.choice(ENDINGS)]

    async def step(self):
        acts = {self.approve: 4, self.command: 6, self.finish: 5, self.merge: 2, self.close: 1}
        acts |= {self.configure: 1, self.wait: 2, self.world.restart: 1}
        [act] = self.random.choices(list(acts), list(acts.values())) if self.issues else [self.approve]
        await act()
        await self.world.settle()

    async def approve(self):
        repo, level = self.random.choice(["acme/app", "acme/lib"]), self.random.choice([[], ["priority:low"]])
        self.issues.append(await self.world.approve("Work", repo=repo, labels=level))

    async def command(self):
        await self.random.choice(self.issues).comment(self.random.choice(COMMANDS))

    async def finish(self):
        if held := sorted(prompt.issue for prompt in self.world.model.held):
            self.world.model.release(self.random.choice(held))

    async def merge(self):
        pulls = [pull for issue in self.issues if (pull := issue.pull_request) and pull.state == "open"]
        if pulls:
            await self.random.choice(pulls).merge()

    async def close(self):
        issue = self.random.choice(self.issues)
        await (issue.close() if issue.state == "open" else issue.reopen())

    async def configure(self):
        self.slots = self.random.randint(1, 3)
        room = {"max_agents": self.slots, "burst": self.random.randint(0, 1)}
        await self.world.configure(
            machines={"local": room}, defaults={"pacing": self.random.choice([1, 3, "off"])}
        )

    async def wait(self):
        await self.world.advance(self.random.choice([61, 200]), step=False)

    def check(self):
        live = self.world.app.db.find(Run, ended=None)
        assert self.breaches == []
        assert Counter(prompt.issue for prompt in self.world.model.held) == Counter(
            {run.key: 1 for run in live}
        )
        free = sum(run.slot == "general" for run in live) < self.slots
        codes = {each["code"] for each in queue(self.world)}
        assert not codes & ({"next_pass", "preempts", "full"} if free else {"next_pass", "preempts"})
        queued = {each["task"] for each in queue(self.world)}
        for issue in self.issues:
            assert sum(pull.state == "open" for pull in issue.pull_requests) <= 1
            if "ready-for-agent" in issue.labels and issue.state == "open":
                assert issue.ref in queued
            if "agent-in-progress" in issue.labels:
                assert (
                    issue.ref in {*queued, *running(self.world)} or task(self.world, issue).phase == "paused"
                )


@pytest.mark.parametrize("seed", range(4))
async def test_the_fleet_keeps_its_invariants(world, seed):
    day = Day(world, seed)
    for _ in range(60):
        await day.step()
        day.check()
    assert len(day.seen) >= 5
