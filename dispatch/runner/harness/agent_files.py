"""A repository's files for agents, as its base has them, and the read-only folders that programs load."""

import json
import shlex
import shutil
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from dispatch.runner import notes
from dispatch.runner.git.files import list_folders, read_files
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.harness import instructions
from dispatch.runner.harness.base_scripts import BaseScripts, entries_in, scripts_of, unit_of
from dispatch.runner.spec import RunSpec
from dispatch.runner.workspace import Places, Workspace

SETTINGS = (".claude", ".codex", ".agents/skills", ".opencode/skills", ".mcp.json")
IMPORT_DEPTH = 4
COMMANDS = (".claude/settings.json", ".mcp.json", ".codex/hooks.json", ".codex/config.toml")
"""The files that have hooks and MCP servers."""
INSTALLED = ("node_modules", ".venv")


@dataclass(frozen=True)
class AgentFiles:
    contents: Mapping[str, bytes]
    folder: Path
    """Hostler's own. The sandbox shows it read-only, at this same path."""
    inside: Places
    warn: Callable[[str], None]
    beside_scripts: Sequence[str] = ()
    """The rest of the repository, which a copied script reaches through links to the checkout."""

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
        for path, data in files.items():
            with suppress(FileExistsError, NotADirectoryError):  # names that differ only in case, on macOS
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with (folder / path).open("xb") as file:
                    file.write(data)
                (folder / path).chmod(0o755)
        for path, target in links.items():  # last, so that no file is written through one
            with suppress(FileExistsError, FileNotFoundError, NotADirectoryError):
                (folder / path).symlink_to(target)
        return folder

    def with_the_bases_scripts(self, settings: dict[str, Any], *, shell: bool = True) -> dict[str, Any]:
        """Hooks or MCP servers that do not run a script that the agent has changed.

        `shell` says that a `command` with no `args` is a line for a shell, as a hook's is.
        """
        settings = deepcopy(settings)
        if entries := list(entries_in(settings)):
            links = {path: self.inside.checkout / path for path in self.beside_scripts}
            copy = self.write("base", self.contents, links)
            for entry in entries:
                if not shell:
                    entry.setdefault("args", [])
                entry.update(BaseScripts(self.contents, copy, self.inside.checkout).pinned(entry))
        return settings


def making(folders: Iterable[Path], argv: Sequence[str]) -> list[str]:
    """A command line that first makes these folders: in the sandbox, since they are the agent's."""
    return ["/bin/sh", "-c", f'mkdir -p {shlex.join(map(str, folders))}; exec "$@"', "sh", *argv]


async def read_agent_files(
    mirror: GitMirror, spec: RunSpec, workspace: Workspace, warn: Callable[[str], None]
) -> AgentFiles:
    """For an agent in a sandbox on this workspace. Each warning is given once."""
    is_wanted = spec.agent is not None and spec.agent.harness != "command"
    inside = workspace.outside if spec.environment.sandbox == "none" else workspace.inside
    contents = await _read(mirror, spec, warn) if is_wanted else {}
    files = AgentFiles(contents, workspace.agent_files, inside, cache(warn))
    return await _with_scripts(mirror, spec.setup_commit or spec.base, files)


async def _with_scripts(mirror: GitMirror, commit: str, files: AgentFiles) -> AgentFiles:
    """Adds the scripts that the hooks and the MCP servers run."""
    quiet = replace(files, warn=lambda _: None)  # a file may be for another program than this Run's
    entries = entries_in([quiet.table(path) for path in COMMANDS])
    named = sorted({script for entry in entries for script in scripts_of(entry)})
    if not (
        units := sorted(set(map(unit_of, (await read_files(mirror, commit, named, folders=False)).contents)))
    ):
        return files
    scripts = (await read_files(mirror, commit, units)).contents
    above = {str(folder) for unit in units for folder in PurePosixPath(unit).parents}
    beside = [*await list_folders(mirror, commit, above), *INSTALLED]
    return replace(files, contents={**scripts, **files.contents}, beside_scripts=beside)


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
