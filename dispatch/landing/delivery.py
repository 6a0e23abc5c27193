"""From work in the mirror to the Issue's one pull request. Every step can be repeated."""

import asyncio
from dataclasses import dataclass
from hashlib import sha256

from dispatch import left_out
from dispatch.landing import moving, opening, rewording, wording
from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingHandle
from dispatch.landing.judge import Blocked, Merged, Repair, Waiting, conclusion, quoted
from dispatch.landing.model import Work
from dispatch.landing.pushing import Conflict, Pushed, footing, is_rewritten, push
from dispatch.landing.reverifier import Reverifier
from dispatch.runner.git import GitError
from dispatch.runner.git.commits import contains, merge_base, same_files
from dispatch.runner.git.lineage import Footing
from dispatch.runner.git.mirror import PushRefused
from dispatch.settings import ProjectSettings
from dispatch.wording import code, rescue_ref, rescued
from frontier.github import branches, pulls
from frontier.github.errors import Forbidden, Rejected
from frontier.github.pulls import Pull
from frontier.rules.issue_status import EndedBy, IssueStatus, Why
from frontier.rules.refs import Ref

REFUSED = {
    "workflows": "the work changes workflow files, which the App has no permission to push",
    "protected": "a branch rule refused the push",
}
MOST_TIMEOUTS = 6
"""How often GitHub's search for changed workflows may time out. On some repositories it always does."""
NOTHING_LEFT = "nothing on its branch differs from {} any more, so there is nothing to merge"

Stop = Merged | Blocked | Repair | Waiting


