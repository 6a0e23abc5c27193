"""Checks that turn green end the block that they caused, and spare a repair that has not begun."""

from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingCache, LandingHandle
from dispatch.landing.facts import digest_of_checks
from dispatch.landing.judge.check_names import heeded
from dispatch.landing.judge.merging import are_green
from dispatch.landing.model import LandingPhase, SendEvent
from dispatch.refusal import Refusal
from dispatch.settings import Defaults
from dispatch.task.events import FixAsked, InReview, RepairDropped
from frontier.github.pulls import Pull
from frontier.rules.issue_status import IssueStatus, State


async def unblock(
    access: ProjectAccess,
    handle: LandingHandle,
    cache: LandingCache,
    send: SendEvent,
    pull: Pull,
    settings: Defaults,
) -> bool:
    """Whether the Landing is open again. It stops watching its checks once a person has taken over."""
    landing = handle.landing
    if not (pull.open and _is_left_alone(access.frontier.issue_status(landing.ref))):
        handle.update(until_green=False)
        return False
    checks = heeded((await access.checks(pull.head))[0], settings)
    if digest_of_checks(pull.head, checks) == landing.checks_digest or not are_green(checks, settings):
        return False
    stands = await _approval_would_stand(access, handle)
    with cache.transaction():
        handle.update(until_green=False)
        if not stands:
            return False
        try:
            send(landing.ref, FixAsked())
        except Refusal:  # a later Task has come and gone
            return False
        handle.update(phase=LandingPhase.OPEN, why=None, since=access.clock.now(), reapproving=True)
    return True


async def reapprove(access: ProjectAccess, handle: LandingHandle, send: SendEvent) -> None:
    """Give back the approval that the block ended. Apart from `unblock`, so that a failure is tried again."""
    await access.frontier.approve(handle.ref, handle.landing.approver)
    send(handle.ref, InReview())
    handle.update(reapproving=False)


async def drop_needless_repair(
    access: ProjectAccess, handle: LandingHandle, cache: LandingCache, send: SendEvent, settings: Defaults
) -> bool:
    """Whether the repair was dropped, since its checks passed while it was queued."""
    landing = handle.landing
    if not (landing.head and (repair := landing.under_way) and repair.only_for_checks):
        return False
    if not are_green(heeded((await access.checks(landing.head))[0], settings), settings):
        return False
    with cache.transaction():
        repairs = handle.landing.repairs - repair.counted
        try:
            send(landing.ref, RepairDropped())
        except Refusal:  # its Run has begun
            return False
        handle.update(phase=LandingPhase.OPEN, why=None, under_way=None, repairs=repairs)
    return True


def _is_left_alone(issue: IssueStatus | None) -> bool:
    return bool(issue and issue.open and issue.state is State.READY_FOR_HUMAN and not issue.approval)


async def _approval_would_stand(access: ProjectAccess, handle: LandingHandle) -> bool:
    ref, approver = handle.ref, handle.landing.approver
    if not _is_left_alone(await access.issue(ref)) or await access.frontier.is_rewritten(ref):
        return False
    return not approver or await access.frontier.is_writer(ref.project, approver)
