"""A made-up weekend: 200 Issues over five Projects, with one of everything that can become of an Issue."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import cycle, product

from tests.model import Exit, Say, Spend, Work

PROJECTS = ("acme/shop", "acme/payments", "acme/mobile", "acme/search", "acme/docs")
CONFIG = """
[fleet]
daily_budget_usd = 500
[defaults]
pacing = "off"
max_attempts = 1
issue_budget_usd = 10
"""
EACH = 40
VERBS = ("Cache", "Validate", "Translate", "Paginate", "Export", "Archive", "Audit", "Speed up")
THINGS = ("orders", "refunds", "invoices", "baskets", "receipts")


@dataclass
class Weekend:
    """What happened, as the people and the scripted agents did it."""

    results: defaultdict = field(default_factory=lambda: defaultdict(list))
    """The Issues, by the word that History should have for them."""
    needs: dict = field(default_factory=dict)
    """By Issue, the kind of its row in Needs a person."""
    behind: dict = field(default_factory=dict)
    """By Issue in review, how many approved Issues wait for it."""
    costs: dict = field(default_factory=dict)


class _Project:
    def __init__(self, world, weekend, name):
        self.world, self.weekend, self.name = world, weekend, name
        self.place, self.opened = PROJECTS.index(name), 0
        self.titles = cycle(f"{verb} {thing}" for thing, verb in product(THINGS, VERBS))

    async def open(self, *blockers, approved=True, **more):
        self.opened += 1
        body = "\n".join(f"Blocked by {each.ref}" for each in blockers)
        opening = self.world.approve if approved else self.world.open_issue
        return await opening(next(self.titles), body, repo=self.name, **more)

    async def run(self, result, *steps, usd=None):
        issue = await self.open(approved=False)
        cost = self.weekend.costs[issue.ref] = usd or 1 + self.place / 2 + self.opened / 4
        self.world.model.script(Spend(cost), *steps, issue=issue.ref)
        await issue.label("ready-for-agent")
        if result:
            self.weekend.results[result].append(issue.ref)
        return issue

    def need(self, kind, *issues):
        self.weekend.needs |= {issue.ref: kind for issue in issues}
        return issues[0]

    async def friday(self):
        need, run = self.need, self.run
        self.merged = [await run("merged", Work()) for _ in range(4)]
        self.in_review = [need("review", await run("in_review", Work())) for _ in range(2)]
        self.rejected = need("stopped", await run("closed_unmerged", Work()))
        self.dropped = await run("not_planned", Work())
        need("question", await run(None, Say("Question: Round half up, or half to even?")))
        if self.place % 2:
            need("stopped", await run("stopped", Exit(1)))
        elif self.place:
            need("stopped", await run("no_change", Say("It does that already.")))
        else:
            need("budget", await run("stopped", Exit(1), usd=12))

    async def saturday(self):
        for issue in self.merged:
            await issue.pull_request.merge()
        await self.rejected.pull_request.close()
        await self.dropped.close("not_planned")
        await [self.decision, self.cycle, self.dead_blocker, self.hold, self.unapproved][self.place]()

    async def sunday(self, others):
        """The rest wait in two chains: one behind a review here, and one behind a review next door."""
        heads = self.in_review[0], others.in_review[1]
        for head, length in zip(heads, (2 + self.place, EACH), strict=True):
            last, count = head, min(length, EACH - self.opened)
            for _ in range(count):
                last = await self.open(last)
            self.weekend.behind[head.ref] = count

    async def decision(self):
        await self.open(self.need("decision", await self.open(approved=False, labels=["needs-decision"])))

    async def cycle(self):
        first = await self.open(approved=False)
        second = await self.open(first)
        await first.edit(body=f"Blocked by {second.ref}")
        await self.world.advance(2)  # within one second the edit would count as later than the approval
        await first.label("ready-for-agent")
        self.need("cycle", first, second)

    async def dead_blocker(self):
        self.need("blocker", await self.open(self.dropped))

    async def hold(self):
        self.need("hold", await self.open(labels=["agent-hold"]))

    async def unapproved(self):
        await self.open(self.need("unapproved", await self.open(approved=False)))


async def play_weekend(world):
    """The world has the PROJECTS and the CONFIG."""
    world.github.limits.off()
    weekend = Weekend()
    projects = [_Project(world, weekend, name) for name in PROJECTS]
    for project in projects:
        await project.friday()
    await world.advance(20 * 3600, step=False)
    for project in projects:
        await project.saturday()
    await world.advance(20 * 3600, step=False)
    for place, project in enumerate(projects):
        await project.sunday(projects[place - 1])
    await world.advance(20 * 3600, step=False)
    assert sum(project.opened for project in projects) == EACH * len(PROJECTS)
    return weekend