@dataclass(frozen=True, slots=True)
class Delivery:
    access: ProjectAccess
    handle: LandingHandle
    issue: IssueStatus | None
    settings: ProjectSettings
    reverifier: Reverifier

    async def run(self) -> Stop | None:
        """None once the pull request is open and its reviewers are asked."""
        access, handle = self.access, self.handle
        if (target := handle.landing.moving_to) and (
            concluded := await moving.retarget(access, handle, self.issue, target)
        ):
            return concluded
        if not (landing := handle.landing).pushed:
            if stopped := await (self._publish(landing.work) if landing.work else self._find()):
                return stopped
            handle.update(pushed=True, replaces=None)
        await opening.ask_for_reviews(access, handle)
        return None

    async def _find(self) -> Merged | Blocked | None:
        branch = self.handle.landing.branch
        found = await self.access.read(pulls.from_branch(self.access.repo, branch))
        if not found:
            return Blocked(
                Why("no_pull_request", f"it was in review, but no pull request comes from {branch}")
            )
        opening.follow(self.handle, found[0])
        return conclusion(found[0], self.issue)

    async def _publish(self, work: Work) -> Stop | None:
        access, handle, landing = self.access, self.handle, self.handle.landing
        base = landing.base or work.base_branch
        found, tip, base_tip, signed = await asyncio.gather(
            access.read(pulls.from_branch(access.repo, landing.branch)),
            access.read(branches.tip(access.repo, landing.branch)),
            access.read(branches.tip(access.repo, base)),
            access.demands_signatures(base, self.settings),
        )
        await access.mirror.ensure(access.remote, *filter(None, [base_tip, tip]))
        if pull := await self._own_pull(found, work, base_tip):
            opening.follow(handle, pull)
        if concluded := conclusion(pull, self.issue):
            return concluded
        if not base_tip:
            return moving.no_such_target(base)
        place = await footing(access, landing, self.settings, tip if pull else None, base_tip)
        moved = await moving.move_onto_target(access, handle, work, place, self.reverifier)
        if not isinstance(moved, Work):
            return moved
        if tip and not pull:
            if await self._is_left_over(tip, moved, found, base_tip):
                if stopped := await self._clear(tip, moved):
                    return stopped
            else:
                place = place._replace(pushed=tip)
        return await self._push(moved, place, pull, signed=signed) or await self._present(moved, place, pull)

    async def _own_pull(self, found: list[Pull], work: Work, base_tip: str | None) -> Pull | None:
        landing, mirror = self.handle.landing, self.access.mirror
        for pull in found:
            if pull.number == landing.replaces and not pull.merged:
                if pull.open:
                    await moving.close_replaced(self.access, landing, pull)
            # One at the pushed head is this Landing's own, opened just before a crash.
            elif pull.open or pull.number in (landing.pull, landing.replaces) or pull.head == landing.head:
                return pull
        # The work was built on one that has been closed or merged since.
        if (
            found
            and not landing.replaces
            and (last := found[0].head) != work.head
            and not await mirror.missing(last)
        ):
            is_built_on = await contains(mirror, last, work.head)
            return (
                found[0]
                if is_built_on and not await contains(mirror, last, base_tip, work.base_sha)
                else None
            )
        return None

    async def _is_left_over(self, tip: str, work: Work, found: list[Pull], base_tip: str) -> bool:
        """Whether a branch with no open pull request holds anything but this work and its target."""
        mirror = self.access.mirror
        if tip == self.handle.landing.head or await contains(mirror, tip, work.head):
            return False
        was_signed = await same_files(mirror, tip, work.head) and all(each.head != tip for each in found)
        return not was_signed or await merge_base(mirror, tip, base_tip) != await merge_base(
            mirror, work.head, base_tip
        )

    async def _clear(self, tip: str, work: Work) -> Blocked | None:
        """Move an old branch's tip to a rescue ref."""
        access, landing = self.access, self.handle.landing
        kept = rescue_ref(f"issue-{landing.ref.number}-old-{tip[:7]}")
        try:
            await branches.plant(access.repo, kept, tip)
            await branches.delete(access.repo, f"refs/heads/{landing.branch}")
        except (Rejected, Forbidden) as refusal:
            text = f"the old branch {landing.branch} is in the way ({quoted(refusal.message, 300)})"
            return Blocked(
                Why("old_branch", f"{text}; delete it, and {await self._keep(work)}", EndedBy.WRITER)
            )
        text = f"{code(landing.branch)} had no open pull request, so the new work does not build on it."
        if not landing.replaces:
            access.frontier.announce(
                landing.ref, f"old-branch-{tip}", f"{text} {rescued(kept, 'What it held')}"
            )
        return None

    async def _push(self, work: Work, place: Footing, pull: Pull | None, *, signed: bool) -> Stop | None:
        access, handle, tip = self.access, self.handle, place.pushed
        if pull and tip and handle.landing.head is None:
            handle.update(to_report=True)
        if tip and tip != work.reworded and await is_rewritten(access, handle.landing, tip):
            return Repair(moved_to=tip)
        try:
            pushed = await self._reword(work, place, signed=signed) if pull and tip else None
            pushed = pushed or await push(access, work.head, place, signed=signed)
        except Conflict:
            return Repair(moved_to=tip)
        except PushRefused as refusal:
            if refusal.code == "not_fast_forward":
                raise
            cause = REFUSED.get(refusal.code, "GitHub refused the push")
            reason = "workflows_refused" if refusal.code == "workflows" else "push_refused"
            said = quoted(access.secrets.scrub(refusal.message), 300)
            return Blocked(Why(reason, f"{cause} ({said}); {await self._keep(work)}"))
        except GitError as error:
            if "due to timeout" not in error.output + error.message:
                raise
            if handle.update(push_timeouts=handle.landing.push_timeouts + 1).push_timeouts < MOST_TIMEOUTS:
                raise
            text = (
                f"GitHub's check for changed workflows timed out on {MOST_TIMEOUTS} pushes; it makes no such "
                f"check for an App with the Workflows permission; {await self._keep(work)}"
            )
            return Blocked(Why("workflows_refused", text, EndedBy.OPERATOR))
        handle.update(head=pushed.tip, delivered=pushed.tip, exact=pushed.exact, push_timeouts=0)
        if tip and tip != pushed.tip:
            handle.update(replaced=(tip, access.clock.now()))
        return None

    async def _reword(self, work: Work, place: Footing, *, signed: bool) -> Pushed | None:
        """None if the work is still to be pushed, with the messages that it has."""
        if not work.rewordings:
            return None
        landing = self.handle.landing
        try:
            pushed = await rewording.reword(self.access, self.handle, work, place, signed=signed)
        except rewording.CannotReword as reason:
            text = rewording.refused_notice(work, str(reason), landing.ref.number)
            self._announce(f"not-reworded-{landing.turn}", text)
            return None
        if pushed and (was := landing.head or place.pushed):
            self._announce(f"reworded-{pushed.tip}", rewording.done_notice(was))
        return pushed

    async def _keep(self, work: Work) -> str:
        """In the mirror, since GitHub may refuse a rescue ref for the same reason."""
        ref, path = (
            f"refs/hostler/refused/issue-{self.handle.ref.number}-{work.head[:12]}",
            self.access.mirror.path,
        )
        await self.access.mirror.keep(ref, work.head)
        return f"the server keeps the work: `git fetch DATA_DIR/{path.parent.name}/{path.name} {ref}` gets it"

    async def _present(self, work: Work, place: Footing, pull: Pull | None) -> Blocked | None:
        """Open or update the pull request, now that the work is on its branch."""
        access, handle, head = self.access, self.handle, self.handle.landing.delivered
        assert head
        if await same_files(
            access.mirror, head, await merge_base(access.mirror, head, place.base) or place.base
        ):
            if pull:
                self._announce(f"emptied-{head}", wording.repair_report(work, True, handle.landing.causes))
                self._name_findings(work)
            handle.update(pushed=True, to_report=False, answering=False)
            return Blocked(
                Why("nothing_left", NOTHING_LEFT.format(quoted(place.base_branch)), EndedBy.WRITER)
            )
        if pull is None:
            if opening.goes_to_the_base(access, work, self.settings):
                handle.update(to_ask=(*handle.landing.to_ask, *self.settings.reviewers))
            elif not (work.findings or handle.landing.fails_review):
                handle.update(to_ask=())  # a plan's child, which is reviewed in the plan's pull request
            if refused := await opening.open_pull(access, handle, work, self.settings):
                return refused
        elif work.retitles:
            await opening.rewrite_text(access, handle, work, pull)
        self._name_findings(work)
        return None

    def _name_findings(self, work: Work) -> None:
        if named := left_out.notice(self.handle.ref, work.findings):
            lead = "Not all of the agent's work is in order, so Hostler will not merge this itself."
            self._announce(left_out.comment_key(work.findings), f"{lead}\n\n{named}")
        if (opinion := self.handle.landing.opinion) and self.handle.landing.fails_review and opinion.text:
            key = f"opinion-{sha256(opinion.text.encode()).hexdigest()[:16]}"
            self._announce(key, wording.second_opinion(opinion))

    def _announce(self, key: str, text: str) -> None:
        landing = self.handle.landing
        assert landing.pull
        self.access.frontier.announce(
            Ref(landing.ref.project, landing.pull), key, self.access.secrets.scrub(text)
        )
