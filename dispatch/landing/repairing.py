"""Sends a pull request back to its agent, and follows the repair until it is delivered."""

from dataclasses import dataclass

from dispatch.landing import repair_history, wording
from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingCache, LandingHandle
from dispatch.landing.followup import followup
from dispatch.landing.judge import Repair
from dispatch.landing.model import LandingPhase, SendEvent
from dispatch.landing.pushing import is_rewritten
from dispatch.task.events import RepairNeeded
from dispatch.wording import is_person
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref


@dataclass(frozen=True, slots=True)
class Repairing:
    access: ProjectAccess
    handle: LandingHandle
    cache: LandingCache
    send: SendEvent

    async def begin(self, repair: Repair) -> None:
        access, landing = self.access, self.handle.landing
        theirs = repair.moved_to or landing.head
        rewritten = theirs is not None and await is_rewritten(access, landing, theirs)
        text = access.secrets.scrub(followup(repair, landing, rewritten))
        merge = [theirs] if theirs and not (landing.work and landing.work.head == theirs) else []
        merge += [landing.base_tip] if repair.merges_the_target and landing.base_tip else []
        await access.mirror.ensure(access.remote, *merge)
        with self.cache.transaction():
            self.cache.put(landing := repair_history.begun(self.handle.landing, repair))
            self.handle.update(
                phase=LandingPhase.REPAIRING,
                why=wording.repairing(repair.causes, None),
                trouble=None,
                causes=repair.causes,
                requests=landing.requests[len(repair.requests) :],
                answering=landing.answering or bool(repair.requests),
                unheard=(),
                to_ask=(*landing.to_ask, *filter(is_person, repair.reviewers)),
                fork=(repair.merges_the_target and landing.base_tip) or landing.fork,
            )
            if rewritten:
                self.handle.update(delivered=theirs, exact=False)
            self.send(landing.ref, RepairNeeded(text, tuple(merge), rewritten))

    async def note(self, wait: Why | None) -> None:
        """Record what keeps the repair from running, if anything does."""
        landing = self.handle.update(why=wording.repairing(self.handle.landing.causes, wait))
        # A review that comes meanwhile goes with the repair, so its author is asked to look again too.
        if landing.pull and wait:
            unheard = await self.access.conversations.unheard(landing.ref, landing.pull)
            asked = (*self.handle.landing.to_ask, *filter(is_person, unheard.reviewers))
            self.handle.update(to_ask=tuple(dict.fromkeys(asked)))

    async def answer_threads(self) -> None:
        landing = self.handle.landing
        if landing.replies and landing.pull:
            key = f"reply-{landing.turn}-{landing.head}"
            await self.access.conversations.answer_threads(landing.ref, landing.pull, landing.replies, key)
            self.handle.update(replies=())

    def report(self) -> None:
        """Put the agent's account on the pull request, unless it had nothing to change or to say."""
        landing = self.handle.landing
        changed = landing.replaced is not None
        if landing.to_report and landing.work and landing.pull and (changed or landing.work.text.strip()):
            text = wording.repair_report(landing.work, changed, landing.causes)
            key = f"repair-{landing.turn}-{landing.head}"
            self.access.frontier.announce(Ref(landing.ref.project, landing.pull), key, text)
