"""A Project's bare repository, which only Hostler writes: the source of checkouts and of pushes."""

import asyncio
import os
import re
import time
from base64 import b64encode
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from dispatch.files import replace_quickly
from dispatch.runner import git
from dispatch.runner.git import GitError

RefusalCode = Literal["not_fast_forward", "workflows", "protected", "unsigned", "other"]
REFUSALS: tuple[tuple[RefusalCode, tuple[str, ...]], ...] = (
    ("not_fast_forward", ("non-fast-forward", "(fetch first)", "(already exists)", "(stale info)")),
    ("workflows", ("create or update workflow", "`workflows` permission", "`workflows` scope")),
    ("unsigned", ("verified signature", "must be signed")),
    ("protected", ("protected branch", "gh006", "gh013", "rule violation")),
)
# GitHub's own mishaps, which it words as refusals. One of them even blames the `workflows` permission.
MISHAPS = (
    "[remote failure]",
    "(failure)",
    "due to timeout",
    "internal server error",
    "commit_refs",
    "but expected",
)
CONFIG = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tfsync = committed\n"
# Checkouts borrow the mirror's objects, so none may ever be pruned.
TIDY = {"gc.auto": "6700", "gc.autoDetach": "false", "gc.pruneExpire": "never", "gc.packRefs": "false"}
TIDY_EVERY = 3600
RECENT_COMMITS = 64
# A binary file has dashes for its counts, and a renamed one its old path first.
NUMSTAT = re.compile(r"(?:(\d+)|-)\t(?:(\d+)|-)\t(?:\0[^\0]*\0)?([^\0]*)\0")
FETCHED = re.compile(rb"^([0-9a-f]+)\t[^\t]*\t(branch|tag) '([^ ]+)' of ", re.MULTILINE)
"""A line of FETCH_HEAD, which names every ref that was asked for, changed or not."""
BRANCHES_AND_TAGS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


@dataclass(frozen=True, slots=True)
class Remote:
    url: str
    token: str = field(repr=False)

    def config(self) -> dict[str, str]:
        credentials = b64encode(f"x-access-token:{self.token}".encode()).decode()
        # A redirect would take the header with it.
        return {"http.extraHeader": f"Authorization: Basic {credentials}", "http.followRedirects": "false"}


