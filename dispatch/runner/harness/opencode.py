"""Keeps the agent's checkout and home from configuring OpenCode, for which the protocol has no words."""

import os
import re
import shlex
import stat
from contextlib import ExitStack
from pathlib import Path

from dispatch.runner.harness.base import Assignment, HarnessError
from dispatch.runner.spec import AgentSpec

SWITCH = "OPENCODE_DISABLE_PROJECT_CONFIG"
DISTRUST = {
    SWITCH: "1",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
}
COMMAND_TIMEOUT = "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"
MAX_BYTES = 32_768
PLUGIN_FOLDERS = (".opencode/plugin", ".opencode/plugins")
SETTINGS = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
SETTINGS_AT_HOME = (
    ".config/opencode",
    ".opencode",
    ".cache/opencode/models.json",
    ".local/share/opencode/auth.json",
    ".local/state/opencode",
)
"""Where it finds settings, plugins and a choice of model. Its Threads are elsewhere."""


def _distrusts(agent: AgentSpec) -> bool:
    is_opencode = any(Path(word).name.startswith("opencode") for word in agent.command)
    return is_opencode and agent.env.get(SWITCH) != "0"


def without_home_settings(assignment: Assignment, argv: list[str]) -> tuple[list[str], dict[str, str]]:
    """A command line that first deletes them, and the variable that moves what it rereads while it works.

    Not without a sandbox, where a link could lead the deletion to the operator's own settings.
    """
    if not (assignment.proxy and _distrusts(assignment.agent)):
        return argv, {}
    files = assignment.agent_files
    paths = shlex.join(str(files.inside.home / name) for name in SETTINGS_AT_HOME)
    empty = files.write("opencode", {".gitignore": b"", "AGENTS.md": b""})
    return ["/bin/sh", "-c", f'rm -rf {paths} && exec "$@"', "sh", *argv], {"OPENCODE_CONFIG_DIR": str(empty)}


def refuse_plugins(agent: AgentSpec, checkout: Path) -> None:
    """OpenCode runs a checkout's plugins in spite of the switch, and of `--pure`."""
    if not _distrusts(agent):
        return
    found = [name for name in PLUGIN_FOLDERS if os.path.lexists(checkout / name)]
    found += [name for name in SETTINGS if _may_name_plugins(checkout, name)]
    if found:
        raise HarnessError(
            "setup_failed",
            f"OpenCode would run the plugins in the repository's {found[0]}, which an agent can change."
            f' Use another Harness, or trust the repository with {SWITCH} = "0" in the `env` of'
            f" Credential {agent.credential}.",
        )


def _may_name_plugins(checkout: Path, name: str) -> bool:
    if not os.path.lexists(checkout / name):
        return False
    data = _read_inside(checkout, name)
    return data is None or len(data) > MAX_BYTES or bool(re.search(rb'"plugins?"|\\u00', data))


def _read_inside(checkout: Path, name: str) -> bytes | None:
    """This runs outside the sandbox, so a link may lead to another file of the checkout and nowhere else."""
    try:
        root = checkout.resolve()
        return _read_beneath(root, (root / name).resolve().relative_to(root))
    except (OSError, ValueError, RuntimeError):
        return None


def _read_beneath(root: Path, path: Path) -> bytes:
    # A service in the sandbox could swap in a link after it was resolved, so each step refuses one.
    with ExitStack() as opened:
        descriptor = None
        for part in (str(root), *path.parts):
            descriptor = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            opened.callback(os.close, descriptor)
        assert descriptor is not None
        return os.read(descriptor, MAX_BYTES + 1) if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""
