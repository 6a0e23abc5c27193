"""Reading what the judge needs to know about an open pull request."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256

from dispatch.landing.access import ProjectAccess, is_on_hold
from dispatch.landing.cache import LandingHandle
from dispatch.landing.changes import summarise
from dispatch.landing.judge.check_names import heeded, is_ignored, of_the_base
from dispatch.landing.judge.inputs import Facts, names_with
from dispatch.landing.model import Landing
from dispatch.runner.git.commits import merge_base
from dispatch.settings import Defaults, Settings
from frontier.github import branches, merge_rules, pulls
from frontier.github.checks import Check, Result
from frontier.github.lag import caught_up
from frontier.github.pulls import Pull, Review
from frontier.rules.issue_status import IssueStatus

# GitHub starts working out `mergeable` when first asked, and tells nobody when it is done.
MERGEABLE_PAUSES = (0.05, 0.5, 2)


def digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:16]


def digest_of_checks(head: str | None, checks: Iterable[Check]) -> str:
    return digest((head, sorted((check.id, check.result.value) for check in checks)))


async def read_pull(access: ProjectAccess, handle: LandingHandle) -> Pull:
    before = handle.landing
    assert before.pull
    pull = await access.read(pulls.read(access.repo, before.pull))
    handle.update(pull_open=pull.open, url=pull.url, size=(pull.files, pull.added, pull.removed))
    if pull.head != before.head:
        handle.update(head=pull.head, base_tip=None, since=access.clock.now())
    if pull.base != before.base:
        handle.update(base=pull.base, base_tip=None, fork=None)
    return pull


async def read_facts(
    access: ProjectAccess,
    handle: LandingHandle,
    issue: IssueStatus | None,
    settings: Settings,
    *,
    verify_first: bool,
) -> Facts:
    """One round trip, unless the head or the base is not where it was, or GitHub has yet to say `mergeable`.

    With `verify_first`, that is not waited for while `verify` has still to judge the two together.
    """
    known = handle.landing
    is_draft_plan = known.plan and not known.plan.ready  # its head moves with each child
    if is_draft_plan or not (known.head and known.base):
        await read_pull(access, handle)
        known = handle.landing
    assert known.pull
    assert known.head
    assert known.base
    pull, (checks, own_check), reviews, base_tip, own_tip, _ = await asyncio.gather(
        read_pull(access, handle) if verify_first else _with_mergeable(access, handle),
        access.checks(known.head),
        access.read(pulls.reviews(access.repo, known.pull)),
        access.read(branches.tip(access.repo, known.base)),
        _tip_of_a_full_plan(access, known, issue),
        access.conversations.unheard(handle.ref, known.pull),  # so that it is at hand below
    )
    hurried = verify_first and pull.mergeable is None
    if hurried and pull.open and replace(known, base_tip=base_tip).verification:
        await access.clock.sleep(MERGEABLE_PAUSES[0])
        pull, hurried = await _with_mergeable(access, handle), False
    if not pull.open:
        return Facts(pull, issue)
    if (pull.head, pull.base) != (known.head, known.base):
        return await read_facts(access, handle, issue, settings, verify_first=verify_first)
    project = settings.project(handle.ref.project)
    on_hold = is_on_hold(issue) or settings.labels.hold.casefold() in pull.labels
    ignored = tuple(check for check in checks if is_ignored(check.name, project))
    facts = Facts(pull, issue, on_hold, heeded(checks, project), ignored, own_check=own_check)
    facts = replace(facts, hurried=hurried, lags=own_tip not in (None, pull.head))
    _note_checks(access, handle, facts.checks)
    if base_tip:
        facts = replace(facts, base_rewritten=await _base_rewritten(access, handle, pull.head, base_tip))
        if facts.red:
            facts = replace(facts, base_checks=of_the_base((await access.checks(base_tip))[0], project))
        if project.landing == "merge":
            facts = await _with_what_a_merge_needs(access, handle, facts, base_tip, project)
    unheard = await access.conversations.unheard(
        handle.ref, pull.number, reviews=[each.id for each in reviews]
    )
    handle.update(unheard=unheard.waiting)
    return replace(facts, unheard=unheard, objectors=await _objectors(access, reviews))


async def _tip_of_a_full_plan(
    access: ProjectAccess, landing: Landing, issue: IssueStatus | None
) -> str | None:
    """For a plan that is about to be made ready: its pull request may not show its last child yet."""
    if landing.plan and not landing.plan.ready and issue and not issue.left:
        return await access.read(branches.tip(access.repo, landing.branch))
    return None


async def _with_what_a_merge_needs(
    access: ProjectAccess, handle: LandingHandle, facts: Facts, base_tip: str, settings: Defaults
) -> Facts:
    pull, known = facts.pull, handle.landing.changes
    key = digest((pull.head, handle.landing.fork, settings.protected_paths))
    if not known or known[0] != key:
        known = key, await summarise(access, base_tip, pull.head, settings.protected_paths)
        handle.update(changes=known)
    if pull.merge_state == "blocked" and not names_with(facts.checks, Result.PENDING, Result.RED):
        facts = replace(facts, rules=await access.read(merge_rules.read(access.repo, pull)))
    return replace(facts, changes=known[1])


async def _with_mergeable(access: ProjectAccess, handle: LandingHandle) -> Pull:
    return await caught_up(
        lambda: read_pull(access, handle),
        lambda pull: pull.open and pull.mergeable is None,
        access.clock,
        MERGEABLE_PAUSES,
    )


def _note_checks(access: ProjectAccess, handle: LandingHandle, checks: tuple[Check, ...]) -> None:
    seen = digest_of_checks(handle.landing.head, checks)
    if seen != handle.landing.checks_digest:
        handle.update(checks_digest=seen, checks_changed=access.clock.now())


async def _base_rewritten(access: ProjectAccess, handle: LandingHandle, head: str, base_tip: str) -> bool:
    """Whether the branch holds a commit that it had from the base, and the base no longer does."""
    known = handle.landing
    if known.base_tip == base_tip:
        return False
    await access.mirror.ensure(access.remote, head, base_tip)
    fork = await merge_base(access.mirror, head, base_tip)
    if known.fork and known.fork != fork and not await access.mirror.missing(known.fork):
        dropped = not await access.mirror.is_ancestor(known.fork, base_tip)
        if dropped and await access.mirror.is_ancestor(known.fork, head):
            return True
    handle.update(base_tip=base_tip, fork=fork)
    return False


async def _objectors(access: ProjectAccess, reviews: tuple[Review, ...]) -> tuple[str, ...]:
    latest = {each.author: each.state for each in reviews if each.state not in ("COMMENTED", "PENDING")}
    objecting = [author for author, state in latest.items() if state == "CHANGES_REQUESTED"]
    return tuple([author for author in objecting if await _is_trusted(access, author)])


async def _is_trusted(access: ProjectAccess, login: str) -> bool:
    return bool(login) and await access.frontier.is_writer(access.project.name, login)
