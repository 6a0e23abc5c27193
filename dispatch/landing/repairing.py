"""Sends a pull request back to its agent, and follows the repair until it is delivered."""

from dataclasses import dataclass

from dispatch.conversation.replies import ThreadReply
from dispatch.landing import repair_history, wording
from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingCache, LandingHandle
from dispatch.landing.followup import followup
from dispatch.landing.judge import Repair
from dispatch.landing.model import LandingPhase, SendEvent
from dispatch.landing.pushing import is_rewritten
from dispatch.task.events import RepairNeeded
from dispatch.wording import is_person
from frontier.github.lag import find_created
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
        """Post each reply in its thread, once. One for a resolved thread is dropped."""
        conversations, ref = self.access.conversations, self.handle.ref
        if self.handle.landing.replies:
            conversations.invalidate(ref)
        while (landing := self.handle.landing).replies and landing.pull:
            reply = landing.replies[0]
            if await self._is_owed(reply, landing.pull, landing.reply_sent_at):
                self.handle.update(reply_sent_at=(now := self.access.clock.now()))
                await conversations.reply(ref, landing.pull, reply, _key(reply, now))
            self.handle.update(replies=landing.replies[1:], reply_sent_at=0)

    async def _is_owed(self, reply: ThreadReply, pull: int, sent_at: float) -> bool:
        conversations, ref = self.access.conversations, self.handle.ref

        async def is_settled() -> bool | None:
            if sent_at:
                conversations.invalidate(ref)
            return not await conversations.owes_a_reply(ref, pull, reply.root, _key(reply, sent_at)) or None

        return not await find_created(is_settled, sent_at, self.access.clock)

    def report(self) -> None:
        """Put the agent's account on the pull request, unless it had nothing to change or to say."""
        landing = self.handle.landing
        changed = landing.replaced is not None
        if landing.to_report and landing.work and landing.pull and (changed or landing.work.text.strip()):
            text = wording.repair_report(landing.work, changed, landing.causes)
            key = f"repair-{landing.turn}-{landing.head}"
            self.access.frontier.announce(Ref(landing.ref.project, landing.pull), key, text)


def _key(reply: ThreadReply, sent_at: float) -> str:
    return f"reply {sent_at:.3f} {reply.text}"
