"""Works out, from a commit in the mirror, what `setup` is to run and which files it depends on."""

import asyncio
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from dispatch.runner import git
from dispatch.runner.environment import finding, programs, python
from dispatch.runner.environment.finding import FoundCommands
from dispatch.runner.environment.toolchains import CHECKOUT, HOME
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.spec import CommandSource, EnvironmentSpec
from dispatch.runner.workspace import SetupRecord

K = TypeVar("K")
V = TypeVar("V")
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
LARGEST_READ = 16 << 20
MOST_READ = 500
REMEMBERED = 64
LONG_LISTING = 100_000
"""Characters. A shorter one is read in less time than a thread takes to get its turn."""
WANTED = re.compile(
    "[\t/](?:{})\0".format(
        "|".join(
            re.escape(pattern).replace(r"\*", "[^/\0]*")
            for pattern in (*finding.DEPENDENCY_FILES, *python.TESTS, *python.LONE_TESTS, ".gitmodules")
        )
    )
)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Survey:
    """What a commit holds that matters to `setup`."""

    blobs: tuple[tuple[str, str], ...]
    """Each dependency file's path and object id."""
    tested: frozenset[str]
    submodules: tuple[str, ...]


@dataclass(frozen=True)
class Recipe:
    commit: str
    settings: EnvironmentSpec
    found: FoundCommands
    files: str | None
    """A digest of the files that `setup` depends on. None when it depends on the whole commit."""
    submodules: str | None
    """A digest of their addresses and commits, if there are any."""

    @property
    def source(self) -> CommandSource:
        return "found" if self.settings.setup is None else self.settings.setup_from

    @cached_property
    def setup(self) -> str:
        found = (finding.within(folder, *each.setup) for folder, each in self.found.toolchains)
        return "\n".join(found) if self.settings.setup is None else self.settings.setup

    @cached_property
    def key(self) -> str:
        """The same for any two recipes that would leave the same Environment."""
        settings = self.settings
        if not self.setup:
            return digest(self.submodules)
        tools = [name for _, each in self.found.toolchains for name in each.programs]
        return digest(
            (self.setup, self.source, self.files or self.commit, self.submodules),
            (settings.env, settings.mounts, settings.setup_secrets),
            programs.versions(tools, settings.mounts) if self.source == "found" else None,
        )

    @cached_property
    def settings_digest(self) -> str:
        """Of all the Project's settings, since any of them may be the cure of a failure."""
        return digest(self.settings.model_dump())

    def installed(self, failure: str | None = None) -> SetupRecord:
        return SetupRecord(key=self.key, files=self.files, submodules=self.submodules, failure=failure)

    def variables(self, checkout: Path, home: Path, path: str) -> dict[str, str]:
        """What the found commands need in their environment, with what they install ahead of `path`."""
        toolchains = [each for _, each in self.found.toolchains]
        folders = dict.fromkeys(folder for each in toolchains for folder in each.path)
        placed = (folder.replace(CHECKOUT, str(checkout)).replace(HOME, str(home)) for folder in folders)
        variables = {name: value for each in toolchains for name, value in each.variables.items()}
        return variables | {"PATH": os.pathsep.join((*placed, path))}


class Recipes:
    """Remembers what it has read, so that a Run's start costs one listing of a new commit at most."""

    def __init__(self) -> None:
        self._surveys: dict[str, Survey] = {}
        self._found: dict[Survey, FoundCommands] = {}

    async def of(self, mirror: GitMirror, commit: str, settings: EnvironmentSpec) -> Recipe:
        survey = self._surveys.get(commit) or _remember(self._surveys, commit, await _survey(mirror, commit))
        found = FoundCommands()
        if settings.setup is None or settings.verify is None or settings.setup_from == "repository":
            found = self._found.get(survey) or _remember(self._found, survey, await _find(mirror, survey))
        files = None
        if settings.setup is None:
            files = digest([blob for blob in survey.blobs if blob[0] in found.files])
        elif settings.setup and settings.setup_files is not None:
            files = digest(await _listing(mirror, commit, settings.setup_files))
        return Recipe(
            commit, settings, found, files, digest(survey.submodules) if survey.submodules else None
        )


def _remember(memory: dict[K, V], key: K, value: V) -> V:
    if len(memory) >= REMEMBERED:
        del memory[next(iter(memory))]
    memory[key] = value
    return value


async def _listing(mirror: GitMirror, commit: str, patterns: Sequence[str]) -> str:
    pathspecs = [f":(glob,icase){pattern}" for pattern in patterns]
    return await mirror.git("diff-tree", "-r", "-z", EMPTY_TREE, commit, "--", *pathspecs) if patterns else ""


async def _survey(mirror: GitMirror, commit: str) -> Survey:
    listing = await mirror.git("ls-tree", "-r", "-z", commit)
    return (
        _read_tree(listing) if len(listing) < LONG_LISTING else await asyncio.to_thread(_read_tree, listing)
    )


def _read_tree(listing: str) -> Survey:
    blobs, tested, submodules = [], set[str](), []
    for match in WANTED.finditer(listing):
        entry = listing[listing.rfind("\0", 0, match.start()) + 1 : match.end() - 1]
        about, _, path = entry.partition("\t")
        if path == ".gitmodules":
            submodules = [entry, *(each for each in listing.split("\0") if each.startswith("160000"))]
        elif path in python.LONE_TESTS:
            tested.add(path)
        elif path.endswith(".py") and (name := path.rpartition("/")[2]) not in python.FILES:
            tested.update(("", path.partition("/")[0]) if finding.matches(name, python.TESTS) else ())
        elif " blob " in about and "node_modules/" not in path and not path.endswith(".gitmodules"):
            blobs.append((path, about.split()[2]))
    return Survey(tuple(blobs), frozenset(tested), tuple(submodules))


async def _find(mirror: GitMirror, survey: Survey) -> FoundCommands:
    texts = dict.fromkeys((path for path, _ in survey.blobs), "")
    by_depth = sorted(survey.blobs, key=lambda blob: blob[0].count("/"))
    wanted = [blob for blob in by_depth if blob[0].count("/") < 2 or not _is_lockfile(blob[0])][:MOST_READ]
    if wanted:
        sizes = (await _batch(mirror, "--batch-check=%(objectsize)", wanted)).split()
        small = list(_within_limit(wanted, map(int, sizes)))
        output, at = await _batch(mirror, "--batch=%(objectsize)", small), 0
        for path, _ in small:
            start = output.index(b"\n", at) + 1
            at = start + int(output[at:start]) + 1
            texts[path] = output[start : at - 1].decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return await asyncio.to_thread(finding.find, texts, survey.tested)


def _is_lockfile(path: str) -> bool:
    return path.endswith((".lock", "-lock.json", "-lock.yaml", ".sum", ".patch"))


def _within_limit(blobs: Sequence[tuple[str, str]], sizes: Iterator[int]) -> Iterator[tuple[str, str]]:
    room = LARGEST_READ
    for blob, size in zip(blobs, sizes, strict=True):
        if size <= room:
            room -= size
            yield blob


async def _batch(mirror: GitMirror, option: str, blobs: Sequence[tuple[str, str]]) -> bytes:
    return await git.run(
        mirror.path, "cat-file", option, stdin="".join(f"{sha}\n" for _, sha in blobs).encode()
    )
