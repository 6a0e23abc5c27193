"""Takes an agent's files into the mirror, after checking them where they can do no harm."""

import asyncio
import os
import stat
from pathlib import Path

from dispatch.runner import git
from dispatch.runner.folders import remove
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.secrets import Secrets


class SecretFound(Exception):
    def __init__(self, forms: list[str]) -> None:
        super().__init__("the files hold a secret")
        self.forms = forms


def open_plain(path: str, flags: int) -> int:
    """An opener for a file that a sandbox could have swapped for a link or a pipe."""
    fd = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666)
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise git.GitError("what was handed over is not a file")
    return fd


async def _secrets_in(mirror: GitMirror, objects: Path, secrets: Secrets) -> set[str]:
    """Searches every object in the folder: files and their names."""
    forms = {form.encode(errors="replace"): form for form in secrets.forms}
    overlap, window, found = max(map(len, forms)), b"", set[str]()
    command = ("cat-file", "--batch", "--batch-all-objects", "--unordered")
    async with git.reading(mirror.path, *command, env={"GIT_OBJECT_DIRECTORY": str(objects)}) as output:
        while data := await output.read(git.CHUNK):
            window = window[-overlap:] + data
            found.update(text for form, text in forms.items() if form in window)
            await asyncio.sleep(0)
    return found


async def _is_in(mirror: GitMirror, commit: str, text: str) -> bool:
    try:
        await git.run(mirror.path, "grep", "-q", "-F", "-f", "-", commit, stdin=text.encode())
    except git.GitError as error:
        if error.status != 1:
            raise
        return False
    return True


async def take(mirror: GitMirror, pack: Path, base: str, secrets: Secrets, quarantine: Path) -> None:
    """Raises SecretFound, or GitError for a malformed or incomplete pack, before the mirror changes."""
    await remove(quarantine)
    (quarantine / "pack").mkdir(parents=True)
    env = {"GIT_OBJECT_DIRECTORY": str(quarantine), "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{mirror.objects}"'}
    with open(pack, "rb", opener=open_plain) as file:  # noqa: ASYNC230
        await git.run(mirror.path, "index-pack", "--stdin", "--strict", stdin=file, env=env)
    found = await _secrets_in(mirror, quarantine, secrets) if secrets.forms else set()
    # What the base's own files hold is not the agent's leak, and would stop all work on them.
    leaked = [form for form in found if "\n" in form or not await _is_in(mirror, base, form)]
    if leaked:
        raise SecretFound(leaked)
    # Git looks for a pack by its index, so that comes last.
    for part in sorted((quarantine / "pack").iterdir(), key=lambda part: part.suffix == ".idx"):
        part.replace(mirror.objects / "pack" / part.name)
    (quarantine / "pack").rmdir()
    quarantine.rmdir()
