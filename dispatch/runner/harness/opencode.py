"""Keeps a checkout from configuring OpenCode, for which the Agent Client Protocol has no words."""

import os
import re
from pathlib import Path

from dispatch.runner.harness.base import HarnessError
from dispatch.runner.harness.instructions import MAX_BYTES, read_inside
from dispatch.runner.spec import AgentSpec

SWITCH = "OPENCODE_DISABLE_PROJECT_CONFIG"
DISTRUST = {SWITCH: "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
COMMAND_TIMEOUT = "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"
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
            f"OpenCode would run the plugins in the repository's {found[0]}, with the model's key."
            f' Use another Harness, or trust the repository with {SWITCH} = "0" in the `env` of'
            f" Credential {agent.credential}.",
        )


def _may_name_plugins(checkout: Path, name: str) -> bool:
    if not os.path.lexists(checkout / name):
        return False
    data = read_inside(checkout, name)
    return data is None or len(data) > MAX_BYTES or bool(re.search(rb'"plugins?"|\\u00', data))
