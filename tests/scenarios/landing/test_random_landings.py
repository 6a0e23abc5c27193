"""Random CI, people and bots against one Landing, with most webhooks lost.

`HOSTLER_SEEDS=200` plays more of them than the suite does.
"""

import os
import random

import pytest

from dispatch.store.queries import runs_of
from frontier.rules.issue_status import EndedBy
from frontier.rules.refs import Ref
from tests.model import Hold, Say, Shell, Work
from tests.scenarios.landing.stories import in_review
from tests.standin.model.checks import PASSING, WorkflowRun

SEEDS = range(int(os.environ.get("HOSTLER_SEEDS", "4")))
STEPS = 14
MAX_REPAIRS = 2
DAY = 86_400
JOBS = ("ci", "lint")
FAULTS = ("KeyError", "TypeError")
CONFIG = {
    "landing": "merge",
    "checks": ["ci"],
    "ignore_checks": ["preview"],
    "max_repairs": MAX_REPAIRS,
    "verify": "test ! -e broken",
}


class Play:
    """The acts, and what an onlooker knows of them."""

    def __init__(self, world, issue, pull, chance):
        self.world, self.issue, self.pull, self.chance = world, issue, pull, chance
        self.critic = world.github.add_bot("critic")
        self.words = []
        """A word of its own from each thing that a person has said."""
        self.bots_words = []
        self.heard = set()
        self.sent = set()
        """Each failure that the agent has been shown, with the head that it was shown on."""
        self.declined = set()
        """Failures whose repair changed nothing, until their job passes."""
        self.run = None
        self.faults = []
        self.acts = [self.red] * 4 + [self.green] * 3 + [self.person] * 2
        self.acts += [
            self.late,
            self.cancelled,
            self.refused,
            self.rerun,
            self.ignored,
            self.bot,
            self.commit,
        ]

    def word(self, into):
        into.append(f"zq{len(self.words) + len(self.bots_words)}x")
        return f"Please also handle {into[-1]}"

    def jobs(self):
        return [job for job in self.world.repo.latest_checks(self.pull.head_sha) if job.name in JOBS]

    async def red(self):
        job, fault = self.chance.choice(JOBS), self.chance.choice(FAULTS)
        log = f"{fault} in {job} after {self.chance.random():.3f}s\n##[error]It failed"
        await self.pull.check(job, "failure", log=log)

    async def green(self, job=None):
        job = job or self.chance.choice(JOBS)
        await self.pull.check(job)
        self.declined = {failure for failure in self.declined if not failure.endswith(job)}
        self.sent = {each for each in self.sent if not each[0].endswith(job)}

    async def late(self):
        if self.chance.random() < 0.5:
            await self.pull.check(self.chance.choice(JOBS), None)
        else:
            await self.world.repo.queue_workflow(self.pull.head_sha, WorkflowRun("slow.yml"))

    async def cancelled(self):
        await self.pull.check(self.chance.choice(JOBS), "cancelled")

    async def refused(self):
        await self.pull.refuse_job(self.chance.choice(JOBS))

    async def rerun(self):
        failed = [job for job in self.jobs() if job.verdict == "failure" and job.suite.status == "completed"]
        if failed:
            await self.world.repo.rerun(self.chance.choice(failed))

    async def ignored(self):
        await self.world.repo.status(
            self.pull.head_sha, "preview", self.chance.choice(["failure", "pending"])
        )

    async def person(self):
        text = self.word(self.words)
        await self.chance.choice(
            [
                lambda: self.issue.comment(text),
                lambda: self.pull.comment(text),
                lambda: self.pull.comment(f"/fix {text}"),
                lambda: self.pull.review("COMMENTED", text),
                lambda: self.issue.edit(body=f"{self.issue.body}\n{text}"),
            ]
        )()

    async def bot(self):
        if self.chance.random() < 0.5:
            await self.pull.review("COMMENTED", self.word(self.bots_words), by=self.critic)
        else:
            await self.pull.comment("Coverage is unchanged", by=self.critic)

    async def commit(self):
        files = {self.chance.choice(["broken", "theirs.txt"]): str(self.chance.random())}
        await self.world.repo.commit(files, branch=self.pull.head)

    def agent(self, prompt):
        shown = {
            f"{fault} in {job}" for job in JOBS for fault in FAULTS if f"{fault} in {job}" in prompt.text
        }
        run = self.world.dispatcher.runs.live[prompt.issue].run.id
        if run != self.run:  # later rounds of a Run repeat its first, since this agent keeps no Thread
            on_this_head = {(failure, self.pull.head_sha) for failure in shown}
            if again := on_this_head & self.sent or shown & self.declined:
                self.faults.append(f"sent twice: {again}")
            self.sent |= on_this_head
        first_round, self.run = run != self.run, run
        news = {word for word in (*self.words, *self.bots_words) if word in prompt.text} - self.heard
        self.heard |= news
        unverified = "`verify` fails" in prompt.text or "`verify` command" in prompt.text
        if not (news or shown or unverified or "Someone else added commits" in prompt.text):
            self.faults.append(f"a Run with nothing new: {prompt.text}")
        slow = [Hold()] * (self.chance.random() < 0.3)
        if unverified or self.chance.random() < 0.5:
            return [*slow, Shell("rm -f broken"), Work(), Say("Mended.")]
        self.declined |= {failure for failure in shown if first_round and not slow and not self.is_broken()}
        return [*slow, Say("The code is right.")]

    def is_broken(self):
        repo = self.world.repo
        return repo.bare.entry(repo.bare.commit(self.pull.head_sha).tree, "broken") is not None

    async def merging(self, _):
        repo, head = self.world.repo, self.pull.head_sha
        self.faults += [f"merged past {word}" for word in self.words if word not in self.heard]
        self.faults += [
            f"merged with {job.name} {job.conclusion}" for job in self.jobs() if job.conclusion not in PASSING
        ]
        self.faults += [
            "merged before a workflow ended" for run in repo.workflow_runs(head) if run.status != "completed"
        ]
        self.faults += ["merged without ci"] * all(job.name != "ci" for job in self.jobs())
        self.faults += ["merged unverified"] * self.is_broken()

    async def all_passes(self):
        for run in self.world.repo.workflow_runs(self.pull.head_sha):
            if not run.runs:
                await self.pull.check("slow", workflow_run=run.workflow_run)
        for job in JOBS:
            await self.green(job)


