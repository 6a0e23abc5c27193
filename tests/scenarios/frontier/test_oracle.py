"""Random graphs and histories, against an oracle that works everything out from scratch."""

import random
from dataclasses import dataclass, field

import pytest

from tests.scenarios.frontier.stories import BLOCKED, HOLD, NEXT, issue_status, labels_only
from tests.standin import Refused
from tests.world import READY

pytestmark = [labels_only, pytest.mark.repos("acme/app", "acme/lib", "acme/web")]


@dataclass(eq=False)
class Fact:
    """What the people in the story did to an Issue."""

    issue: object
    approved: bool = False
    next: bool = False
    hold: bool = False
    written: list = field(default_factory=list)
    blocks: list = field(default_factory=list)


class Story:
    def __init__(self, world, seed):
        self.world, self.random, self.facts = world, random.Random(seed), {}

    async def begin(self):
        for _ in range(10):
            author = self.random.choice(["writer", "writer", "stranger"])
            issue = await self.world.open_issue(repo=self.random.choice(list(self.world.repos)), by=author)
            await issue.label("bug")
            self.facts[issue] = Fact(issue)

    async def step(self):
        fact, other = self.random.sample(list(self.facts.values()), 2)
        acts = [self.approve] * 6 + [self.write, self.link, self.end] * 2
        await self.random.choice([*acts, self.withdraw, self.meddle, self.urge, self.hold])(fact, other)

    async def approve(self, fact, _):
        if fact.issue.state == "open" and not fact.approved:
            await self.world.advance(2)  # within one second an edit would count as the later of the two
            await self.world.sweep()
            await fact.issue.label(READY)
            fact.approved = True
            if self.random.random() < 0.5:
                await self.urge(fact, None)

    async def withdraw(self, fact, _):
        await self.world.settle()
        if shown := fact.issue.labels & {READY, BLOCKED}:
            await fact.issue.unlabel(*shown, by="triager")
            fact.approved = False

    async def meddle(self, fact, _):
        if fact.issue.author == "stranger":
            await fact.issue.edit(title=f"Changed {self.random.random()}", by="stranger")
            fact.approved = False
        elif fact.issue.state == "open":
            await fact.issue.label(READY, by="triager")

    async def write(self, fact, other):
        links = fact.blocks if fact.issue.author == "writer" and self.random.random() < 0.3 else fact.written
        links.remove(other) if other in links else links.append(other)
        lines = [f"Blocked by {each.issue.ref}" for each in fact.written]
        await fact.issue.edit(body="\n\n".join(lines + [f"Blocks {each.issue.ref}" for each in fact.blocks]))

    async def link(self, fact, other):
        if other.issue in fact.issue.blockers:
            await fact.issue.remove_blocker(other.issue)
            return
        try:
            await fact.issue.add_blocker(other.issue)
        except Refused as refused:
            assert refused.status == 422, "only a cycle is refused"  # noqa: PT017

    async def end(self, fact, _):
        if fact.issue.state == "closed":
            await fact.issue.reopen()
        else:
            await self.world.sweep()  # what a closed Issue said is found only if it was seen open
            await fact.issue.close(self.random.choice(["completed", "completed", "not_planned"]))
            fact.approved = fact.next = False

    async def urge(self, fact, _):
        if fact.approved and NEXT not in fact.issue.labels:
            await fact.issue.label(NEXT)
            fact.next = True
        elif fact.next and NEXT in fact.issue.labels:
            await fact.issue.unlabel(NEXT)
            fact.next = False

    async def hold(self, fact, _):
        await (fact.issue.unlabel if fact.hold else fact.issue.label)(HOLD)
        fact.hold = not fact.hold

    def blockers(self, fact):
        declaring = [each for each in self.facts.values() if fact in each.blocks]
        return [*fact.written, *declaring, *(self.facts[issue] for issue in fact.issue.blockers)]

    def reached(self, start, passes):
        found = [each for each in self.blockers(start) if passes(each)]
        for fact in found:
            found += [each for each in self.blockers(fact) if passes(each) and each not in found]
        return found

    def expected_labels(self, fact):
        labels = {"bug"} | ({HOLD} if fact.hold else set()) | ({NEXT} if fact.next else set())
        if fact.approved:
            free = all(each.issue.state_reason == "completed" for each in self.blockers(fact))
            labels.add(READY if free else BLOCKED)
            urgent = [each for each in self.facts.values() if each.approved and each.next]
            if any(fact in self.reached(each, lambda blocker: blocker.approved) for each in urgent):
                labels.add(NEXT)
        return labels


@pytest.mark.parametrize("seed", range(4))
async def test_after_a_sweep_and_an_audit_the_labels_are_the_oracles(world, seed):
    faults, story = world.github.faults, Story(world, seed)
    faults.seed, faults.lose_webhooks, faults.duplicate_webhooks, faults.reorder_webhooks = (
        seed,
        0.5,
        True,
        True,
    )
    await story.begin()
    for _ in range(2):
        for _ in range(35):
            await story.step()
        await world.advance(3600, step=False)
        facts = story.facts.values()
        assert {f.issue.ref: f.issue.labels for f in facts} == {
            f.issue.ref: story.expected_labels(f) for f in facts
        }
        for fact in (each for each in facts if each.approved):
            held = issue_status(world, fact.issue).held
            in_a_cycle = fact in story.reached(fact, lambda each: each.issue.state == "open")
            assert bool(held and held.code == "cycle") == in_a_cycle, fact.issue.ref

        writes = len(world.github.writes)
        await world.advance(60)
        assert world.github.writes[writes:] == []
