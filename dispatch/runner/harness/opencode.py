"""Keeps a checkout from configuring OpenCode, for which the Agent Client Protocol has no words."""

import os
import re
import stat
from contextlib import ExitStack
from pathlib import Path

from dispatch.runner.harness.base import HarnessError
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


def refuse_plugins(agent: AgentSpec, checkout: Path) -> None:
    """OpenCode runs a checkout's plugins in spite of the switch, and of `--pure`."""
    trusted = agent.env.get(SWITCH) == "0"
    if trusted or not any(Path(word).name.startswith("opencode") for word in agent.command):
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