class PushRefused(GitError):
    def __init__(self, code: RefusalCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def run_ref(run: str) -> str:
    """Keeps a Run's commits in a mirror."""
    return f"refs/hostler/runs/{run}"


def _refusal(error: GitError) -> PushRefused | None:
    """The remote's own no, as against a failure to reach it."""
    rejected = [line.split("\t")[-1] for line in error.output.splitlines() if line.startswith("!")]
    said = (line.partition("remote:")[2].strip() for line in error.message.splitlines())
    message = "\n".join([*filter(None, said), *rejected])
    if not rejected or any(sign in message.lower() for sign in MISHAPS):
        return None
    codes = (code for code, signs in REFUSALS if any(sign in message.lower() for sign in signs))
    return PushRefused(next(codes, "other"), message)


class ChangedFile(NamedTuple):
    path: str
    added: int
    removed: int


class GitMirror:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.objects = path / "objects"
        self._tags = path / "tags"
        self._fetching = asyncio.Lock()
        self._writing = asyncio.Lock()
        self._whole: deque[str] = deque(maxlen=RECENT_COMMITS)
        """Commits that were found here with all their files. Nothing is pruned, so they stay."""
        self._tips: frozenset[str] = frozenset()
        """Where the branches stood after the last fetch. Those commits are whole too."""
        self._tidy_due = time.monotonic() + TIDY_EVERY
        if not ((head := path / "HEAD").exists() and head.stat().st_size):  # a full disk leaves it empty
            git.create(path, "ref: refs/heads/unborn", CONFIG)
        # Left by a crash: this process is the only writer.
        for lock in (*path.glob("*.lock"), *path.glob("refs/**/*.lock")):
            lock.unlink(missing_ok=True)

    @property
    def url(self) -> str | None:
        """Where it was last fetched from."""
        note = self.path / "origin"
        return note.read_text(encoding="utf-8") if note.exists() else None

    def tags(self) -> bytes:
        """The repository's tags at the last fetch, as the lines of a `packed-refs` file."""
        return self._tags.read_bytes() if self._tags.exists() else b""

    def tagged(self) -> list[str]:
        """The objects that the tags name."""
        return [line.split()[0].decode() for line in self.tags().splitlines()]

    async def take_tags(self, lines: bytes) -> None:
        """Another mirror's tags, less any whose object is not here."""
        found = await git.run(self.path, "cat-file", "--batch-check=%(objectname) %(rest)", stdin=lines)
        self.note_tags(b"".join(line + b"\n" for line in found.splitlines() if b" refs/tags/" in line))

    def note_tags(self, lines: bytes) -> None:
        """Their objects must be here already."""
        replace_quickly(self._tags, lines)

    async def paths(self, commit: str) -> list[str]:
        """Every tracked file and submodule."""
        return os.fsdecode(await git.run(self.path, "ls-tree", "-r", "-z", "--name-only", commit)).split(
            "\0"
        )[:-1]

    async def git(self, *args: str) -> str:
        """What git printed, less the last line end."""
        return (await git.run(self.path, *args)).decode(errors="replace").removesuffix("\n")

    async def missing(self, *shas: str) -> list[str]:
        """Those of these commits that are not here."""
        asked = "".join(f"{sha}^{{commit}}\n" for sha in shas).encode()
        answers = (await git.run(self.path, "cat-file", "--batch-check", stdin=asked)).splitlines()
        return [sha for sha, answer in zip(shas, answers, strict=True) if answer.endswith(b" missing")]

    async def ensure(self, remote: Callable[[], Awaitable[Remote]], *shas: str) -> None:
        """Have these commits here. Asks nothing of the remote if they already are."""
        if not self._tags.exists():
            self._whole.clear()
        elif not (shas := tuple(sha for sha in shas if sha not in self._whole)):
            return
        await self._ensure(remote, shas)
        self._whole.extend(shas)

    async def _ensure(self, remote: Callable[[], Awaitable[Remote]], shas: tuple[str, ...]) -> None:
        is_quiet = self._tags.exists() and not self._fetching.locked()
        if is_quiet and not await self._lacking(shas) and not self._fetching.locked():
            return
        # A fetch under way may have stored a commit but not yet its files.
        async with self._fetching:
            if self._tags.exists() and not await self._lacking(shas):
                return
            source = await remote()
            await self._fetch_all(source)
            if absent := await self._lacking(shas):
                # On no branch any more, after a force-push or a deletion.
                await self._fetch(source, *(f"+{sha}:refs/hostler/fetched/{sha}" for sha in absent))

    async def _lacking(self, shas: tuple[str, ...]) -> list[str]:
        return [] if self._tips.issuperset(shas) else await self.missing(*shas)

    async def fetch(self, remote: Remote) -> None:
        """Make the branches and tags what they are on the remote."""
        async with self._fetching:
            await self._fetch_all(remote)

    async def fetch_branch(self, remote: Remote, branch: str) -> None:
        async with self._fetching:
            await self._fetch(remote, f"+refs/heads/{branch}:refs/heads/{branch}")

    async def _fetch_all(self, remote: Remote) -> None:
        await self._fetch(remote, *BRANCHES_AND_TAGS)
        fetched = FETCHED.findall((self.path / "FETCH_HEAD").read_bytes())
        tags = sorted((name, sha) for sha, kind, name in fetched if kind == b"tag")
        self.note_tags(b"".join(b"%s refs/tags/%s\n" % (sha, name) for name, sha in tags))
        self._tips = frozenset(sha.decode() for sha, kind, _ in fetched if kind == b"branch")

    async def _fetch(self, remote: Remote, *refspecs: str) -> None:
        options = ("--quiet", "--prune", "--no-tags", "--no-recurse-submodules")
        # A pack arrives whole or not at all, where loose objects could stop after the commit.
        config = remote.config() | {"fetch.unpackLimit": "1"}
        await git.run(self.path, "fetch", *options, "--", remote.url, *refspecs, config=config)
        if self.url != remote.url:
            (self.path / "origin").write_text(remote.url, encoding="utf-8")

    async def resolve(self, ref: str) -> str | None:
        try:
            return await self.git("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except GitError as error:
            if error.status != 1:
                raise
            return None

    async def is_ancestor(self, a: str, b: str) -> bool:
        """Whether `b` contains `a`. Raises if either is not here."""
        try:
            await self.git("merge-base", "--is-ancestor", "--", a, b)
        except GitError as error:
            if error.status != 1:
                raise
            return False
        return True

    async def keep(self, ref: str, sha: str) -> None:
        async with self._writing:
            await self.git("update-ref", "--", ref, sha)

    async def drop(self, ref: str) -> None:
        async with self._writing:
            await self.git("update-ref", "-d", "--", ref)

    async def push(
        self, remote: Remote, sha: str, branch_or_ref: str, *, force: bool = False, lease: str | None = None
    ) -> None:
        """`force` is for Hostler's own refs. A branch is only ever forced from the very commit in `lease`."""
        ref = branch_or_ref if branch_or_ref.startswith("refs/") else f"refs/heads/{branch_or_ref}"
        refspec = f"{'+' * force}{sha}^{{commit}}:{ref}"
        options = ("--porcelain", *([f"--force-with-lease={ref}:{lease}"] if lease else []))
        try:
            await git.run(self.path, "push", *options, "--", remote.url, refspec, config=remote.config())
        except GitError as error:
            raise _refusal(error) or error from None

    async def diff(self, base: str, head: str, limit: int) -> str:
        """The first `limit` bytes of the patch from the merge base."""
        async with git.reading(self.path, "diff", "--end-of-options", f"{base}...{head}", "--") as output:
            try:
                patch = await output.readexactly(limit)
            except asyncio.IncompleteReadError as whole:
                patch = whole.partial
        return patch.decode(errors="replace")

    async def changed_files(self, base: str, head: str) -> list[ChangedFile]:
        """From the merge base, in the order of the patch."""
        counts = await self.git("diff", "--numstat", "-z", "--end-of-options", f"{base}...{head}", "--")
        return [
            ChangedFile(path, int(added or 0), int(removed or 0))
            for added, removed, path in NUMSTAT.findall(counts)
        ]

    async def changed_paths(self, base: str, head: str) -> list[str]:
        """From the merge base. A rename counts under both names."""
        options = ("--name-only", "--no-renames", "-z", "--end-of-options")
        return (await self.git("diff", *options, f"{base}...{head}", "--")).split("\0")[:-1]

    async def bundle(self, path: Path, heads: Iterable[str], not_: Iterable[str] = ()) -> None:
        """Write `heads` for a mirror that already has `not_`, of which those unknown here are ignored."""
        theirs = list(not_)
        shared = set(theirs).difference(await self.missing(*theirs))
        revisions = "".join(f"{line}\n" for line in (*heads, *(f"^{sha}" for sha in shared))).encode()
        options = ("--quiet", "--revs", "--delta-base-offset", "--stdout")
        with path.open("wb") as file:
            await git.run(self.path, "pack-objects", *options, stdin=revisions, stdout=file)

    async def unbundle(self, path: Path, *, strict: bool = True) -> None:
        """Take in what `bundle` wrote. No ref changes.

        `strict` refuses objects that are malformed or missing. Many a repository's early history fails that.
        """
        with path.open("rb") as file:
            await git.run(self.path, "index-pack", "--stdin", *["--strict"] * strict, stdin=file)

    async def tidy(self) -> None:
        """Repack now and then, since every fetch and every Run adds a pack."""
        if time.monotonic() > self._tidy_due:
            self._tidy_due = time.monotonic() + TIDY_EVERY
            async with self._fetching, self._writing:
                await self.git("pack-refs", "--all")
            await git.run(self.path, "gc", "--auto", "--quiet", config=TIDY)


class GitMirrors:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._mirrors: dict[int, GitMirror] = {}

    def of(self, project_id: int) -> GitMirror:
        if project_id not in self._mirrors:
            self._mirrors[project_id] = GitMirror(self.root / f"{project_id}.git")
        return self._mirrors[project_id]
