"""A repository's files for agents, as its base has them, and the read-only folders that programs load."""

import json
import re
import shlex
import shutil
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from dispatch.runner import notes
from dispatch.runner.git.files import read_files
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.harness import instructions
from dispatch.runner.spec import RunSpec
from dispatch.runner.workspace import Places, Workspace

SETTINGS = (".claude", ".codex", ".agents/skills", ".opencode/skills", ".mcp.json")
IMPORT_DEPTH = 4
PROJECT_ROOT = r"\$\{?CLAUDE_PROJECT_DIR(?::-[^}]*)?\}?|\$\(git rev-parse --show-toplevel\)|\$\{?PWD\}?"
SCRIPT = re.compile(
    rf"""(?:(?:{PROJECT_ROOT})(?P<quote>"?)/|(?<![^\s"';&|(=])(?:\./)?)(?P<path>\.(?:claude|codex)/[\w.-]+)"""
)
"""A command's mention of a script, up to the first name beneath `.claude` or `.codex`."""


@dataclass(frozen=True)
class AgentFiles:
    contents: Mapping[str, bytes]
    folder: Path
    """Hostler's own. The sandbox shows it read-only, at this same path."""
    inside: Places
    warn: Callable[[str], None]

    @property
    def instructions(self) -> str:
        return instructions.render(self.contents)

    def beneath(self, folder: str) -> dict[str, bytes]:
        """A folder's files, by their paths within it."""
        prefix = f"{folder}/"
        return {path[len(prefix) :]: data for path, data in self.contents.items() if path.startswith(prefix)}

    def table(self, path: str, *keys: str) -> dict[str, Any]:
        """What a JSON or TOML file has under these keys. Nothing, if that is absent or is not a table."""
        try:
            text = self.contents.get(path, b"").decode("utf-8-sig")
            value = tomllib.loads(text) if path.endswith(".toml") else json.loads(text.strip() or "{}")
        except (ValueError, RecursionError) as error:
            self.warn(f"The base's {path} is left out, since it cannot be read: {error}")
            return {}
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else {}

    def write(self, name: str, files: Mapping[str, bytes], links: Mapping[str, Path] = {}) -> Path:
        """Make a folder that the agent can read and cannot change."""
        folder = self.folder / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for path, target in links.items():
            (folder / path).symlink_to(target)
        for path, data in files.items():
            with suppress(FileExistsError, NotADirectoryError):  # names that differ only in case, on macOS
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with (folder / path).open("xb") as file:
                    file.write(data)
                (folder / path).chmod(0o755)
        return folder

    def with_the_bases_scripts(self, hooks: dict[str, Any]) -> dict[str, Any]:
        """Hooks whose commands do not run a script in `.claude` or `.codex` that the agent has changed."""
        if not hooks:
            return hooks
        copy = self.write("base", self.contents)

        def pin(hook: dict[str, Any]) -> dict[str, Any]:
            if isinstance(command := hook.get("command"), str) and "args" not in hook:
                return hook | {"command": pinned(command, self.contents, copy, self.inside.checkout)}
            return hook

        return dict(json.loads(json.dumps(hooks), object_hook=pin))


def pinned(command: str, tracked: Iterable[str], copy: Path, checkout: Path) -> str:
    """The command as written while its scripts are the base's, and else with the copy's in their place.

    The checkout's are preferred because a script may find the repository, or its imports, by its own path.
    """
    tops = {"/".join(path.split("/")[:2]) for path in tracked}
    if not (paths := sorted({found["path"] for found in SCRIPT.finditer(command)} & tops)):
        return command

    def moved(found: re.Match[str]) -> str:
        return f"{copy}{found['quote'] or ''}/{found['path']}" if found["path"] in tops else found[0]

    same = " && ".join(shlex.join(["diff", "-r", f"{copy}/{path}", f"{checkout}/{path}"]) for path in paths)
    return f"if {{ {same}; }} >/dev/null 2>&1; then\n{command}\nelse\n{SCRIPT.sub(moved, command)}\nfi"


def making(folders: Iterable[Path], argv: Sequence[str]) -> list[str]:
    """A command line that first makes these folders: in the sandbox, since they are the agent's."""
    return ["/bin/sh", "-c", f'mkdir -p {shlex.join(map(str, folders))}; exec "$@"', "sh", *argv]


async def read_agent_files(
    mirror: GitMirror, spec: RunSpec, workspace: Workspace, warn: Callable[[str], None]
) -> AgentFiles:
    """For an agent in a sandbox on this workspace. Each warning is given once."""
    is_wanted = spec.agent is not None and spec.agent.harness != "command"
    inside = workspace.outside if spec.environment.sandbox == "none" else workspace.inside
    workspace.agent_files.mkdir(exist_ok=True)
    contents = await _read(mirror, spec, warn) if is_wanted else {}
    return AgentFiles(contents, workspace.agent_files, inside, cache(warn))


async def _read(mirror: GitMirror, spec: RunSpec, warn: Callable[[str], None]) -> dict[str, bytes]:
    commit = spec.setup_commit or spec.base
    wanted = [*instructions.FILES, *(SETTINGS if spec.environment.agent_settings else ())]
    contents, left_out = await read_files(mirror, commit, wanted)
    if left_out:
        warn(f"These files for agents are left out, as too many or too large: {notes.listed(left_out)}")
    for _ in range(IMPORT_DEPTH):
        if not (
            imports := [path for path in instructions.reached(contents) if path not in {*contents, *wanted}]
        ):
            break
        wanted += imports
        contents |= (await read_files(mirror, commit, imports, folders=False)).contents
    return contents