async def at_rest(world, seconds):
    await world.advance(seconds, step=False)
    while world.model.held:
        world.model.release()
        await world.settle()


def assert_a_person_is_named(world, issue):
    why = world.dispatcher.landings.view(Ref("acme/app", issue.number)).why
    assert why.ended_by is EndedBy.WRITER, why
    assert "writer" in why.text or issue.labels == {"ready-for-human"}, why


@pytest.mark.config(github={"trusted_bots": ["critic[bot]"]}, defaults=CONFIG)
@pytest.mark.parametrize("seed", SEEDS)
async def test_whatever_happens_to_a_landing(stopped_world, seed):
    world, chance = stopped_world, random.Random(seed)
    world.github.app.permissions["actions"] = chance.choice(["read", "write"])
    await world.start()
    issue, pull = await in_review(world)
    play = Play(world, issue, pull, chance)
    world.model.default = play.agent
    world.github.before("PUT", "/merge$", play.merging, times=None)

    for _ in range(STEPS):
        world.github.faults.drop_webhooks = chance.random() < 0.7
        for act in chance.sample(play.acts, chance.randint(1, 2)) if not pull.merged else ():
            await act()
        world.model.release()
        await world.advance(chance.choice([0, 61, 61, 700]), step=False)

    # Left alone, it merges or names whoever can move it.
    for _ in range(3):
        await at_rest(world, DAY)
    if not pull.merged:
        assert_a_person_is_named(world, issue)

    # With CI green, only spent repairs can stop it.
    for _ in range(4):
        if not pull.merged:
            await play.all_passes()
            await at_rest(world, 700)
            await at_rest(world, 61)
    assert pull.merged or issue.labels == {"ready-for-human"}

    assert play.faults == []
    stretches = len(play.words) + 1
    runs = runs_of(world.dispatcher.db, Ref("acme/app", issue.number))
    assert len(runs) <= stretches + MAX_REPAIRS + stretches * MAX_REPAIRS
