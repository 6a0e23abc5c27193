"""Codex's home folder: the base's `.codex`, which it loads as if that were the user's own."""

import json
from pathlib import Path
from typing import Any

import tomlkit

from dispatch.runner.harness.agent_files import AgentFiles

STATE = ("sessions", "archived_sessions", "thread-writer-locks", "tmp", ".tmp", "log")
"""What it writes there. Each is a link into the agent's home, where Threads outlast the Run."""
STATE_FILES = ("installation_id",)
SERVERS_FILE = "config.toml"
SUB_AGENT_KEYS = ("name", "description", "developer_instructions", "nickname_candidates")


def own_home(files: AgentFiles) -> Path:
    """Where it is free to write."""
    return files.inside.home / ".codex"


def state_folders(files: AgentFiles) -> list[Path]:
    return [own_home(files) / name for name in STATE]


def write(files: AgentFiles, *, read_only: bool) -> Path:
    contents = {f"rules/{path}": data for path, data in files.beneath(".codex/rules").items()}
    for path in files.beneath(".codex/agents"):
        if path.endswith(".toml") and (role := files.table(f".codex/agents/{path}")):
            contents[f"agents/{path}"] = tomlkit.dumps(
                {key: role[key] for key in SUB_AGENT_KEYS if key in role}
            ).encode()
    if not read_only:
        servers = files.table(".codex/config.toml", "mcp_servers")
        # A server that cannot start in the sandbox must not keep the agent from starting.
        optional = {
            name: each | {"required": False} for name, each in servers.items() if isinstance(each, dict)
        }
        contents[SERVERS_FILE] = tomlkit.dumps(
            {"mcp_servers": files.with_the_bases_scripts(optional, shell=False)}
        ).encode()
        if hooks := _merged(
            files.table(".codex/hooks.json", "hooks"), files.table(".codex/config.toml", "hooks")
        ):
            contents["hooks.json"] = json.dumps({"hooks": files.with_the_bases_scripts(hooks)}).encode()
    return files.write("codex", contents, {name: own_home(files) / name for name in STATE + STATE_FILES})


def _merged(*tables: dict[str, Any]) -> dict[str, list[Any]]:
    """The hooks of each event, from both of the files that may have them."""
    hooks: dict[str, list[Any]] = {}
    for table in tables:
        for event, groups in table.items():
            if isinstance(groups, list):
                hooks.setdefault(event, []).extend(groups)
    return hooks
