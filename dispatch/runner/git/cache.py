"""Caches git's answers about objects that are named by their ids, since those answers never change."""

import re

from dispatch.runner import git
from dispatch.runner.git.mirror import GitMirror

MOST_ANSWERS = 512
LONGEST_ANSWER = 8192
FIXED = re.compile(r"[0-9a-f]{40,64}(\^\{tree\})?|--not")

_answers: dict[tuple[object, ...], bytes] = {}
"""The one that was used longest ago comes first."""


async def cached(mirror: GitMirror, command: str, *objects: str, paths: tuple[str, ...] = ()) -> bytes:
    """What the command prints about these objects. A failure is not cached, nor an answer about a ref."""
    args = (*command.split(), *objects, *(("--", *paths) if paths else ()))
    key = (mirror, *args)
    if (answer := _answers.pop(key, None)) is None:
        answer = await git.run(mirror.path, *args)
    if len(answer) <= LONGEST_ANSWER and all(map(FIXED.fullmatch, objects)):
        _answers[key] = answer
        if len(_answers) > MOST_ANSWERS:
            del _answers[next(iter(_answers))]
    return answer


async def cached_text(mirror: GitMirror, command: str, *objects: str, paths: tuple[str, ...] = ()) -> str:
    """As `cached`, less the last line end."""
    return (await cached(mirror, command, *objects, paths=paths)).decode(errors="replace").removesuffix("\n")
