"""Keeps Hostler's own Check on a pull request current."""

from dataclasses import dataclass, replace
from typing import Any

import structlog

from dispatch.landing import wording
from dispatch.landing.access import ProjectAccess, is_on_hold
from dispatch.landing.cache import LandingHandle
from dispatch.landing.facts import digest
from dispatch.landing.judge import Facts
from dispatch.landing.model import Landing, PostedCheck
from dispatch.settings import ProjectSettings
from frontier.github import checks
from frontier.github.errors import Forbidden, NotFound, Rejected

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class CheckRunWriter:
    access: ProjectAccess
    handle: LandingHandle
    settings: ProjectSettings

    async def post(self, facts: Facts | None, **as_if: Any) -> None:
        """Writes only what is news. `facts` are this look's, and save asking whether the head has a Check."""
        access, landing = self.access, replace(self.handle.landing, **as_if)
        if not (landing.pull and landing.head):
            return
        fields = self._fields(landing)
        existing: int | None
        if landing.posted and landing.posted.head == landing.head:
            if landing.posted.digest == digest(fields):
                return
            existing = landing.posted.id
        elif facts and facts.pull.open and facts.pull.head == landing.head:
            existing = facts.own_check
        else:
            _, existing = await access.checks(landing.head, as_listed=True)
        try:
            run = await checks.post(access.repo, landing.head, existing, fields)
        except (Forbidden, NotFound, Rejected) as refusal:
            log.warning("the Check was refused", issue=str(landing.ref), error=refusal.message)
        else:
            self.handle.update(posted=PostedCheck(landing.head, run, digest(fields)))

    def _fields(self, landing: Landing) -> dict[str, Any]:
        frontier, scrub = self.access.frontier, self.access.secrets.scrub
        projects = frontier.projects()
        unblocks = [
            ref
            for ref in frontier.dependents(landing.ref)
            if ref.project == landing.ref.project
            or (ref.project in projects and not projects[ref.project].private)
        ]
        on_hold = is_on_hold(frontier.issue_status(landing.ref))
        fields = wording.check_run(landing, on_hold, unblocks, self.settings.hosts)
        return fields | {"output": {key: scrub(text) for key, text in fields["output"].items()}}
