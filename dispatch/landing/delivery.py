"""From work in the mirror to the Issue's one pull request. Every step can be repeated."""

import asyncio
from contextlib import suppress

from dispatch.landing import wording
from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingHandle
from dispatch.landing.judge import Blocked, Merged, Repair, conclusion, quoted
from dispatch.landing.model import Work
from dispatch.landing.pushing import Conflict, Target, is_rewritten, push
from dispatch.runner.git.mirror import PushRefused
from frontier.github import branches, pulls
from frontier.github.errors import Rejected
from frontier.github.pulls import Pull
from frontier.rules.issue_status import IssueStatus, Why

REFUSED = {
    "workflows": "the work changes workflow files, which the App has no permission to push",
    "protected": "a branch rule refused the push",
}


async def deliver(
    access: ProjectAccess, handle: LandingHandle, issue: IssueStatus | None
) -> Merged | Blocked | Repair | None:
    """None once the pull request is open and its reviewers are asked."""
    landing = handle.landing
    if not landing.pushed:
        stopped = (
            await _publish(access, handle, issue, landing.work)
            if landing.work
            else await _find(access, handle, issue)
        )
        if stopped:
            return stopped
    landing = handle.update(pushed=True)
    for login in landing.to_ask:
        assert landing.pull
        with suppress(Rejected):  # they have lost access, or opened the pull request themselves
            await pulls.request_review(access.repo, landing.pull, login)
    handle.update(to_ask=())
    return None


def follow(handle: LandingHandle, pull: Pull) -> None:
    handle.update(pull=pull.number, url=pull.url, pull_open=pull.open)


async def _find(
    access: ProjectAccess, handle: LandingHandle, issue: IssueStatus | None
) -> Merged | Blocked | None:
    branch = handle.landing.branch
    found = await access.read(pulls.from_branch(access.repo, branch))
    if not found:
        return Blocked(Why("no_pull_request", f"it was in review, but no pull request comes from {branch}"))
    follow(handle, found[0])
    return conclusion(found[0], issue)


async def _publish(
    access: ProjectAccess, handle: LandingHandle, issue: IssueStatus | None, work: Work
) -> Merged | Blocked | Repair | None:
    branch, landing = handle.landing.branch, handle.landing
    base = landing.base or work.base_branch
    found, tip, base_tip, signed = await asyncio.gather(
        access.read(pulls.from_branch(access.repo, branch)),
        access.read(branches.tip(access.repo, branch)),
        access.read(branches.tip(access.repo, base)),
        access.read(branches.demands_signatures(access.repo, base)),
    )
    # One at the pushed head is this Landing's own, opened just before a crash.
    pull = next(
        (each for each in found if each.open or each.number == landing.pull or each.head == landing.head),
        None,
    )
    if pull:
        follow(handle, pull)
    if concluded := conclusion(pull, issue):
        return concluded
    if not base_tip:
        return Blocked(Why("no_base", f"its base branch {quoted(base)} does not exist"))
    await access.mirror.ensure(access.remote, base_tip, *filter(None, [tip]))
    if tip and not pull and any(each.head == tip for each in found):
        tip = await _clear_leftover(access, branch, tip, work)
    if stopped := await _push(access, handle, work, Target(branch, tip, base_tip, signed), pull):
        return stopped
    return None if pull else await _open(access, handle, work)


async def _clear_leftover(access: ProjectAccess, branch: str, tip: str, work: Work) -> str | None:
    """An earlier pull request ended at this very commit, and keeps it. Returns the branch's tip now."""
    if not await access.mirror.is_ancestor(tip, work.head):
        with suppress(Rejected):
            await branches.delete(access.repo, f"refs/heads/{branch}")
            return None
    return tip


async def _push(
    access: ProjectAccess, handle: LandingHandle, work: Work, target: Target, pull: Pull | None
) -> Blocked | Repair | None:
    if pull and target.tip and handle.landing.head is None:
        handle.update(to_report=True)
    if target.tip and await is_rewritten(access, handle.landing, target.tip):
        return Repair(moved_to=target.tip)
    try:
        pushed = await push(access, work, target, wording.title(handle.ref, access.secrets.scrub(work.title)))
    except Conflict:
        return Repair(moved_to=target.tip)
    except PushRefused as refusal:
        if refusal.code == "not_fast_forward":
            raise
        cause = REFUSED.get(refusal.code, "GitHub refused the push")
        code = "workflows_refused" if refusal.code == "workflows" else "push_refused"
        said = quoted(access.secrets.scrub(refusal.message), 300)
        return Blocked(Why(code, f"{cause} ({said}); {await _keep(access, handle, work)}"))
    handle.update(head=pushed.tip, delivered=pushed.tip, exact=pushed.exact)
    if target.tip and target.tip != pushed.tip:
        handle.update(replaced=(target.tip, access.clock.now()))
    return None


async def _keep(access: ProjectAccess, handle: LandingHandle, work: Work) -> str:
    """In the mirror, since GitHub may refuse a rescue ref for the same reason."""
    ref, path = f"refs/hostler/refused/issue-{handle.ref.number}-{work.head[:12]}", access.mirror.path
    await access.mirror.keep(ref, work.head)
    return f"the server keeps the work: `git fetch DATA_DIR/{path.parent.name}/{path.name} {ref}` gets it"


async def _open(access: ProjectAccess, handle: LandingHandle, work: Work) -> Blocked | None:
    ref, branch = handle.landing.ref, handle.landing.branch
    title = wording.title(ref, access.secrets.scrub(work.title))
    try:
        pull = await pulls.create(
            access.repo, branch, work.base_branch, title, wording.description(ref, work)
        )
    except Rejected as refusal:
        if "already exists" in refusal.message:
            raise
        text = f"GitHub would not open a pull request from {branch} ({quoted(refusal.message, 300)})"
        return Blocked(Why("pull_refused", text))
    follow(handle, pull)
    return None
