"""Every pull request's way from opened to merged or blocked: what the rest of Dispatch calls."""

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dispatch.conversation.conversations import Conversations
from dispatch.conversation.replies import split_replies
from dispatch.landing import wording
from dispatch.landing.access import ProjectAccess
from dispatch.landing.base_monitor import BaseMonitor, stops
from dispatch.landing.cache import LandingCache, view_of
from dispatch.landing.model import (
    ISSUE_WAITS,
    FixRequest,
    Landing,
    LandingPhase,
    LandingView,
    PlanPull,
    SendEvent,
    WaitsFor,
    Work,
)
from dispatch.landing.scheduler import LandingScheduler
from dispatch.notifier import Notifier
from dispatch.refusal import Refusal
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import Opinion, Outcome
from dispatch.runs.agentless import AgentlessRuns
from dispatch.settings import Settings
from dispatch.signals import Changes
from dispatch.store.database import Database
from dispatch.store.queries import runs_of
from dispatch.task.events import InReview
from dispatch.task.facts import LandingFacts, LandingWork
from dispatch.task.model import Task
from dispatch.wording import is_person
from frontier.background import Background
from frontier.github import pulls
from frontier.github.errors import NotFound
from frontier.hints import Hint
from frontier.rules.branch_names import branch_for
from frontier.rules.issue_status import Together, Why
from frontier.rules.refs import Ref
from frontier.service import Frontier

PUSHING = Why("delivering", "pushing the work to GitHub")


def _fresh(ref: Ref, branch: str, work: Work, earlier: Landing | None) -> Landing:
    # The old pull request may be open still, and hold what a force-push dropped from the base.
    tainted = earlier.fork if earlier and earlier.has_reason("base_rewritten") else None
    return Landing(
        ref,
        work.approver,
        branch=branch,
        turn=earlier.turn if earlier else 0,
        to_ask=(work.approver,) if is_person(work.approver) else (),
        base=work.base_branch,
        fork=tainted or work.base_sha,
        moving_to=work.base_branch if tainted else None,
    )


def _with_unpublished_text(work: Work, landing: Landing) -> Work:
    """Where work went back before its push, the repair's account does not replace the title and the text."""
    earlier = landing.work
    if not earlier or landing.pushed or work.retitles or (landing.pull and not earlier.retitles):
        return work
    return replace(work, title=earlier.title, text=earlier.text or work.text, retitles=earlier.retitles)


