"""The scratch repository: what a trial has made there, and how that is removed."""

import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import TypeVar

from dispatch.runner import git
from dispatch.runner.git.mirror import GitMirror, Remote
from frontier.clock import Clock
from frontier.github import branches, lag
from frontier.github.client import AppInfo, GitHub
from frontier.github.errors import GitHubError, NotFound
from frontier.github.issues import IssueQueries
from frontier.github.issues_repositories import InstalledRepository
from frontier.github.issues_rest import IssueEndpoints
from frontier.github.issues_shapes import Snapshot
from frontier.github.repository import ETagCache, Repository
from frontier.reports import RunBranches
from frontier.rules.labels import Vocabulary
from frontier.rules.refs import Ref

T = TypeVar("T")
PAUSES = (*lag.PAUSES, 15, 15)
"""Longer than Hostler waits, so that what is slow can be told from what never comes."""
NOTICE = "Made by `hostler doctor --trial`, which closes it again."


class Unmet(Exception):
    """GitHub accepted the calls, but did not do what Hostler expects."""


class ScratchRepository:
    """Every name that a trial makes has its random `name` in it, so it touches nothing that was there."""

    def __init__(
        self, github: GitHub, app: AppInfo, found: InstalledRepository, mirror: GitMirror, clock: Clock
    ) -> None:
        self.name = f"hostler-trial-{secrets.token_hex(3)}"
        self.app, self.found, self.mirror, self.clock = app, found, mirror, clock
        self.repo = Repository(github, ETagCache(), found.name)
        self.endpoints = IssueEndpoints(self.repo)
        self.queries = IssueQueries(self.repo, lambda _: RunBranches(self.branch("work")))
        self.numbers: dict[str, int] = {}
        """Of the Issues and the pull request, by their part in the trial."""
        self.commits: dict[str, str] = {}
        """By the branch that they were made for."""
        self.longest_lag = 0.0
        self._refs: set[str] = set()

    def branch(self, part: str) -> str:
        return f"{self.name}/{part}"

    def own(self, ref: str) -> str:
        """Notes a ref for removal. That comes first, since a write that fails may still take effect."""
        self._refs.add(ref)
        return ref

    async def shown(self, what: str, ask: Callable[[], Awaitable[T | None]], *, is_lag: bool = True) -> T:
        """Asks until the answer is true, and notes the wait if Hostler counts on it being short."""
        waits = accumulate(PAUSES, initial=0.0)

        async def attempt() -> tuple[T | None, float]:
            waited = next(waits)
            with suppress(NotFound):
                return await ask(), waited
            return None, waited

        answer, waited = await lag.caught_up(attempt, lambda each: not each[0], self.clock, PAUSES)
        if not answer:
            raise Unmet(f"after {sum(PAUSES):.0f} s GitHub does not show {what}")
        if is_lag:
            self.longest_lag = max(self.longest_lag, waited)
        return answer

    async def issue_shows(self, part: str, what: str, holds: Callable[[Snapshot], object]) -> Snapshot:
        """Reads an Issue with the query that comes before each Run. The trial's label stands for `ready`."""
        ref, vocabulary = Ref(self.found.name, self.numbers[part]), Vocabulary([("ready", self.name)])

        async def ask() -> Snapshot | None:
            batch = await self.queries.read({ref.number: 0}, [], vocabulary, self.app.login, ref)
            return next(filter(holds, batch.snapshots), None)

        return await self.shown(what, ask)

    async def commit(self, files: dict[str, str], parent: str | None = None) -> str:
        """Its history is the trial's own, with none of the repository's workflows, so it starts no CI."""
        index = {"GIT_INDEX_FILE": str(self.mirror.path / "index")}
        run = partial(git.run, self.mirror.path, env=index)
        await run("read-tree", parent or "--empty")
        for path, text in files.items():
            blob = (await run("hash-object", "-w", "--stdin", stdin=text.encode())).decode().strip()
            await run("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
        tree = (await run("write-tree")).decode().strip()
        name, email = self.app.author
        identity = ("-c", f"user.name={name}", "-c", f"user.email={email}")
        parents = ("-p", parent) if parent else ()
        return await self.mirror.git(*identity, "commit-tree", tree, *parents, "-m", self.name)

    async def push(self, sha: str, ref: str) -> None:
        await self.mirror.push(
            Remote(self.found.clone_url, await self.repo.client.token()), sha, self.own(ref)
        )

    async def has_ref(self, ref: str) -> bool:
        with suppress(NotFound):
            return await self.repo.get(f"/git/ref/{ref.removeprefix('refs/')}", bool)
        return False

    async def clean_up(self) -> list[str]:
        """Returns what could not be removed. Deleting its branches closes a pull request."""
        numbers = {number for part, number in self.numbers.items() if part != "pull"}
        with suppress(GitHubError):  # an Issue whose creation seemed to fail
            opened = await self.endpoints.opened_by(self.app.login)
            numbers |= {each.number for each in opened if self.name in each.body and not each.is_pull}
        removals: dict[str, Callable[[], Awaitable[object]]] = {
            **{
                f"#{each}": partial(self.endpoints.close_issue, each, "completed") for each in sorted(numbers)
            },
            **{ref: partial(self._delete_ref, ref) for ref in sorted(self._refs)},
            f"the label {self.name}": self._delete_label,
        }
        left = []
        for what, remove in removals.items():
            try:
                await remove()
            except GitHubError:
                left.append(what)
        return left

    async def _delete_ref(self, ref: str) -> None:
        try:
            await branches.delete(self.repo, ref)
        except GitHubError:
            if await self.has_ref(ref):
                raise

    async def _delete_label(self) -> None:
        if self.name in await self.endpoints.label_names():
            await self.repo.api.rest.issues.async_delete_label(self.repo.owner, self.repo.name, self.name)
