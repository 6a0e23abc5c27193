"""Reads the Issues around a Task's own: its plan, its siblings, and those that it links to."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from dispatch.conversation.model import Context, Conversation, RelatedIssue
from dispatch.conversation.references import linked_issues
from dispatch.conversation.repositories import Repositories
from dispatch.conversation.vetting import body_of, comments_in, is_vouched_for
from dispatch.settings import Settings
from frontier.github import discussion
from frontier.github.discussion import IssueText
from frontier.reports import Delivered
from frontier.rules.markdown import legible, visible
from frontier.rules.refs import Ref
from frontier.service import Frontier

MOST_LINKED = 10
MOST_SIBLINGS = 100
SUMMARY_LENGTH = 2000


class ContextReader:
    def __init__(
        self, frontier: Frontier, repositories: Repositories, settings: Callable[[], Settings]
    ) -> None:
        self._frontier = frontier
        self._repositories = repositories
        self._settings = settings

    def plan_of(self, ref: Ref) -> Ref | None:
        """None also for one in another private repository, whose words must not reach this one."""
        status = self._frontier.issue_status(ref)
        plan = status.parent if status else None
        project = self._frontier.projects().get(plan.project) if plan else None
        is_readable = project and (project.name == ref.project or not (project.private or project.fault))
        return plan if is_readable else None

    async def plan(self, ref: Ref, plan: Ref | None) -> Context:
        if plan is None:
            return Context()
        repo = self._repositories.of(plan.project)
        if not (found := await discussion.plan(repo, plan.number)):
            return Context()
        issue, children = found
        status, native = self._frontier.issue_status(plan), {each.ref for each in children}
        others = [each for each in (status.children if status else ()) if each not in (*native, ref)]
        if named := [each.number for each in others if each.project == plan.project][:MOST_SIBLINGS]:
            children += await discussion.issues(repo, named, bodies=False)
        siblings = [each for each in children if each.ref != ref and self._may_show(each, ref)]
        vetted = await self._vetted([issue, *siblings])
        together = status.together if status else None
        inside = {each.ref for each in self._frontier.plans.inside(together)} if together else set()
        return Context(vetted[0], tuple(replace(each, is_in=each.ref in inside) for each in vetted[1:]))

    async def linked(
        self, ref: Ref, conversation: Conversation, besides: Collection[Ref | None]
    ) -> tuple[RelatedIssue, ...]:
        texts = [text.words for text in (conversation.body, *conversation.comments)]
        host = urlsplit(self._repositories.site(ref.project)).netloc
        refs = await self._repositories.parsing(texts, partial(linked_issues, texts, ref, host))
        if not (numbers := [each.number for each in refs if each not in besides][:MOST_LINKED]):
            return ()
        found = await discussion.issues(self._repositories.of(ref.project), numbers, bodies=True)
        vetted = await self._vetted([each for each in found if each.ref.project == ref.project])
        return tuple(each for each in vetted if each.body)

    async def delivered(self, blockers: Sequence[Delivered]) -> tuple[Delivered, ...]:
        def shown(each: Delivered) -> Delivered:
            return Delivered(each.ref, legible(each.title), visible(each.summary)[:SUMMARY_LENGTH])

        summaries = (each.summary for each in blockers)
        return await self._repositories.parsing(summaries, lambda: tuple(map(shown, blockers)))

    def _may_show(self, issue: IssueText, reader: Ref) -> bool:
        project = issue.ref.project
        return project == reader.project or (not issue.private and project in self._frontier.projects())

    async def _vetted(self, issues: Sequence[IssueText]) -> list[RelatedIssue]:
        projects = list({each.ref.project for each in issues})
        found = await asyncio.gather(*(self._writers(project, issues) for project in projects))
        writers, hostler = dict(zip(projects, found, strict=True)), await self._repositories.hostler()
        ready, scrub = self._settings().labels.ready, self._repositories.scrub
        # What Hostler opened, a person confirmed in a session or the operator wrote in a job.
        vouched = {
            each.ref
            for each in issues
            if is_vouched_for(each, writers[each.ref.project] | {hostler}, ready, self._approved_at(each.ref))
        }

        def related(issue: IssueText) -> RelatedIssue:
            comments = tuple(
                text.scrubbed(scrub) for text in comments_in(issue.comments, writers[issue.ref.project])
            )
            if issue.ref not in vouched:
                return RelatedIssue(issue.ref, issue.open, comments=comments)
            return RelatedIssue(
                issue.ref, issue.open, legible(issue.title), body_of(issue).scrubbed(scrub), comments
            )

        sources = (text for each in issues for text in (each.body, *(post.body for post in each.comments)))
        return await self._repositories.parsing(sources, lambda: list(map(related, issues)))

    async def _writers(self, project: str, issues: Sequence[IssueText]) -> set[str]:
        ready, people = self._settings().labels.ready.casefold(), set()
        for issue in (each for each in issues if each.ref.project == project):
            people |= {issue.author, *(each.by for each in (*issue.edits, *issue.renames))}
            people |= {each.by for each in issue.labellings if each.label.casefold() == ready}
            people |= {who for post in issue.comments for who in (post.author, post.editor)}
        return await self._repositories.writers(project, ((login, 0) for login in people))

    def _approved_at(self, ref: Ref) -> float:
        status = self._frontier.issue_status(ref)
        return status.approval.at if status and status.approval else 0
