"""Reads a whole plan afresh, with the children that nobody has approved yet."""

from typing import NamedTuple

from frontier.cache import IssueCache
from frontier.github.budget import Urgency
from frontier.github.issues import Mention
from frontier.projects import Projects
from frontier.reader import Reader, by_project
from frontier.rules.issue import Details, Issue
from frontier.rules.issue_status import EndedBy, Why
from frontier.rules.labels import HUMANS, Label
from frontier.rules.plans import DEEPEST_PLAN
from frontier.rules.refs import Ref
from frontier.writers import Writers

UNWATCHED = Why("unwatched", "in a repository that Hostler does not watch", EndedBy.OPERATOR)
NOT_A_WRITER = Why("not_a_writer", "in a repository where you have no write access", EndedBy.WRITER)
STRANGERS_TEXT = Why("strangers_text", "written or edited by someone with no write access", EndedBy.WRITER)
DECISION = Why("decision", "a decision for a person", EndedBy.WRITER)
FOR_A_PERSON = Why("for_a_person", "waiting for a person", EndedBy.WRITER)


class Descendant(NamedTuple):
    ref: Ref
    named_parent: Ref | None
    """The plan that its text names, which counts only once the text is approved."""
    objection: Why | None
    """Why approving the plan as a whole must not approve this Issue."""


def objection(details: Details, by_writer: bool) -> Why | None:
    """`by_writer` says whether the Issue's author has write access."""
    ledger = details.ledger
    if ledger.approval:
        return None
    if not ledger.vouched and (ledger.tampered_at or not by_writer):
        return STRANGERS_TEXT
    if Label.DECISION in details.labels:
        return DECISION
    return FOR_A_PERSON if ledger.claim or details.labels & HUMANS else None


def likely_objection(issue: Issue) -> Why | None:
    """As far as the cache can tell. A survey reads the Issue afresh."""
    return objection(issue.details, issue.details.by_writer is not False) if issue.details else None


class PlanSurvey:
    def __init__(self, projects: Projects, cache: IssueCache, reader: Reader, writers: Writers) -> None:
        self._projects = projects
        self._cache = cache
        self._reader = reader
        self._writers = writers

    async def run(self, plan: Ref, by: str) -> list[Descendant]:
        """List a plan's open descendants. `by` is the login of who asks, or empty for the operator."""
        found: dict[Ref, Descendant] = {}
        level: dict[Ref, Ref | None] = {plan: None}
        for _ in range(DEEPEST_PLAN):
            below: dict[Ref, Ref | None] = {}
            for project, refs in by_project(dict.fromkeys(level, True)).items():
                objections, children = await self._read(plan, project, list(refs), by)
                found |= {ref: Descendant(ref, level[ref], why) for ref, why in objections.items()}
                below |= children
            if not (level := {ref: parent for ref, parent in below.items() if ref not in found}):
                break
        return [each for each in found.values() if each.ref != plan]

    async def _read(
        self, plan: Ref, project: str, refs: list[Ref], by: str
    ) -> tuple[dict[Ref, Why | None], dict[Ref, Ref | None]]:
        """Returns the objection to each open Issue, and their children with the parents that texts name."""
        if not self._projects.watched(project):
            return dict.fromkeys(refs, UNWATCHED), {}
        _, batch = await self._reader.refresh(
            project, dict.fromkeys(refs, True), Urgency.PICK, run=plan, every_mention=True
        )
        seen = [each for each in batch.snapshots if each.issue.open]
        asked = dict.fromkeys(filter(None, [by, *(each.history.author for each in seen)]), 0.0)
        # Hostler opens an Issue only with text that a writer has confirmed.
        writers = {*await self._writers.among(project, asked, Urgency.PICK), await self._projects.hostler()}
        objections: dict[Ref, Why | None] = {}
        children: dict[Ref, Ref | None] = {}
        for each in seen:
            if not (details := self._cache.details(ref := each.issue.ref)):
                continue
            self._cache.linger(ref)
            why = objection(details, each.history.author in writers)
            objections[ref] = (
                NOT_A_WRITER if by and by not in writers and not details.ledger.approval else why
            )
            # A stranger could otherwise hang other people's Issues under the plan, by naming it as a parent.
            if ref == plan or why != STRANGERS_TEXT:
                children |= await self._naming_it(ref, batch.related.mentions.get(ref, {}))
                children |= {child.ref: None for child in each.children if child.open}
        return objections, children

    async def _naming_it(self, plan: Ref, mentions: dict[Ref, Mention]) -> dict[Ref, Ref | None]:
        found: dict[Ref, Ref | None] = dict.fromkeys(
            self._cache.graph.known.named_children.get(plan, ()), plan
        )
        for ref, (author, body) in mentions.items():
            if self._projects.watched(ref.project):
                links = await self._reader.links.unless_by_stranger(body, ref, author, Urgency.PICK)
                if links and links.parent == plan:
                    found[ref] = plan
        return found
