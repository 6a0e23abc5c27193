"""Where a Run's work stands among the commits that GitHub has, and how it is written on top of them.

Hostler's commit is written anew at each save until it is pushed. Its parents are always commits that
GitHub has: the tip of the pull request's branch, a commit of the target branch, or both.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dispatch.runner.git import GitError, commits
from dispatch.runner.git.cache import cached_text
from dispatch.runner.git.commits import CommitWriter, contains, differences, merge_base, with_entries
from dispatch.runner.git.messages import commit_message, merge_subject, plan_repair_subject, without_sign_off
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.spec import RunSpec
from frontier.rules.branch_names import is_plan_branch

EMPTY_FILE = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class Brought(NamedTuple):
    """Work that has been brought up to date."""

    head: str
    conflicts: list[str]
    dropped: list[str]
    """Commits that it was built on, and that the target branch has lost."""


class Footing(NamedTuple):
    """What GitHub has of a Task's branches, and how its commits are signed and named."""

    branch: str
    pushed: str | None
    """The branch's tip, if it is built on."""
    base_branch: str
    base: str
    """The target's tip."""
    merge: tuple[str, ...]
    author: tuple[str, str]
    sign_off: bool
    number: int | None
    commit_message: str

    @classmethod
    def of(cls, spec: RunSpec) -> "Footing":
        return cls(*(getattr(spec, name) for name in cls._fields))


