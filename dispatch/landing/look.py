"""One look at one Landing: read, judge, and do what the verdict says."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import structlog

from dispatch.landing import wording
from dispatch.landing.aftermath import Aftermath
from dispatch.landing.book import Book, Page
from dispatch.landing.delivery import deliver
from dispatch.landing.facts import digest, read_facts, read_pull
from dispatch.landing.followup import MOST_LOGS, followup
from dispatch.landing.judge import (
    HOUR,
    Blocked,
    Facts,
    Gate,
    Merged,
    Proceed,
    Repair,
    Update,
    Verdict,
    Wait,
    conclusion,
    judge,
    protected,
    quoted,
    within_cap,
    within_limit,
)
from dispatch.landing.model import Owner, Phase, Posted
from dispatch.landing.pushing import is_rewritten
from dispatch.landing.site import Site, is_on_hold
from dispatch.settings import Settings
from frontier.github import checks, pulls
from frontier.github.errors import Forbidden, NotFound, Rejected
from frontier.github.lag import caught_up
from frontier.github.pulls import MergeQueue, Pull
from frontier.rules.refs import Ref
from frontier.rules.standing import Standing, Why

log = structlog.get_logger()
# Older merges are left to webhooks and the sweep, so that a run of merges does not slow each one.
FRESH_MERGES = 2
# Waits that a pull request may sit out in the merge queue.
QUEUE_WAITS = ("merge_queue", "checks_pending", "quiet", "computing")


@dataclass(slots=True)
class Look:
    site: Site
    page: Page
    book: Book
    owner: Owner
    aftermath: Aftermath
    settings: Settings
    again_at: float | None = None
    """When to look again, if sooner than a webhook or the sweep would bring."""

    async def run(self) -> None:
        landing = self.page.landing
        if not landing.phase.concluded:
            # Before the pull request, or a merge in between would look like an Issue closed without one.
            await self._go_on(self.site.frontier.standing(landing.ref) or await self.site.issue(landing.ref))
        elif landing.pull and landing.phase is not Phase.MERGED:
            pull = await read_pull(self.site, self.page)
            await self._leave_queue(pull)
            if pull.merged:
                await self._finish()
        await self._post_check()
        self.page.update(trouble=None, retired=self.page.landing.phase.concluded)

    async def _go_on(self, issue: Standing | None) -> None:
        landing = self.page.landing
        if landing.phase is Phase.REPAIRING:
            pull = await read_pull(self.site, self.page) if landing.pull else None
            if concluded := conclusion(pull, issue):
                await self._act(concluded)
        elif landing.phase is Phase.DELIVERING and (stopped := await deliver(self.site, self.page, issue)):
            await self._act(stopped)
        else:
            await self._follow(issue)

    async def _follow(self, issue: Standing | None) -> None:
        facts = await read_facts(self.site, self.page, issue, self.settings.labels.hold)
        verdict = self._judge(facts)
        if self.page.landing.phase is Phase.DELIVERING:
            await self._hand_over(verdict)
            if not isinstance(verdict, Wait):
                self.again_at = 0  # the Check may have waited long for its turn, so the facts are old
                return
        if isinstance(verdict, Proceed):
            facts = await self._with_gate(facts)
            verdict = self._judge(facts)
        if isinstance(verdict, Proceed | Update):
            verdict = await self._advance(facts, verdict)
        if not (isinstance(verdict, Wait) and verdict.why.code in QUEUE_WAITS):
            await self._leave_queue(facts.pull)
        await self._act(verdict)

    def _judge(self, facts: Facts) -> Verdict:
        settings = self.settings.project(self.page.ref.project)
        return judge(facts, self.page.landing, settings, self.site.clock.now())

    async def _hand_over(self, verdict: Verdict) -> None:
        why = verdict.why if isinstance(verdict, Wait) else None
        await self._post_check(phase=Phase.OPEN, why=why)
        with self.book.transaction():
            landing = self.page.landing
            if landing.to_report and landing.work and landing.pull:
                report = wording.repair_report(landing.work, landing.replaced is not None, landing.causes)
                key = f"repair-{landing.turn}-{landing.head}"
                self.site.frontier.announce(Ref(landing.ref.project, landing.pull), key, report)
            self.page.update(
                phase=Phase.OPEN,
                why=why,
                since=self.site.clock.now(),
                to_report=False,
                trouble=None,
                answering=False,
            )
            self.owner.in_review(landing.ref)

    async def _with_gate(self, facts: Facts) -> Facts:
        site, pull = self.site, facts.pull
        issue, queue, broken = await asyncio.gather(
            site.issue(self.page.ref),
            self._read_queue(pull),
            self.aftermath.review(site, newest=FRESH_MERGES),
        )
        if not (issue and issue.open):
            facts = replace(facts, pull=await read_pull(site, self.page))
        if queue.holds_it:  # put there by a person, or just before a crash
            self.page.update(queued=pull.head)
        gate = Gate(queue, broken.get(pull.base))
        return replace(facts, issue=issue, on_hold=facts.on_hold or is_on_hold(issue), gate=gate)

    async def _read_queue(self, pull: Pull) -> MergeQueue:
        """One that was queued can read as neither queued nor merged, on its way in and on its way out."""
        site, queued = self.site, self.page.landing.queued == pull.head
        return await caught_up(
            lambda: site.read(pulls.merge_queue(site.repo, pull.number)),
            lambda queue: queued and not (queue.holds_it or queue.merged),
            site.clock,
        )

    async def _advance(self, facts: Facts, verdict: Proceed | Update) -> Verdict:
        pull, now = facts.pull, self.site.clock.now()
        queued = facts.gate is not None and facts.gate.queue.required
        try:
            if isinstance(verdict, Update):
                await pulls.update_branch(self.site.repo, pull)
                self.page.update(replaced=(pull.head, now))
                return Wait(Why("updating", "bringing the branch up to date with its base"), until=now)
            self.page.update(merging=pull.head)
            if queued:
                await pulls.enqueue(self.site.repo, pull)
                self.page.update(queued=pull.head)
                return Wait(Why("merge_queue", "waiting in the merge queue"))
            subject = f"{wording.title(self.page.ref, pull.title)} (#{pull.number})"
            await pulls.merge(self.site.repo, pull, subject, f"Closes #{self.page.ref.number}")
        except (Rejected, Forbidden) as refusal:
            landing = self.page.landing
            if queued and pull.merge_state == "blocked":
                return protected(pull, landing)
            # Most often something has just changed, so the first refusal earns a second look at once.
            first = not landing.has_reason("merge_refused")
            why = Why("merge_refused", f"GitHub refuses to go on with it: {quoted(refusal.message, 300)}")
            return within_limit(Wait(why, HOUR, now if first else None), landing, now)
        return Merged()

    async def _leave_queue(self, pull: Pull) -> None:
        if self.page.landing.queued:
            if pull.open:
                with suppress(Rejected, NotFound):  # it has left already
                    await pulls.dequeue(self.site.repo, pull)
            self.page.update(queued=None)

    async def _act(self, verdict: Verdict) -> None:
        if isinstance(verdict, Repair):
            verdict = within_cap(verdict, self.page.landing, self.settings.project(self.page.ref.project))
        match verdict:
            case Wait(why):
                before = self.page.landing
                same = before.has_reason(why.code)
                self.page.update(why=why, since=before.since if same else self.site.clock.now(), trouble=None)
                self.again_at = verdict.until
            case Repair():
                await self._repair(verdict)
            case Blocked(why):
                with self.book.transaction():
                    self.page.conclude(Phase.BLOCKED, why=why, requests=())
                    self.owner.blocked(self.page.ref, why)
            case Merged():
                await self._finish()

    async def _repair(self, repair: Repair) -> None:
        site, landing = self.site, self.page.landing
        logged = repair.red[:MOST_LOGS]
        logs = await asyncio.gather(*(checks.log(site.repo, check) for check in logged))
        scrubbed = dict(zip(logged, map(site.secrets.scrub, logs), strict=True))
        theirs = repair.moved_to or landing.head
        rewritten = theirs is not None and await is_rewritten(site, landing, theirs)
        text = site.secrets.scrub(followup(repair, landing, scrubbed, rewritten))
        merge = [theirs] if theirs and not (landing.work and landing.work.head == theirs) else []
        merge += [landing.base_tip] if repair.conflict and landing.base_tip else []
        await site.mirror.ensure(site.remote, *merge)
        with self.book.transaction():
            landing = self.page.landing
            self.page.update(
                phase=Phase.REPAIRING,
                why=Why("repairing", f"the agent is working on {repair.causes}"),
                trouble=None,
                repairs=landing.repairs + repair.counted,
                causes=repair.causes,
                requests=landing.requests[len(repair.requests) :],
                answering=landing.answering or bool(repair.requests),
                heard=(*(landing.heard or ()), *(each.review.id for each in repair.feedback)),
                to_ask=(*landing.to_ask, *{each.review.author for each in repair.feedback if each.by_person}),
                fork=landing.base_tip if repair.conflict else landing.fork,
            )
            if rewritten:
                self.page.update(delivered=theirs, exact=False)
                self.owner.start_over(landing.ref)
            self.owner.repair(landing.ref, text, tuple(merge))

    async def _finish(self) -> None:
        site, landing = self.site, self.page.landing
        if (issue := await site.issue(landing.ref)) and issue.open:
            await site.frontier.close_issue(landing.ref)
        if landing.merging:
            pull = await read_pull(site, self.page)
            if pull.merge_sha and pull.head == landing.merging:
                await self.aftermath.watch(site, pull.number, pull.base, pull.merge_sha, landing.base_tip)
        with self.book.transaction():
            self.page.conclude(Phase.MERGED, why=None, pull_open=False, merged_at=site.clock.now())
            self.owner.merged(landing.ref)

    async def _post_check(self, **as_if: Any) -> None:
        site, landing = self.site, replace(self.page.landing, **as_if)
        if not (landing.pull and landing.head):
            return
        projects = site.frontier.projects()
        unblocks = [
            ref
            for ref in site.frontier.dependents(landing.ref)
            if ref.project == landing.ref.project
            or (ref.project in projects and not projects[ref.project].private)
        ]
        hosts = self.settings.project(landing.ref.project).hosts
        fields = wording.check_run(landing, is_on_hold(site.frontier.standing(landing.ref)), unblocks, hosts)
        fields["output"] = {key: site.secrets.scrub(text) for key, text in fields["output"].items()}
        posted = landing.posted if landing.posted and landing.posted.head == landing.head else None
        if posted and posted.digest == digest(fields):
            return
        existing = posted.id if posted else (await site.checks(landing.head))[1]
        try:
            run = await checks.post(site.repo, landing.head, existing, fields)
        except (Forbidden, NotFound, Rejected) as refusal:
            log.warning("the Check was refused", issue=str(landing.ref), error=refusal.message)
        else:
            self.page.update(posted=Posted(landing.head, run, digest(fields)))
