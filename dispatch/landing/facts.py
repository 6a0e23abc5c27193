"""Reading what the judge needs to know about an open pull request."""

import asyncio
from dataclasses import replace
from hashlib import sha256

from dispatch.landing.book import Page
from dispatch.landing.judge import Facts, Feedback, names_with
from dispatch.landing.site import Site, is_on_hold
from frontier.github import branches, pulls
from frontier.github.checks import Check, Result
from frontier.github.lag import caught_up
from frontier.github.pulls import Pull, Review
from frontier.rules.standing import Standing

# GitHub starts working out `mergeable` when first asked, and tells nobody when it is done.
MERGEABLE_PAUSES = (0.05, 0.5, 2)


def digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:16]


async def read_pull(site: Site, page: Page) -> Pull:
    before = page.landing
    assert before.pull
    pull = await site.read(pulls.read(site.repo, before.pull))
    page.update(pull_open=pull.open, url=pull.url, size=(pull.files, pull.added, pull.removed))
    if pull.head != before.head:
        page.update(head=pull.head, base_tip=None, since=site.clock.now())
    if pull.base != before.base:
        page.update(base=pull.base, base_tip=None, fork=None)
    return pull


async def read_facts(site: Site, page: Page, issue: Standing | None, hold_label: str) -> Facts:
    """One round trip, unless the head or the base is not where it was."""
    known = page.landing
    if not (known.head and known.base):
        await read_pull(site, page)
        known = page.landing
    assert known.pull
    assert known.head
    assert known.base
    pull, (checks, _), reviews, base_tip = await asyncio.gather(
        _with_mergeable(site, page),
        site.checks(known.head),
        site.read(pulls.reviews(site.repo, known.pull)),
        site.read(branches.tip(site.repo, known.base)),
    )
    if not pull.open:
        return Facts(pull, issue)
    if (pull.head, pull.base) != (known.head, known.base):
        return await read_facts(site, page, issue, hold_label)
    _note_checks(site, page, checks)
    facts = Facts(pull, issue, is_on_hold(issue) or hold_label.casefold() in pull.labels, checks)
    if base_tip:
        facts = replace(facts, base_rewritten=await _base_rewritten(site, page, pull.head, base_tip))
        if names_with(checks, Result.RED):
            facts = replace(facts, base_checks=(await site.checks(base_tip))[0])
    return replace(
        facts, feedback=await _feedback(site, page, pull, reviews), objectors=await _objectors(site, reviews)
    )


async def _with_mergeable(site: Site, page: Page) -> Pull:
    return await caught_up(
        lambda: read_pull(site, page),
        lambda pull: pull.open and pull.mergeable is None,
        site.clock,
        MERGEABLE_PAUSES,
    )


def _note_checks(site: Site, page: Page, checks: tuple[Check, ...]) -> None:
    seen = digest((page.landing.head, sorted((check.id, check.result.value) for check in checks)))
    if seen != page.landing.checks_digest:
        page.update(checks_digest=seen, checks_changed=site.clock.now())


async def _base_rewritten(site: Site, page: Page, head: str, base_tip: str) -> bool:
    """Whether the branch holds a commit that it had from the base, and the base no longer does."""
    known = page.landing
    if known.base_tip == base_tip:
        return False
    await site.mirror.ensure(site.remote, head, base_tip)
    fork = await site.merge_base(head, base_tip)
    if known.fork and known.fork != fork and not await site.mirror.missing(known.fork):
        dropped = not await site.mirror.is_ancestor(known.fork, base_tip)
        if dropped and await site.mirror.is_ancestor(known.fork, head):
            return True
    page.update(base_tip=base_tip, fork=fork)
    return False


async def _feedback(site: Site, page: Page, pull: Pull, reviews: tuple[Review, ...]) -> tuple[Feedback, ...]:
    heard = page.landing.heard
    if heard is None:
        heard = tuple(review.id for review in reviews if review.commit != pull.head)
    new = [
        each for each in reviews if each.id not in heard and each.state in ("CHANGES_REQUESTED", "COMMENTED")
    ]
    trusted = [each for each in new if await _is_trusted(site, each.author)]
    page.update(heard=(*heard, *(each.id for each in new if each not in trusted)))
    remarks = await site.read(pulls.remarks(site.repo, pull.number)) if trusted else ()
    return tuple(
        Feedback(review, tuple(remark for remark in remarks if remark.review == review.id))
        for review in trusted
    )


async def _objectors(site: Site, reviews: tuple[Review, ...]) -> tuple[str, ...]:
    latest = {each.author: each.state for each in reviews if each.state not in ("COMMENTED", "PENDING")}
    objecting = [author for author, state in latest.items() if state == "CHANGES_REQUESTED"]
    return tuple([author for author in objecting if await _is_trusted(site, author)])


async def _is_trusted(site: Site, login: str) -> bool:
    return bool(login) and await site.frontier.is_writer(site.project.name, login)