class Landings:
    def __init__(
        self,
        frontier: Frontier,
        db: Database,
        mirrors: GitMirrors,
        background: Background,
        settings: Callable[[], Settings],
        secrets: Secrets,
        send: SendEvent,
        waits_for: WaitsFor,
        notifier: Notifier,
        changes: Changes,
        conversations: Conversations,
        agentless: AgentlessRuns,
        cut_branch: Callable[[Together], Awaitable[None]],
    ) -> None:
        self._frontier = frontier
        self._clock = background.clock
        self._secrets = secrets
        self._send = send
        self._waits_for = waits_for
        self._cache = LandingCache(db, send)
        self._db = db
        self._settings = settings
        self._base_monitor = BaseMonitor(self._cache, settings, notifier, changes)
        self._scheduler = LandingScheduler(
            frontier,
            self._cache,
            mirrors,
            background,
            settings,
            secrets,
            send,
            waits_for,
            self._base_monitor,
            conversations,
            agentless,
            cut_branch,
        )
        db.projects.listeners.append(self._project_renamed)

    def start(self) -> None:
        self._cache.load()
        self._scheduler.start()

    def deliver(self, task: Task, outcome: Outcome) -> None:
        account, replies = (
            split_replies(self._secrets.scrub(outcome.text)) if task.delivered else (outcome.text, ())
        )
        ref, work = task.ref, self._work(task, outcome.model_copy(update={"text": account}))
        landing = self._cache.get(ref)
        if not landing or landing.phase.concluded:
            landing = _fresh(ref, task.branch or self._branch_for(ref), work, landing)
        elif landing.work and work.base_branch not in (landing.work.base_branch, landing.base):
            landing = replace(landing, moving_to=work.base_branch)
        work = _with_unpublished_text(work, landing)
        describes_it_all = work.retitles or landing.pull is None
        self._redirect(
            landing,
            phase=LandingPhase.DELIVERING,
            why=PUSHING,
            work=work,
            account=(describes_it_all and wording.account(ref, work)) or landing.account,
            opinion=outcome.opinion or landing.opinion,
            pushed=False,
            replies=tuple({each.root: each for each in (*landing.replies, *replies)}.values()),
            replaced=None,
            base_tip=None,
            to_report=landing.pull is not None,
        )

    def adopt(self, ref: Ref, approver: str, *, owes_a_fix: bool) -> None:
        """Follow a pull request that this store has never seen."""
        known = self._cache.get(ref)
        if not known or known.phase.concluded:
            turn = known.turn if known else 0
            landing = Landing(
                ref, approver, branch=self._branch_for(ref), turn=turn, requests_lost=owes_a_fix
            )
            if (issue := self._frontier.issue_status(ref)) and issue.together and issue.lands_together:
                landing = replace(landing, branch=issue.together.branch, plan=PlanPull())
            # The reviewer may have objected, in the store that was lost.
            reviewer = self._settings().project(ref.project).reviewer
            opinion = Opinion(credential=reviewer, verdict="none") if reviewer else None
            self._redirect(landing, why=Why("delivering", "looking for its pull request"), opinion=opinion)

    def open_plan(self, task: Task) -> None:
        """Begin the Landing of a plan's own branch."""
        turn = known.turn if (known := self._cache.get(task.ref)) else 0
        plan = PlanPull(newly_approved=True)
        landing = Landing(task.ref, task.approver, branch=task.branch or "", turn=turn, plan=plan)
        self._redirect(landing, why=Why("delivering", "opening the plan's pull request"))

    def bring_base_in(self, ref: Ref) -> None:
        """Have the base merged into a plan's branch, with a repair if that needs one."""
        if (landing := self._cache.live(ref)) and landing.plan and not landing.plan.needs_base:
            self._cache.put(replace(landing, plan=landing.plan._replace(needs_base=True), base_tip=None))
            self._scheduler.poke(ref)

    def follows(self, project: str, branch: str | None) -> bool:
        return any(each.branch == branch and not each.phase.concluded for each in self._cache.of(project))

    def refused_pushes(self, project: str) -> frozenset[int]:
        """The Issues whose first push GitHub refused."""
        landings = self._cache.store.without_a_pull(project)
        return frozenset(each.ref.number for each in landings if each.has_reason("push_refused"))

    def account(self, ref: Ref) -> str:
        """What the agent said of its work as a whole."""
        landing = self._cache.get(ref)
        return landing.account if landing else ""

    def access(self, project: str) -> ProjectAccess | None:
        return self._scheduler.access(project)

    def request_fix(self, ref: Ref, by: str, text: str) -> None:
        landing = self._cache.get(ref)
        if not landing or not landing.pull_open or landing.phase is LandingPhase.ENDED:
            message = f"{ref} has no open pull request that Hostler follows; use /retry to start it afresh"
            raise Refusal("no_pull_request", message)
        landing = replace(landing, requests=(*landing.requests, FixRequest(by, text)), requests_lost=False)
        if landing.phase is not LandingPhase.BLOCKED:
            self._cache.put(landing)
            self._scheduler.poke(ref)
            return
        with self._cache.transaction():
            self._redirect(landing, phase=LandingPhase.OPEN, why=None)
            self._send(ref, InReview())

    def end(self, ref: Ref) -> None:
        """Stop following. The pull request is left open."""
        if (landing := self._cache.live(ref)) and not landing.phase.concluded:
            self._redirect(landing, phase=LandingPhase.ENDED, why=None)

    def issue_changed(self, ref: Ref) -> None:
        self._scheduler.issue_changed(ref)

    def task_changed(self, ref: Ref) -> None:
        """The Check says whether a repair runs, or what it waits for."""
        landing = self._cache.live(ref)
        if not landing or landing.phase is not LandingPhase.REPAIRING:
            return
        if landing.why != wording.repairing(landing.causes, self._waits_for(ref)):
            self._scheduler.poke(ref)

    def resume_merging(self, project: str) -> list[str]:
        """Lift the stop after a merge that turned a branch red. Returns the branches that had it."""
        stopped = self._base_monitor.resume(project)
        for landing in self._cache.of(project):
            if landing.has_reason("base_broken"):
                self._scheduler.poke(landing.ref)
        return stopped

    def settings_changed(self, project: str) -> None:
        """Its base may be another now, or a check may be ignored."""
        for landing in self._cache.of(project):
            self._scheduler.poke(landing.ref)

    def pull_changed(self, pull: Ref) -> None:
        if (landing := self._cache.store.of_pull(pull)) and landing.phase is not LandingPhase.MERGED:
            self._scheduler.poke(landing.ref)

    async def look(self, hint: Hint) -> None:
        if hint.is_echo:
            if landing := self._cache.store.of_pull(Ref(hint.project, hint.number)):
                self._scheduler.hints.echoed(landing, hint.detail)
        elif hint.kind == "pull":
            self.pull_changed(Ref(hint.project, hint.number))
        elif hint.kind == "commit":
            self._scheduler.checks_changed(hint.project, hint.detail)
        else:
            self._scheduler.hints.pushed(hint.project, hint.detail)

    def known_issue_of(self, pull: Ref) -> Ref | None:
        landing = self._cache.store.of_pull(pull)
        return landing.ref if landing else None

    async def issue_of(self, pull: Ref) -> Ref | None:
        if known := self.known_issue_of(pull):
            return known
        with suppress(NotFound):
            access = self._scheduler.access(pull.project)
            branch = (await access.read(pulls.read(access.repo, pull.number))).branch if access else None
            if digits := re.search(r"\d+$", branch or ""):
                ref = Ref(pull.project, int(digits[0]))
                return ref if self._branch_for(ref) == branch else None
        return None

    def outstanding(self, project: str) -> Mapping[str, int | None]:
        """One that waits for other Issues is left out, or Pacing could keep those from ever starting."""
        landings = (each for each in self._cache.of(project) if not each.phase.concluded)
        return {str(each.ref): each.pull for each in landings if not each.has_reason(ISSUE_WAITS)}

    def view(self, ref: Ref) -> LandingView | None:
        landing = self._cache.get(ref)
        return view_of(landing) if landing else None

    def facts(self, ref: Ref) -> LandingFacts | None:
        if (landing := self._cache.get(ref)) is None:
            return None
        merged, fixable = (
            landing.phase is LandingPhase.MERGED,
            landing.phase is LandingPhase.BLOCKED and landing.pull_open,
        )
        work = (
            None
            if landing.work is None
            else LandingWork(
                saved=landing.work.saved or landing.work.head,
                head=(landing.pushed and landing.delivered) or landing.work.head,
                fork=landing.work.base_sha,
                pushed=landing.pushed,
            )
        )
        return LandingFacts(
            landing.pull,
            landing.head,
            merged,
            view_of(landing).why,
            landing.owes_a_fix,
            plan_branch=(landing.base or "") if landing.in_plan else "",
            fixable=fixable,
            fails_review=landing.fails_review,
            review_again=landing.fails_review
            and landing.under_way is not None
            and not landing.under_way.counted,
            requests=tuple(request.text for request in landing.requests),
            work=work,
        )

    def views(self) -> dict[Ref, LandingView]:
        return {landing.ref: view_of(landing) for landing in self._cache if not landing.phase.concluded}

    def merging_stopped(self) -> dict[str, list[Why]]:
        return stops(self._cache.store.merges())

    def _branch_for(self, ref: Ref) -> str:
        return branch_for(ref, self._settings().project(ref.project).branch_prefix)

    def _work(self, task: Task, outcome: Outcome) -> Work:
        runs = [run for run in runs_of(self._db, task.ref) if run.workspace == task.workspace]
        return Work(
            head=task.head or "",
            title=self._secrets.scrub(outcome.title or task.title),
            text=self._secrets.scrub(outcome.text),
            base_branch=task.target or runs[-1].base_branch,
            base_sha=outcome.fork or task.base,
            retitles=bool(outcome.title),
            rewordings=outcome.rewordings,
            findings=outcome.findings,
            leftovers=outcome.leftovers,
            fails_on_target=outcome.fails_on_target,
            approver=task.approver,
            verified=outcome.verified,
            verify_command=outcome.verify_command,
            attempts=task.attempts + 1,
            model=runs[-1].model,
            cost_usd=task.spent_usd,
            seconds=sum((run.ended or run.started) - run.started for run in runs),
            refused_hosts=outcome.refused_hosts,
            private_hosts=outcome.private_hosts,
            environment=outcome.environment,
        )

    def _project_renamed(self, _old: str, new: str) -> None:
        self._cache.load()
        for landing in self._cache.of(new):
            self._scheduler.poke(landing.ref)

    def _redirect(self, landing: Landing, **changes: Any) -> None:
        since = self._clock.now()
        self._cache.put(replace(landing, turn=landing.turn + 1, since=since, retired=False, **changes))
        self._scheduler.poke(landing.ref)
