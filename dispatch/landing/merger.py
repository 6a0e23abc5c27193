"""Asks GitHub to merge a pull request, to queue it, or to bring its branch up to date."""

from contextlib import suppress
from dataclasses import dataclass

from dispatch.landing import wording
from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingHandle
from dispatch.landing.judge import Facts, Merged, Proceed, Update, Verdict, Waiting, quoted
from dispatch.landing.judge.branch_rules import blocked_by_rules
from dispatch.landing.judge.verdicts import HOUR, within_limit
from dispatch.runner.git.messages import signed_off
from dispatch.settings import ProjectSettings
from frontier.github import pulls
from frontier.github.errors import Forbidden, NotFound, Rejected
from frontier.github.pulls import Pull
from frontier.rules.issue_status import Why


@dataclass(frozen=True, slots=True)
class Merger:
    access: ProjectAccess
    handle: LandingHandle
    settings: ProjectSettings

    async def advance(self, facts: Facts, verdict: Proceed | Update) -> Verdict:
        pull, now = facts.pull, self.access.clock.now()
        queued = facts.pre_merge is not None and facts.pre_merge.queue.required
        try:
            if isinstance(verdict, Update):
                await pulls.update_branch(self.access.repo, pull)
                self.handle.update(replaced=(pull.head, now))
                return Waiting(Why("updating", "bringing the branch up to date with its base"), until=now)
            self.handle.update(merging=pull.head)
            if queued:
                await pulls.enqueue(self.access.repo, pull)
                self.handle.update(queued=pull.head)
                return Waiting(Why("merge_queue", "waiting in the merge queue"))
            await self._merge(pull)
        except (Rejected, Forbidden) as refusal:
            landing = self.handle.landing
            if queued and pull.merge_state == "blocked":
                return within_limit(blocked_by_rules(facts, landing), landing, now)
            # Most often something has just changed, so the first refusal earns a second look at once.
            first = not landing.has_reason("merge_refused")
            why = Why("merge_refused", f"GitHub refuses to go on with it: {quoted(refusal.message, 300)}")
            return within_limit(Waiting(why, HOUR, now if first else None), landing, now)
        return Merged()

    async def leave_queue(self, pull: Pull) -> None:
        if self.handle.landing.queued:
            if pull.open:
                with suppress(Rejected, NotFound):  # it has left already
                    await pulls.dequeue(self.access.repo, pull)
            self.handle.update(queued=None)

    async def _merge(self, pull: Pull) -> None:
        subject = f"{wording.title(self.handle.ref, pull.title)} (#{pull.number})"
        is_plan = self.handle.landing.plan is not None  # it may have children elsewhere, and stay open
        message = f"{'The work of' if is_plan else 'Closes'} #{self.handle.ref.number}"
        if self.settings.sign_off and pull.bot_author:  # a squash keeps none of the branch's messages
            message += f"\n\n{signed_off(pull.bot_author)}"
        await pulls.merge(self.access.repo, pull, subject, message, keep_commits=is_plan)
