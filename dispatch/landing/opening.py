"""Opens a Landing's pull request, keeps its title and description, and asks for its reviews."""

import structlog

from dispatch.landing import wording
from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingHandle
from dispatch.landing.judge import Blocked, quoted
from dispatch.landing.model import Work
from dispatch.settings import ProjectSettings
from frontier.github import pull_editing, pulls
from frontier.github.errors import Forbidden, NotFound, Rejected
from frontier.github.pulls import Pull
from frontier.rules.issue_status import Why

log = structlog.get_logger()


def follow(handle: LandingHandle, pull: Pull) -> None:
    handle.update(pull=pull.number, url=pull.url, pull_open=pull.open)


def goes_to_the_base(access: ProjectAccess, work: Work, settings: ProjectSettings) -> bool:
    """Drafts and `reviewers` are for these alone. Hostler merges a plan's children without a person."""
    return work.base_branch == settings.base_or(access.project.default_branch)


async def open_pull(
    access: ProjectAccess, handle: LandingHandle, work: Work, settings: ProjectSettings
) -> Blocked | None:
    landing = handle.landing
    title, body = wording.title(landing.ref, work.title), wording.description(landing.ref, work)
    if landing.replaces and not work.retitles:
        title, body = (await pull_editing.text(access.repo, landing.replaces))[:2]
    draft = settings.draft and goes_to_the_base(access, work, settings)
    return await create(access, handle, work.base_branch, title, body, draft=draft)


async def create(
    access: ProjectAccess, handle: LandingHandle, target: str, title: str, body: str, *, draft: bool
) -> Blocked | None:
    landing = handle.landing
    try:
        pull = await pulls.create(access.repo, landing.branch, target, title, body, draft=draft)
    except Rejected as refusal:
        if "already exists" in refusal.message:
            raise
        text = f"GitHub would not open a pull request from {landing.branch} ({quoted(refusal.message, 300)})"
        return Blocked(Why("pull_refused", text))
    follow(handle, pull)
    return None


async def rewrite_text(access: ProjectAccess, handle: LandingHandle, work: Work, pull: Pull) -> None:
    """Put in the agent's new title and description. Each stays as it is if a person has edited it."""
    ref, now = handle.ref, await pull_editing.text(access.repo, pull.number)
    changes = {}
    if not now.title_by_person and (title := wording.title(ref, work.title)) != now.title:
        changes["title"] = title
    is_agents = not (now.body_by_person or handle.landing.plan)  # a plan's lists its children
    if work.text.strip() and is_agents and (body := wording.description(ref, work)) != now.body:
        changes["body"] = body
    if changes:
        await pull_editing.edit(access.repo, pull.number, **changes)


async def ask_for_reviews(access: ProjectAccess, handle: LandingHandle) -> None:
    landing = handle.landing
    for reviewer in {each.casefold(): each for each in landing.to_ask}.values():
        assert landing.pull
        try:
            await pull_editing.request_review(access.repo, landing.pull, reviewer)
        except (Rejected, Forbidden, NotFound) as refusal:
            # They have lost access, or opened the pull request themselves, or the App cannot see the team.
            details = {"issue": str(landing.ref), "reviewer": reviewer, "error": refusal.message}
            log.warning("a reviewer could not be asked", **details)
    handle.update(to_ask=())
