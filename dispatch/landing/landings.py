"""Every pull request's way from opened to merged or blocked: what the rest of Dispatch calls."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import structlog
from frontier.service import Frontier

from dispatch.landing.aftermath import Aftermath
from dispatch.landing.book import Book, Page, Superseded, view_of
from dispatch.landing.judge import quoted
from dispatch.landing.look import Look
from dispatch.landing.model import Landing, LandingView, Owner, Phase, Request, Work, is_person
from dispatch.landing.polling import due
from dispatch.landing.site import Site
from dispatch.refusal import Refusal
from dispatch.runner.mirror import GitError, Mirrors
from dispatch.runner.secrets import Secrets
from dispatch.settings import Settings
from dispatch.store.database import Database
from frontier.background import Background, Coalescer
from frontier.github import branches, pulls
from frontier.github.client import Urgency
from frontier.github.errors import GitHubError, NotFound
from frontier.github.repository import Answers, Repository
from frontier.hints import Hint
from frontier.reports import branch_for
from frontier.rules.refs import Ref
from frontier.rules.standing import Why

__all__ = ["LandingView", "Landings", "Owner", "Phase", "Work"]

log = structlog.get_logger()
PUSHING = Why("delivering", "pushing the work to GitHub")


def _fresh(ref: Ref, work: Work, earlier: Landing | None) -> Landing:
    # A fresh start builds on the old branch, which may still hold what a force-push dropped from the base.
    tainted = earlier.fork if earlier and earlier.why and earlier.why.code == "base_rewritten" else None
    return Landing(
        ref,
        work.approver,
        turn=earlier.turn if earlier else 0,
        to_ask=(work.approver,) if is_person(work.approver) else (),
        base=work.base_branch,
        fork=tainted or work.base_sha,
    )


class Landings:
    def __init__(
        self,
        frontier: Frontier,
        db: Database,
        mirrors: Mirrors,
        background: Background,
        settings: Callable[[], Settings],
        secrets: Secrets,
        owner: Owner,
    ) -> None:
        self._frontier = frontier
        self._mirrors = mirrors
        self._background = background
        self._settings = settings
        self._secrets = secrets
        self._owner = owner
        self._book = Book(db, owner)
        self._aftermath = Aftermath(self._book, owner)
        self._answers = Answers()
        self._looked: dict[Ref, float] = {}
        self._looks = Coalescer(background, "landing", self._look)
        self._bases = Coalescer(background, "landing bases", self._look_at_bases)

    def start(self) -> None:
        self._book.load()
        self._background.every("landings", lambda: self._settings().fleet.sweep, self._poll)
        self._poll()

    def deliver(self, ref: Ref, work: Work) -> None:
        scrub = self._secrets.scrub
        work = replace(work, title=scrub(work.title), text=scrub(work.text))
        landing = self._book.get(ref)
        if not landing or landing.phase.concluded:
            landing = _fresh(ref, work, landing)
        self._redirect(
            landing,
            phase=Phase.DELIVERING,
            why=PUSHING,
            work=work,
            pushed=False,
            replaced=None,
            base_tip=None,
            to_report=landing.pull is not None,
        )

    def adopt(self, ref: Ref, approver: str) -> None:
        """Follow a pull request that this store has never seen."""
        known = self._book.get(ref)
        if not known or known.phase.concluded:
            landing = Landing(ref, approver, turn=known.turn if known else 0)
            self._redirect(landing, why=Why("delivering", "looking for its pull request"))

    def request_fix(self, ref: Ref, by: str, text: str) -> None:
        landing = self._book.get(ref)
        if not landing or not landing.pull_open or landing.phase is Phase.ENDED:
            message = f"{ref} has no open pull request that Hostler follows; use /retry to start it afresh"
            raise Refusal("no_pull_request", message)
        landing = replace(landing, requests=(*landing.requests, Request(by, text)))
        if landing.phase is not Phase.BLOCKED:
            self._book.put(landing)
            self._looks.poke(ref)
            return
        with self._book.transaction():
            self._redirect(landing, phase=Phase.OPEN, why=None)
            self._owner.in_review(ref)

    def end(self, ref: Ref) -> None:
        """Stop following. The pull request is left open."""
        if (landing := self._book.live(ref)) and not landing.phase.concluded:
            self._redirect(landing, phase=Phase.ENDED, why=None)

    def issue_changed(self, ref: Ref) -> None:
        if self._book.live(ref):
            self._looks.poke(ref)

    def pull_changed(self, pull: Ref) -> None:
        if (landing := self._book.store.of_pull(pull)) and landing.phase is not Phase.MERGED:
            self._looks.poke(landing.ref)

    def project_renamed(self, old: str, new: str) -> None:
        """Call it after the store's rows have been renamed."""
        self._book.load()
        for landing in self._book.of(new):
            self._looked.pop(Ref(old, landing.ref.number), None)
            self._looks.poke(landing.ref)

    async def look(self, hint: Hint) -> None:
        if hint.kind == "pull":
            self.pull_changed(Ref(hint.project, hint.number))
            return
        for landing in self._book.of(hint.project):
            if hint.detail in (landing.head, landing.base_tip, landing.base, branch_for(landing.ref)):
                self._looks.poke(landing.ref)
        merges = self._book.store.merges(project=hint.project)
        if any(merge.broke or merge.sha == hint.detail for merge in merges):
            self._bases.poke(hint.project)

    async def issue_of(self, pull: Ref) -> Ref | None:
        if landing := self._book.store.of_pull(pull):
            return landing.ref
        with suppress(NotFound):
            if site := self._site(pull.project):
                branch = (await pulls.read(site.repo, pull.number)).branch or ""
                if (digits := re.search(r"\d+$", branch)) and branch == branch_for(
                    ref := Ref(pull.project, int(digits[0]))
                ):
                    return ref
        return None

    def outstanding(self, project: str) -> Mapping[str, int | None]:
        return {str(each.ref): each.pull for each in self._book.of(project) if not each.phase.concluded}

    def view(self, ref: Ref) -> LandingView | None:
        landing = self._book.get(ref)
        return view_of(landing) if landing else None

    def views(self) -> dict[Ref, LandingView]:
        return {landing.ref: view_of(landing) for landing in self._book if not landing.phase.concluded}

    def _redirect(self, landing: Landing, **changes: Any) -> None:
        since = self._background.clock.now()
        self._book.put(replace(landing, turn=landing.turn + 1, since=since, retired=False, **changes))
        self._looks.poke(landing.ref)

    def _site(self, name: str) -> Site | None:
        if not (project := self._frontier.projects().get(name)):
            return None
        repo = Repository(self._frontier.github, self._answers, name)
        mirror = self._mirrors.of(project.id)
        return Site(project, repo, mirror, self._frontier, self._secrets, self._background.clock)

    def _poll(self) -> None:
        github, now = self._frontier.github, self._background.clock.now()
        watched = self._frontier.projects()
        for each in self._book:
            if self._frontier.discovered and each.ref.project not in watched:
                phase = each.phase if each.phase.concluded else Phase.ENDED
                self._book.put(replace(each, phase=phase, turn=each.turn + 1, retired=True))
        landings = list(self._book)
        projects = {each.ref.project for each in landings} | {
            each.pull.project for each in self._book.store.merges()
        }
        affordable = {project for project in projects if github.of(project).spare(Urgency.SWEEP)}
        for project in affordable:
            self._bases.poke(project)
        for ref in due([each for each in landings if each.ref.project in affordable], self._looked, now):
            self._looks.poke(ref)

    async def _look_at_bases(self, project: str) -> None:
        """A base that moves, breaks or mends changes nothing on the pull requests themselves."""
        if not (site := self._site(project)):
            return
        following = [each for each in self._book.of(project) if each.phase is Phase.OPEN and each.base_tip]
        with suppress(GitHubError):  # the Project shows the fault, and the next sweep tries again
            broken = await self._aftermath.review(site)
            bases = {each.base for each in following if each.base}
            tips = {base: await site.read(branches.tip(site.repo, base)) for base in bases}
            for each in following:
                was_broken = each.why is not None and each.why.code == "base_broken"
                stale = (was_broken and each.base not in broken) or (each.queued and each.base in broken)
                if stale or tips.get(each.base or "") != each.base_tip:
                    self._looks.poke(each.ref)

    async def _look(self, ref: Ref) -> None:
        landing, site = self._book.get(ref), self._site(ref.project)
        if not landing or not site:
            return
        page = Page(self._book, landing)
        look = Look(site, page, self._book, self._owner, self._aftermath, self._settings())
        with suppress(Superseded):
            try:
                await look.run()
            except (GitHubError, GitError) as error:
                self._note_trouble(page, error.message)
                return
            finally:
                self._looked[ref] = site.clock.now()
                if not self._book.live(ref):
                    del self._looked[ref]
            if look.again_at is not None:
                self._look_in(ref, look.again_at - site.clock.now())

    def _note_trouble(self, page: Page, message: str) -> None:
        log.warning("a Landing could not go on", issue=str(page.ref), error=message)
        if page.landing.trouble:
            return
        cause = quoted(self._secrets.scrub(message), 300)
        text = f"trying again each sweep after {cause}; if it lasts, the operator should run hostler doctor"
        page.update(trouble=Why("github_failing", text), retired=False)
        self._looks.poke(page.ref)

    def _look_in(self, ref: Ref, seconds: float) -> None:
        if seconds > 0:
            self._background.later(("landing", ref), seconds, lambda: self.issue_changed(ref))
        else:
            self._looks.poke(ref)
