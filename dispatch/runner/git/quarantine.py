"""Takes an agent's commits into the mirror, after checking them where they can do no harm."""

import asyncio
import os
import re
import stat
from pathlib import Path

from dispatch.runner import git
from dispatch.runner.folders import remove
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.secrets import Secrets

MERGES_SEARCHED = 20


class SecretFound(Exception):
    def __init__(self, forms: list[str]) -> None:
        super().__init__("the commits hold a secret")
        self.forms = forms


def _open_plain(path: str, flags: int) -> int:
    fd = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise git.GitError("what was handed over is not a file")
    return fd


async def _secrets_in(mirror: GitMirror, objects: Path, secrets: Secrets) -> set[str]:
    """Searches every object in the folder: files, their names and commit messages, in all of history."""
    forms = {form.encode(errors="replace"): form for form in secrets.forms}
    overlap, window, found = max(map(len, forms)), b"", set[str]()
    command = ("cat-file", "--batch", "--batch-all-objects", "--unordered")
    async with git.reading(mirror.path, *command, env={"GIT_OBJECT_DIRECTORY": str(objects)}) as output:
        while data := await output.read(git.CHUNK):
            window = window[-overlap:] + data
            found.update(text for form, text in forms.items() if form in window)
            await asyncio.sleep(0)
    return found


async def _grep(mirror: GitMirror, commit: str, patterns: str, *options: str, paths: list[str]) -> list[str]:
    command = ("grep", "-lz", *options, "-f", "-", commit, "--", *paths)
    try:
        found = await git.run(
            mirror.path, *command, stdin=patterns.encode(), env={"GIT_LITERAL_PATHSPECS": "1"}
        )
    except git.GitError as error:
        if error.status != 1:
            raise
        return []
    return [name.partition(":")[2] for name in found.decode(errors="replace").split("\0")[:-1]]


async def take(
    mirror: GitMirror, pack: Path, head: str, base: str, secrets: Secrets, quarantine: Path
) -> None:
    """Raises SecretFound, or GitError for a malformed or incomplete pack, before the mirror changes."""
    if not re.fullmatch(r"[0-9a-f]{40}", head):
        raise git.GitError("what was handed over is not a commit")
    await remove(quarantine)
    (quarantine / "pack").mkdir(parents=True)
    env = {"GIT_OBJECT_DIRECTORY": str(quarantine), "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{mirror.objects}"'}
    with open(pack, "rb", opener=_open_plain) as file:  # noqa: ASYNC230
        await git.run(mirror.path, "index-pack", "--stdin", "--strict", stdin=file, env=env)
    await git.run(mirror.path, "cat-file", "-e", f"{head}^{{commit}}", env=env)
    found = await _secrets_in(mirror, quarantine, secrets) if secrets.forms else set()
    # What the base's own files hold is not the agent's leak, and would stop all work on them.
    leaked = [form for form in found if "\n" in form or not await _grep(mirror, base, form, "-F", paths=[])]
    if leaked:
        raise SecretFound(leaked)
    # Git looks for a pack by its index, so that comes last.
    for part in sorted((quarantine / "pack").iterdir(), key=lambda part: part.suffix == ".idx"):
        part.replace(mirror.objects / "pack" / part.name)


async def marked_files(mirror: GitMirror, base: str, head: str) -> list[str]:
    """Files that a merge on the branch left in conflict, and that still hold its markers."""
    marked: list[str] = []
    merges = await mirror.git("rev-list", "--merges", "--parents", f"-{MERGES_SEARCHED}", head, f"^{base}")
    for merge, _, theirs, *_ in map(str.split, merges.splitlines()):
        listed = await mirror.git("diff-tree", "-c", "-r", "-z", "--name-only", "--no-commit-id", merge)
        paths = list(filter(None, listed.split("\0")))
        if paths and (conflicted := await _grep(mirror, merge, f"^>>>>>>> {theirs}", paths=paths)):
            marked += await _grep(mirror, head, f"^<<<<<<< HEAD\n^>>>>>>> {theirs}", paths=conflicted)
    return list(dict.fromkeys(marked))
