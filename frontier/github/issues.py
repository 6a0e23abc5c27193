"""Reading one repository's Issues through GraphQL, in one round trip where GitHub allows.

An Issue is read either in full, with its body, history and links, or as a summary: its title and state.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from frontier.clock import Clock
from frontier.github import issues_query as query
from frontier.github import issues_shapes as shapes
from frontier.github.budget import MINUTE, Urgency
from frontier.github.errors import Gone, Moved, NotFound, Unavailable
from frontier.github.issues_shapes import IssueComment, Json, Revisions, Snapshot
from frontier.github.lag import caught_up
from frontier.github.repository import Repository
from frontier.reports import SETTINGS_FILE, RunBranches
from frontier.rules.issue import Fate, Issue
from frontier.rules.labels import Vocabulary
from frontier.rules.refs import Ref


class RunInputs(NamedTuple):
    """What a Run needs besides the Issue's own text."""

    comments: list[IssueComment]
    branches: RunBranches
    default_branch: str | None
    base_sha: str | None
    target_sha: str | None
    branch_sha: str | None
    settings_blob: str | None
    has_open_pull: bool
    taken_by: str | None


class Mention(NamedTuple):
    """An open Issue that refers to another."""

    author: str
    body: str


@dataclass(slots=True)
class RelatedIssues:
    """What the query for a Run found out about blockers and about mentions."""

    deliveries: dict[Ref, str | None] = field(default_factory=dict)
    """The description of the pull request that finished each Issue. None if it is private."""
    mentions: dict[Ref, dict[Ref, Mention]] = field(default_factory=dict)
    """For each Issue that was read in full, the open Issues that refer to it."""

    def add(self, more: "RelatedIssues") -> None:
        self.deliveries |= more.deliveries
        self.mentions |= more.mentions


@dataclass(slots=True)
class IssueBatch:
    """The result of one query."""

    project: str
    """The repository's name today."""
    snapshots: list[Snapshot] = field(default_factory=list)
    summaries: list[Issue] = field(default_factory=list)
    related: RelatedIssues = field(default_factory=RelatedIssues)
    run_inputs: RunInputs | None = None
    late: list[Ref] = field(default_factory=list)
    """Issues that REST has and GraphQL does not show yet."""


def patience_at(urgency: Urgency) -> float:
    """Seconds to wait for a rate limit. Background work waits out the per-minute one."""
    return MINUTE if urgency >= Urgency.SWEEP else 0