class Lineage:
    def __init__(self, footing: Footing, mirror: GitMirror, forks: Iterable[str | None]) -> None:
        """`forks` are commits that the target branch had at some time."""
        self._footing = footing
        self._mirror = mirror
        self._current = list(dict.fromkeys(filter(None, (footing.base, footing.pushed, *footing.merge))))
        self.forks = [sha for sha in dict.fromkeys(forks) if sha and sha != footing.base]
        self.writer = CommitWriter(mirror, footing.author, sign_off=footing.sign_off)

    async def parents_of(self, head: str) -> list[str]:
        """The newest commits in its history that GitHub has or had. The target branch's comes last."""
        known = [*self._current, *self.forks]
        if head in known:
            return [head]
        try:
            listed = await cached_text(self._mirror, "rev-list --boundary", head, "--not", *known)
        except GitError:  # A commit that is missing may yet arrive, so this answer is not cached.
            listed = await self._mirror.git(
                "rev-list", "--ignore-missing", "--boundary", head, "--not", *known
            )
        if not listed:
            return [head]
        edge = [line[1:] for line in listed.split() if line.startswith("-")]
        return await self._newest(edge or [await self._mirror.git("rev-parse", f"{head}^")])

    async def _newest(self, heads: Sequence[str]) -> list[str]:
        if len(heads) == 1:
            return list(heads)
        newest = (await self._mirror.git("merge-base", "--independent", *heads)).split()
        order = {
            sha: (await self._is_of_target(sha), await contains(self._mirror, sha, self._footing.base))
            for sha in newest
        }
        return sorted(newest, key=order.__getitem__)

    async def _is_of_target(self, parent: str) -> bool:
        return not (self._footing.pushed and await contains(self._mirror, parent, self._footing.pushed))

    async def fork_of(self, parents: Sequence[str]) -> str:
        """The newest commit of the target branch that work on these parents holds."""
        if await self._is_of_target(parents[-1]):
            return parents[-1]
        return await merge_base(self._mirror, parents[-1], self._footing.base) or parents[-1]

    async def write(self, parents: Sequence[str], tree: str, name: str) -> str:
        """`name` is the agent's, if it gave one."""
        footing, parents = self._footing, await self._newest(list(dict.fromkeys(parents)))
        merging = merge_subject(footing.base_branch, footing.branch)
        name = commit_message(name, footing.number) or commit_message(
            await self._usual_name(), footing.number
        )
        return await self.writer.on(parents, tree, name or "Save the agent's work", merging)

    async def _usual_name(self) -> str:
        """A repair with no name of its own takes the last one, which the repository's checks have seen.

        On a plan's branch that one tells of a child's work, so only its form is taken.
        """
        footing, earlier = self._footing, ""
        if footing.pushed:
            own = ("--no-merges", "--first-parent", "-F", f"--author={footing.author[0]}")
            earlier = await self._mirror.git(
                "log", "-1", "--format=%B", *own, footing.pushed, f"^{footing.base}"
            )
        if footing.number and is_plan_branch(footing.branch, footing.number):
            return plan_repair_subject(footing.number, earlier)
        return without_sign_off(earlier) or footing.commit_message

    async def only_in(self, dropped: Sequence[str]) -> set[str]:
        """The objects that these commits have, and that neither the target nor the branch has."""
        if not dropped:
            return set()
        options = ("--objects", "--no-object-names", "--ignore-missing")
        listed = await self._mirror.git("rev-list", *options, *dropped, "--not", *self._current)
        if not (objects := set(listed.split()) - {EMPTY_FILE}):
            return objects
        # A rebased target has the same files in other commits.
        present = await self._mirror.git("rev-list", *options, "--no-walk", *self._current)
        return objects.difference(present.split())

    async def holding(self, objects: set[str], tree: str, parent: str) -> list[str]:
        """The paths at which the tree brings in one of these objects."""
        changes = await differences(self._mirror, parent, tree) if objects else ()
        return [each.path for each in changes if each.sha in objects]

    async def move_off_dropped(self, head: str, *, hide_conflicts: bool = False) -> Brought:
        """Make the work's own changes anew on the target, if it is built on commits that the target lacks.

        A copy of their files counts as a conflict. With `hide_conflicts` it stays as in the target.
        """
        footing, mirror = self._footing, self._mirror
        parents, conflicts = await self.parents_of(head), list[str]()
        dropped = [sha for sha in parents if not await contains(mirror, sha, *self._current)]
        for lost in dropped:
            name = await commits.message_of(mirror, head) if head != lost else ""
            tree, unmerged = await self.writer.replay(lost, head, footing.base)
            unmerged += await self.holding(await self.only_in([lost]), tree, footing.base)
            if unmerged and hide_conflicts:
                tree = await with_entries(
                    mirror, tree, await differences(mirror, tree, footing.base, *unmerged)
                )
            parents = [*(sha for sha in parents if sha != lost), footing.base]
            head, conflicts = await self.write(parents, tree, name), conflicts + unmerged
        return Brought(head, conflicts, dropped)

    async def bring_up_to_date(self, head: str) -> Brought:
        """Move the work off commits that the target branch has lost, and make the RunSpec's merges."""
        footing, mirror = self._footing, self._mirror
        head, conflicts, dropped = await self.move_off_dropped(head)
        for theirs in filter(None, (footing.pushed, *footing.merge)):
            if not await contains(mirror, theirs, head):
                tree, unmerged = await commits.merge(mirror, head, theirs)
                head = await self.write([*await self.parents_of(head), theirs], tree, "")
                conflicts += unmerged
        return Brought(head, list(dict.fromkeys(conflicts)), dropped)

    async def align(self, anchor: str, tree: str, built_on: Sequence[str]) -> tuple[list[str], str]:
        """The parents and the tree for files that the agent's own git may have built on other commits.

        If it brought in a newer commit of the target branch, that becomes a parent. If it went back to an
        older or a lost one, the difference is not its work, and is taken out again.
        """
        mirror, parents = self._mirror, await self.parents_of(anchor)
        fork = await self.fork_of(parents)
        others = [sha for sha in dict.fromkeys(built_on) if sha != fork]
        for other in set(others).difference(await mirror.missing(*others) if others else ()):
            is_older = await contains(mirror, other, fork)
            if not is_older and await contains(mirror, other, anchor):
                continue
            if not is_older and await contains(mirror, other, self._footing.base):
                parents = await self._newest([*parents, other])
            else:
                tree = await self.writer.replay_firmly(other, tree, fork)
        return parents, tree
