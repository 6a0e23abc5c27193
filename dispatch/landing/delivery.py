"""From work in the mirror to the Issue's one pull request. Every step can be repeated."""

import asyncio
from contextlib import suppress

from dispatch.landing import wording
from dispatch.landing.book import Page
from dispatch.landing.judge import Blocked, Merged, Repair, conclusion, quoted
from dispatch.landing.model import Work
from dispatch.landing.pushing import Conflict, Target, is_rewritten, push
from dispatch.landing.site import Site
from dispatch.runner.mirror import PushRefused
from frontier.github import branches, pulls
from frontier.github.errors import Rejected
from frontier.github.pulls import Pull
from frontier.reports import branch_for
from frontier.rules.standing import Standing, Why

REFUSED = {
    "workflows": "the work changes workflow files, which the App has no permission to push",
    "protected": "a branch rule refused the push",
}


async def deliver(site: Site, page: Page, issue: Standing | None) -> Merged | Blocked | Repair | None:
    """None once the pull request is open and its reviewers are asked."""
    landing = page.landing
    if not landing.pushed:
        stopped = (
            await _publish(site, page, issue, landing.work)
            if landing.work
            else await _find(site, page, issue)
        )
        if stopped:
            return stopped
    landing = page.update(pushed=True)
    for login in landing.to_ask:
        assert landing.pull
        with suppress(Rejected):  # they have lost access, or opened the pull request themselves
            await pulls.request_review(site.repo, landing.pull, login)
    page.update(to_ask=())
    return None


def follow(page: Page, pull: Pull) -> None:
    page.update(pull=pull.number, url=pull.url, pull_open=pull.open)


async def _find(site: Site, page: Page, issue: Standing | None) -> Merged | Blocked | None:
    branch = branch_for(page.ref)
    found = await site.read(pulls.from_branch(site.repo, branch))
    if not found:
        return Blocked(Why("no_pull_request", f"it was in review, but no pull request comes from {branch}"))
    follow(page, found[0])
    return conclusion(found[0], issue)


async def _publish(
    site: Site, page: Page, issue: Standing | None, work: Work
) -> Merged | Blocked | Repair | None:
    branch, landing = branch_for(page.ref), page.landing
    base = landing.base or work.base_branch
    found, tip, base_tip, signed = await asyncio.gather(
        site.read(pulls.from_branch(site.repo, branch)),
        site.read(branches.tip(site.repo, branch)),
        site.read(branches.tip(site.repo, base)),
        site.read(branches.demands_signatures(site.repo, base)),
    )
    # One at the pushed head is this Landing's own, opened just before a crash.
    pull = next(
        (each for each in found if each.open or each.number == landing.pull or each.head == landing.head),
        None,
    )
    if pull:
        follow(page, pull)
    if concluded := conclusion(pull, issue):
        return concluded
    if not base_tip:
        return Blocked(Why("no_base", f"its base branch {quoted(base)} does not exist"))
    await site.mirror.ensure(site.remote, base_tip, *filter(None, [tip]))
    if tip and not pull and any(each.head == tip for each in found):
        tip = await _clear_leftover(site, branch, tip, work)
    if stopped := await _push(site, page, work, Target(branch, tip, base_tip, signed), pull):
        return stopped
    return None if pull else await _open(site, page, work)


async def _clear_leftover(site: Site, branch: str, tip: str, work: Work) -> str | None:
    """An earlier pull request ended at this very commit, and keeps it. Returns the branch's tip now."""
    if not await site.mirror.is_ancestor(tip, work.head):
        with suppress(Rejected):
            await branches.delete(site.repo, f"refs/heads/{branch}")
            return None
    return tip


async def _push(
    site: Site, page: Page, work: Work, target: Target, pull: Pull | None
) -> Blocked | Repair | None:
    if pull and target.tip and page.landing.head is None:
        page.update(to_report=True)
    if target.tip and await is_rewritten(site, page.landing, target.tip):
        return Repair(moved_to=target.tip)
    try:
        pushed = await push(site, work, target, wording.title(page.ref, site.secrets.scrub(work.title)))
    except Conflict:
        return Repair(moved_to=target.tip)
    except PushRefused as refusal:
        if refusal.code == "not_fast_forward":
            raise
        cause = REFUSED.get(refusal.code, "GitHub refused the push")
        code = "workflows_refused" if refusal.code == "workflows" else "push_refused"
        said = quoted(site.secrets.scrub(refusal.message), 300)
        return Blocked(Why(code, f"{cause} ({said}); {await _keep(site, page, work)}"))
    page.update(head=pushed.tip, delivered=pushed.tip, exact=pushed.exact)
    if target.tip and target.tip != pushed.tip:
        page.update(replaced=(target.tip, site.clock.now()))
    return None


async def _keep(site: Site, page: Page, work: Work) -> str:
    """In the mirror, since GitHub may refuse a rescue ref for the same reason."""
    ref, path = f"refs/hostler/refused/issue-{page.ref.number}-{work.head[:12]}", site.mirror.path
    await site.mirror.keep(ref, work.head)
    return f"the server keeps the work: `git fetch DATA_DIR/{path.parent.name}/{path.name} {ref}` gets it"


async def _open(site: Site, page: Page, work: Work) -> Blocked | None:
    ref, branch = page.landing.ref, branch_for(page.ref)
    title = wording.title(ref, site.secrets.scrub(work.title))
    try:
        pull = await pulls.create(site.repo, branch, work.base_branch, title, wording.description(ref, work))
    except Rejected as refusal:
        if "already exists" in refusal.message:
            raise
        text = f"GitHub would not open a pull request from {branch} ({quoted(refusal.message, 300)})"
        return Blocked(Why("pull_refused", text))
    follow(page, pull)
    return None
