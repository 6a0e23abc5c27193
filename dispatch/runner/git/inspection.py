"""The parts of the inspection that look at the commit, in the mirror: conflict markers and workflows."""

from collections.abc import Sequence
from itertools import islice
from tempfile import NamedTemporaryFile

from dispatch.runner import git
from dispatch.runner.git.commits import ABSENT, TreeEntry, differences, index_of, merge_base, with_entries
from dispatch.runner.git.mirror import GitMirror
from frontier.rules.markdown import fenced

WORKFLOWS = ".github/workflows/"
MARKER = "^(<{7}|>{7})( |\r?$)"
PATHS_AT_ONCE = 500
LONGEST_PATCH = 50_000
"""Characters, which leaves room in a comment."""


async def _markers(mirror: GitMirror, commit: str, paths: Sequence[str]) -> dict[str, int]:
    """How many lines of each file are conflict markers."""
    counts, remaining = {}, iter(paths)
    while batch := list(islice(remaining, PATHS_AT_ONCE)):
        command = ("grep", "-I", "-c", "-z", "-E", "-e", MARKER, commit, "--", *batch)
        try:
            found = await git.run(mirror.path, *command, env={"GIT_LITERAL_PATHSPECS": "1"})
        except git.GitError as error:
            if error.status != 1:
                raise
            continue
        for line in found.decode(errors="surrogateescape").removeprefix(f"{commit}:").split(f"\n{commit}:"):
            path, _, count = line.rpartition("\0")
            counts[path] = int(count)
    return counts


async def marked_files(mirror: GitMirror, head: str, parents: Sequence[str]) -> list[str]:
    """Files that have gained conflict markers, unless `conflict-marker-size` says that theirs are text."""
    changes = await differences(mirror, parents[0], head)
    counts = await _markers(mirror, head, [each.path for each in changes if each.mode != ABSENT])
    for parent in parents if counts else ():
        # A file that was only moved brings its markers along.
        moved = {each.sha for each in await differences(mirror, head, parent)}
        new = {each.path for each in changes if each.sha not in moved}
        before = await _markers(mirror, parent, list(counts))
        counts = {
            path: count for path, count in counts.items() if path in new and count > before.get(path, 0)
        }
    return await _with_usual_markers(mirror, head, list(counts)) if counts else []


async def _with_usual_markers(mirror: GitMirror, head: str, paths: list[str]) -> list[str]:
    async with index_of(mirror, head) as env:
        asked = "".join(f"{path}\0" for path in paths).encode(errors="surrogateescape")
        command = ("check-attr", "--cached", "-z", "--stdin", "conflict-marker-size")
        sizes = (await git.run(mirror.path, *command, stdin=asked, env=env)).split(b"\0")[2::3]
    return [path for path, size in zip(paths, sizes, strict=True) if not size.isdigit() or size == b"7"]


async def without_workflows(
    mirror: GitMirror, tree: str, parents: Sequence[str]
) -> tuple[str, list[TreeEntry]]:
    """The tree with every workflow as one of the parents has it, and the changes that were taken out."""
    undoing = [{each.path: each for each in await differences(mirror, tree, p, WORKFLOWS)} for p in parents]
    if not (own := set(undoing[0]).intersection(*undoing)):
        return tree, []
    fork = await merge_base(mirror, parents[0], parents[-1]) or parents[0]
    newer = {each.path for each in await differences(mirror, fork, parents[-1], WORKFLOWS)}
    pushable = await with_entries(mirror, tree, (undoing[-1 if path in newer else 0][path] for path in own))
    return pushable, await differences(mirror, pushable, tree)


async def patch(mirror: GitMirror, old: str, new: str) -> str:
    """What `git apply` takes, in a form that a comment keeps whole. Empty if it is too long for one."""
    command = ("diff-tree", "-p", "--binary", old, new)
    text = (await git.run(mirror.path, *command, config={"core.quotePath": "true"})).decode(errors="replace")
    if "\r" in text or "\ufffd" in text or text not in fenced(text):
        # A comment would lose some of its characters, so git is made to encode them all.
        with NamedTemporaryFile("w") as attributes:
            print("* -diff", file=attributes, flush=True)
            config = {"core.quotePath": "true", "core.attributesFile": attributes.name}
            text = (await git.run(mirror.path, *command, config=config)).decode()
    return text if len(text) <= LONGEST_PATCH else ""
