"""Takes work to another target branch, or off commits that its target has dropped.

Only the Task's own changes move. Where a branch holds commits that its target lacks,
its pull request is closed, and a new one takes its place.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingHandle
from dispatch.landing.judge import Blocked, Merged, Repair, Waiting, conclusion, quoted
from dispatch.landing.model import Landing, Work
from dispatch.landing.reverifier import RETRY_AFTER, CannotVerify, Reverifier, cannot_verify
from dispatch.runner.git.commits import contains, merge_base
from dispatch.runner.git.lineage import Footing, Lineage
from dispatch.wording import code, is_person
from frontier.github import branches, checks, pull_editing, pulls
from frontier.github.errors import Forbidden, NotFound, Rejected
from frontier.github.pulls import Pull
from frontier.rules.issue_status import IssueStatus, Why
from frontier.rules.refs import Ref


def no_such_target(name: str) -> Blocked:
    return Blocked(Why("no_base", f"its base branch {quoted(name)} does not exist"))


async def retarget(
    access: ProjectAccess, handle: LandingHandle, issue: IssueStatus | None, target: str
) -> Merged | Blocked | None:
    """Point the pull request at the target, or note that it has to be replaced."""
    landing, mirror = handle.landing, access.mirror
    found, target_tip = await asyncio.gather(
        access.read(pulls.from_branch(access.repo, landing.branch)),
        access.read(branches.tip(access.repo, target)),
    )
    if not target_tip:
        return no_such_target(target)
    own = (each for each in found if each.open or each.number == landing.pull)
    if pull := next((each for each in own if each.number != landing.replaces), None):
        old_tip = await access.read(branches.tip(access.repo, pull.base))
        # GitHub closes a pull request whose base is deleted, and nobody meant that as a refusal.
        if (pull.merged or old_tip) and (concluded := conclusion(pull, issue)):
            handle.update(pull=pull.number, url=pull.url, pull_open=pull.open, moving_to=None)
            return concluded
        await mirror.ensure(access.remote, target_tip, pull.head, *filter(None, [old_tip]))
        fork = landing.fork if landing.fork and not await mirror.missing(landing.fork) else None
        fork = fork or await merge_base(mirror, pull.head, old_tip or target_tip)
        if not pull.open or (fork and not await contains(mirror, fork, target_tip)):
            _replace_pull(handle, pull, fork)
        elif pull.base != target:
            await pull_editing.edit(access.repo, pull.number, base=target)
    work = handle.landing.work
    handle.update(moving_to=None, base=target, base_tip=None, work=work and replace(work, base_branch=target))
    return None


def _replace_pull(handle: LandingHandle, pull: Pull, fork: str | None) -> None:
    """Make the branch's changes, people's commits included, into work that is still to be delivered."""
    landing = handle.landing
    work = landing.work or Work(
        pull.head, pull.title, "", pull.base, landing.approver, None, None, 1, None, 0, 0
    )
    if landing.pushed:
        work = replace(work, head=pull.head, saved=work.saved or work.head, retitles=False, owes_verify=True)
    handle.update(
        work=replace(work, base_sha=fork),
        replaces=pull.number,
        to_ask=(*landing.to_ask, *[landing.approver] * is_person(landing.approver)),
        **dict.fromkeys(("pushed", "pull_open", "to_report"), False),
        **dict.fromkeys(("pull", "url", "head", "delivered", "replaced", "posted", "queued")),
    )


async def close_replaced(access: ProjectAccess, landing: Landing, pull: Pull) -> None:
    if own := (await access.checks(pull.head, as_listed=True))[1]:
        with suppress(Forbidden, NotFound, Rejected):
            await checks.post(access.repo, pull.head, own, _replaced_check(landing))
    await pull_editing.edit(access.repo, pull.number, state="closed")
    text = (
        f"This branch holds commits that {code(landing.base or '')} does not have, and a merge would bring "
        f"them along. A new pull request for #{landing.ref.number} will hold only this one's own changes."
    )
    access.frontier.announce(Ref(landing.ref.project, pull.number), "replaced", text)


def _replaced_check(landing: Landing) -> dict[str, Any]:
    summary = f"Closed in favour of a new pull request for #{landing.ref.number}."
    output = {"title": "Replaced by a new pull request", "summary": summary}
    return {"status": "completed", "conclusion": "neutral", "output": output, "actions": []}


async def move_onto_target(
    access: ProjectAccess, handle: LandingHandle, work: Work, place: Footing, reverifier: Reverifier
) -> Work | Repair | Waiting | Blocked:
    """The work as it can be pushed: built on nothing that the target lacks, and verified as such."""
    if work.base_sha not in (None, place.base):
        moved = await Lineage(place, access.mirror, [work.base_sha]).move_off_dropped(work.head)
        if moved.conflicts:
            return Repair(conflict=True)
        if moved.dropped:
            owes = work.owes_verify or work.verified is not None
            work = replace(
                work, head=moved.head, saved=work.saved or work.head, base_sha=place.base, owes_verify=owes
            )
            handle.update(work=work, fork=place.base)
    if not work.owes_verify:
        return work
    try:
        result = await reverifier.of_commit(access, handle.landing, work.head, place.base, asyncio.Event())
    except CannotVerify as error:
        now = access.clock.now()
        return cannot_verify(access.secrets.scrub(str(error)), handle.landing, now + RETRY_AFTER, now)
    if result.passed is False and not result.fails_on_target:
        return Repair(unverified=result)
    work = replace(
        work,
        owes_verify=False,
        verified=result.passed,
        verify_command=result.command,
        fails_on_target=result.fails_on_target,
    )
    handle.update(work=work)
    return work