class IssueQueries:
    def __init__(self, repo: Repository, branches_for: Callable[[Ref], RunBranches]) -> None:
        self._branches_for = branches_for
        self._client = repo.client
        self._project = repo.project
        self._urgency = repo.urgency

    async def read(
        self,
        in_full: Mapping[int, float],
        in_summary: Sequence[int],
        vocabulary: Vocabulary,
        hostler: str,
        run: Ref | None = None,
        *,
        every_mention: bool = False,
    ) -> IssueBatch:
        """Read Issues by number.

        `in_full` maps each number to the time back to which its history is needed. `run` is the Issue about
        to start; if it is in `in_full`, it must come first.
        """
        aliases = {f"full{n}": number for n, number in enumerate(in_full)}
        aliases |= {f"summary{n}": number for n, number in enumerate(in_summary)}
        own_run = run if run and run.project == self._project and run.number in in_full else None
        branches = self._branches_for(own_run) if own_run else None
        folders = branches.own.count("/") if branches else 0
        text = query.issues(
            len(in_full), len(in_summary), related=bool(run), for_a_run=bool(own_run), folders=folders
        )
        found = (await self._query(text, aliases | _run_variables(branches)))["repository"]
        batch = IssueBatch(found["nameWithOwner"].lower())
        missing = {*in_full, *in_summary}
        for alias, number in aliases.items():
            if not (node := found[alias]):
                continue
            missing.discard(number)
            if (ref := shapes.ref_of(node)) != (self._project, number):
                batch.summaries.append(Issue(Ref(self._project, number), Fate.MOVED, successor=ref))
            elif "timelineItems" in node:
                await self._page_back(query.EARLIER_EVENTS, number, node["timelineItems"], in_full[number])
                batch.snapshots.append(shapes.snapshot(node, vocabulary, hostler))
                if run:
                    mentions = await self._mentions(number, node["mentions"], every_mention)
                    batch.related.mentions[ref] = mentions
            else:
                batch.summaries.append(shapes.summary(node))
                if run and alias.startswith("summary"):
                    batch.related.deliveries[ref] = shapes.delivery(node, run.project)
        for number, found_by_rest in zip(
            missing, await asyncio.gather(*map(self._find_missing, missing)), strict=True
        ):
            if found_by_rest:
                batch.summaries.append(found_by_rest)
            else:
                batch.late.append(Ref(self._project, number))
        if own_run and branches and found["talk"]:
            batch.run_inputs = await self._run_inputs(own_run.number, branches, found)
        return batch

    async def revisions(self, comment_ids: Sequence[str], clock: Clock) -> list[Revisions | None]:
        """Read comments' first texts and editors, which REST lacks. None for a deleted comment."""
        ask = partial(self._query, query.REVISIONS, {"ids": comment_ids})
        found = await caught_up(ask, lambda found: None in found["nodes"], clock)
        return [shapes.revisions(node) if node else None for node in found["nodes"]]

    async def await_new(self, number: int, clock: Clock) -> None:
        """Wait until an Issue that was just opened can be read."""
        ask = partial(self._query, query.issues(0, 1, related=False, for_a_run=False), {"summary0": number})
        await caught_up(ask, lambda found: not found["repository"]["summary0"], clock)

    async def _query(self, text: str, variables: Mapping[str, Any]) -> Json:
        owner, name = self._project.split("/")
        reply = await self._client.graphql(
            text,
            {"owner": owner, "name": name, **variables},
            urgency=self._urgency,
            partial=True,
            patience=patience_at(self._urgency),
        )
        for error in reply.errors:
            if not _only_hides_an_issue(error):
                raise Unavailable(200, f"GitHub answered only in part: {error.get('message')}")
        if not reply.data["repository"]:
            raise NotFound(404, f"{self._project} does not exist, or the App may not see it")
        data: Json = reply.data
        return data

    async def _page_back(self, text: str, number: int, connection: Json, until: float) -> None:
        """Extend `connection` with earlier pages, back to the time `until`."""
        page = connection
        while page["pageInfo"]["hasPreviousPage"] and all(
            shapes.seconds(node["createdAt"]) >= until for node in shapes.nodes(page)[:1]
        ):
            found = await self._query(text, {"number": number, "before": page["pageInfo"]["startCursor"]})
            if not found["repository"]["issue"]:
                raise Unavailable(200, f"{self._project}#{number} vanished while it was being read")
            page = found["repository"]["issue"]["page"]
            connection["nodes"][:0] = page["nodes"]

    async def _mentions(self, number: int, latest: Json, every: bool) -> dict[Ref, Mention]:
        if every:
            await self._page_back(query.EARLIER_MENTIONS, number, latest, 0)
        sources = [node["source"] for node in shapes.nodes(latest)]
        return {
            shapes.ref_of(each): Mention(shapes.login(each["author"]), each["body"])
            for each in sources
            if each and not each["closed"]
        }

    async def _run_inputs(self, number: int, branches: RunBranches, found: Json) -> RunInputs:
        comments, default = found["talk"]["comments"], found["defaultBranchRef"]
        base = found.get("base", default)
        await self._page_back(query.EARLIER_COMMENTS, number, comments, 0)
        return RunInputs(
            comments=[shapes.comment(node) for node in shapes.nodes(comments)],
            branches=branches,
            default_branch=default["name"] if default else None,
            base_sha=_head(base),
            target_sha=_head(found.get("target", base)),
            branch_sha=_head(found["branch"]),
            settings_blob=found["settings"]["oid"] if found["settings"] else None,
            has_open_pull=any(not pull["isCrossRepository"] for pull in shapes.nodes(found["own"])),
            taken_by=_taken_by(branches.own, found),
        )

    async def _find_missing(self, number: int) -> Issue | None:
        """Ask REST what became of an Issue that GraphQL did not find. None if it exists."""
        ref = Ref(self._project, number)
        try:
            try:
                await self._client.request(
                    "GET", f"/repos/{ref.project}/issues/{number}", urgency=self._urgency
                )
            except Moved as moved:
                there = (await self._client.request("GET", moved.location, urgency=self._urgency)).data
                project = "/".join(there["repository_url"].lower().split("/")[-2:])
                return Issue(ref, Fate.MOVED, successor=Ref(project, there["number"]))
        except Gone:
            return Issue(ref, Fate.DELETED)
        except NotFound:
            return Issue(ref, Fate.UNREADABLE)
        return None


def _run_variables(branches: RunBranches | None) -> dict[str, object]:
    if branches is None:
        return {}
    return {
        **{f"folder{n}": f"refs/heads/{folder}" for n, folder in enumerate(_folders(branches.own))},
        "branch": f"refs/heads/{branches.own}",
        "branchName": branches.own,
        "inBranch": f"refs/heads/{branches.own}/",
        "base": f"refs/heads/{branches.base}",
        "hasBase": branches.base is not None,
        "target": f"refs/heads/{branches.target}",
        "hasTarget": branches.target is not None,
        "settings": f"HEAD:{SETTINGS_FILE}",
    }


def _folders(branch: str) -> list[str]:
    return [branch[:at] for at, letter in enumerate(branch) if letter == "/"]


def _taken_by(branch: str, found: Json) -> str | None:
    above = [folder for n, folder in enumerate(_folders(branch)) if found[f"folder{n}"]]
    below = [f"{branch}/{ref['name']}" for ref in shapes.nodes(found["inBranch"] or {"nodes": []})]
    return next(iter(above + below), None)


def _head(ref: Json | None) -> str | None:
    return ref["target"]["oid"] if ref else None


def _only_hides_an_issue(error: Json) -> bool:
    """Check whether an error only nulls one Issue. Other gaps could pass for an empty list."""
    path = error.get("path") or ()
    if error.get("type") not in ("NOT_FOUND", "FORBIDDEN") or not path:
        return False
    return len(path) <= 2 or isinstance(path[-1], int) or path[-1] in ("duplicateOf", "parent", "source")
