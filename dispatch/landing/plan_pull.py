"""A plan's own pull request: opening it, keeping it current, and closing what its merge holds."""

import re
from dataclasses import dataclass, replace
from typing import Any

from dispatch.landing import opening, wording
from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingCache, LandingHandle
from dispatch.landing.facts import digest
from dispatch.landing.judge import Blocked, Merged, conclusion
from dispatch.landing.model import LandingPhase, PlanPull, SendEvent
from dispatch.landing.plan_description import DroppedChild, MergedChild, description
from dispatch.runner.git.commits import contains, merge_base
from dispatch.runner.git.scratch import MOST_LEFTOVERS, scratch_files
from dispatch.settings import ProjectSettings
from dispatch.task.events import PlanMerged, PlanRestarted
from dispatch.wording import is_person
from frontier.github import pull_editing, pulls
from frontier.github.pulls import Pull
from frontier.rules.branch_names import next_branch
from frontier.rules.issue import Fate
from frontier.rules.issue_status import IssueStatus, Together, Why
from frontier.rules.refs import Ref

CHILDS_BRANCH = re.compile(r"issue-(\d+)$")


@dataclass(frozen=True, slots=True)
class PlanPulls:
    access: ProjectAccess
    handle: LandingHandle
    cache: LandingCache
    send: SendEvent
    settings: ProjectSettings

    async def open(self, issue: IssueStatus | None) -> Merged | Blocked | None:
        """Find the pull request, or open it as a draft."""
        access, handle, landing = self.access, self.handle, self.handle.landing
        if found := await access.read(pulls.from_branch(access.repo, landing.branch)):
            if self._state.newly_approved and not (found[0].open or found[0].merged):
                self._start_afresh(found[0])
            opening.follow(handle, found[0])
            return conclusion(found[0], issue)
        if (concluded := conclusion(None, issue)) or not issue:
            return concluded
        base = self.settings.base_or(access.project.default_branch)
        title, body = wording.title(issue.ref, access.secrets.scrub(issue.title)), self._description(issue)
        self._change(listing=digest(body))
        return await opening.create(access, handle, base, title, body, draft=True)

    async def keep_current(self, issue: IssueStatus | None, pull: Pull) -> None:
        landing = self.handle.landing
        if self._state.needs_base and landing.base_tip and landing.fork == landing.base_tip:
            self._change(needs_base=False)
        if pull.open and issue and digest(body := self._description(issue)) != self._state.listing:
            if not (await pull_editing.text(self.access.repo, pull.number)).body_by_person:
                await pull_editing.edit(self.access.repo, pull.number, body=body)
            self._change(listing=digest(body))
        if pull.open and issue and not issue.left and pull.head != self._state.inspected:
            await self._find_leftovers(pull.head)

    async def _find_leftovers(self, head: str) -> None:
        """On the branch itself, since a later child or a repair may have deleted what a child kept."""
        access, base_tip = self.access, self.handle.landing.base_tip
        if not base_tip:
            return
        await access.mirror.ensure(access.remote, head, base_tip)
        if fork := await merge_base(access.mirror, head, base_tip):
            found = (await scratch_files(access.mirror, head, [fork]))[:MOST_LEFTOVERS]
            names = (access.secrets.scrub(path.encode(errors="replace").decode()) for path in found)
            self._change(leftovers=tuple(names), inspected=head)

    async def set_ready(self, pull: Pull, *, ready: bool) -> None:
        """With `draft = true` it stays a draft, for a person to mark."""
        draft, approver = self.settings.draft or not ready, self.handle.landing.approver
        if ready and pull.draft:
            self.handle.update(to_ask=(*[approver] * is_person(approver), *self.settings.reviewers))
        if draft != pull.draft and not (ready and draft):
            await pull_editing.set_draft(self.access.repo, pull, draft=draft)
        await opening.ask_for_reviews(self.access, self.handle)
        self._change(ready=ready)

    async def close_children(self, pull: Pull) -> list[Ref]:
        """Close the children whose work the merged pull request held, and sub-plans with none left."""
        access, plan, tree = self.access, self.handle.ref, self.access.frontier.plans.tree
        await access.mirror.ensure(access.remote, pull.head)
        held = []
        for each in await access.read(pulls.merged_into(access.repo, self.handle.landing.branch)):
            number, commit = CHILDS_BRANCH.search(each.branch or ""), each.merge_sha
            if number and commit and not await access.mirror.missing(commit):
                held += [Ref(plan.project, int(number[1]))] * await contains(access.mirror, commit, pull.head)
        for child in held:
            if (issue := access.frontier.issue_status(child) or await access.issue(child)) and issue.open:
                await access.frontier.close_issue(child)
        for below in reversed(tree.descendants(plan)):
            if below.open and below.ref.project == plan.project and tree.is_finished(below.ref):
                await access.frontier.close_issue(below.ref)
        return held

    async def is_finished(self) -> bool:
        plan, plans = self.handle.ref, self.access.frontier.plans
        return not await plans.survey(plan, "") and plans.tree.is_finished(plan)

    def go_on(self, pull: Pull, held: list[Ref]) -> None:
        """In the transaction that records the merge: record the children's, and leave the branch."""
        now, known = self.access.clock.now(), self.access.frontier.graph.known.issues
        for ref in held:
            if ref in known and known[ref].fate is Fate.NOT_PLANNED:
                continue
            if (child := self.cache.get(ref)) and child.pull and child.phase is LandingPhase.MERGED:
                title, _ = self.access.frontier.describe(ref) or ("", False)
                self.cache.store.record_merged(child, title, now)
                self.send(ref, PlanMerged(pull.number))
        self._leave_the_branch()

    def _start_afresh(self, closed: Pull) -> None:
        """This supersedes the look."""
        why = Why("plan_restarted", f"#{closed.number} was closed unmerged, so the plan starts afresh")
        with self.cache.transaction():
            self._leave_the_branch()
            landing = self.handle.landing
            self.cache.put(replace(landing, phase=LandingPhase.ENDED, turn=landing.turn + 1, retired=True))
            self.send(landing.ref, PlanRestarted(why))

    def _leave_the_branch(self) -> None:
        landing, frontier = self.handle.landing, self.access.frontier
        issue = frontier.issue_status(landing.ref)
        if not (issue and issue.open):
            frontier.plans.set_branch(landing.ref, "")
        elif issue.together == (landing.ref, landing.branch):
            frontier.plans.set_branch(landing.ref, next_branch(landing.branch))

    def _description(self, issue: IssueStatus) -> str:
        """It also notes which children are on the branch, since one that leaves the plan leaves its code."""
        children = self._children(issue.ref)
        listed = {child.ref.number: child.pull for child in children if child.pull}
        merged = sorted((dict(self._state.merged) | listed).items())
        dropped = tuple((number, pull) for number, pull in merged if number not in listed)
        self._change(merged=tuple(merged), dropped=dropped)
        gone = [self._dropped(Ref(issue.ref.project, number), pull) for number, pull in dropped]
        return self.access.secrets.scrub(description(issue.ref, children, issue.left, gone))

    def _dropped(self, child: Ref, pull: int) -> DroppedChild:
        landing = self.cache.get(child)
        said = landing.account if landing and landing.pull == pull else ""
        return DroppedChild(child, pull, self.access.secrets.scrub(said))

    def _children(self, plan: Ref) -> list[MergedChild]:
        """Those that are in, in the order of their merges. One that a person has closed as done still is."""
        frontier, children = self.access.frontier, []
        merged = {Ref(plan.project, number) for number, _ in self._state.merged}
        inside = frontier.plans.inside(Together(plan, self.handle.landing.branch))
        below = frontier.plans.tree.descendants(plan)
        done = [each for each in below if each.fate is Fate.DONE and each.ref in merged]
        landings = [(each, landing) for each in inside + done if (landing := self.cache.get(each.ref))]
        for each, landing in sorted(landings, key=lambda pair: pair[1].merged_at or 0):
            status, cost = frontier.issue_status(each.ref), self.cache.store.spent_on(each.ref)
            unchecked = landing.work is not None and landing.work.verified is None
            blockers = status.blockers if status else ()
            said = self.access.secrets.scrub(landing.account)
            children.append(
                MergedChild(each.ref, each.title, landing.pull, landing.size, cost, unchecked, blockers, said)
            )
        return children

    @property
    def _state(self) -> PlanPull:
        state = self.handle.landing.plan
        assert state
        return state

    def _change(self, **changes: Any) -> None:
        self.handle.update(plan=self._state._replace(**changes))
