"""Claude Code's config folder: the base's `.claude`, which it loads as if that were the user's own."""

import json
import re
from pathlib import Path
from typing import Any

from dispatch.runner.harness.agent_files import AgentFiles

LOADED = ("skills", "agents", "commands", "rules")
STATE = ("projects", "session-env", "sessions", "shell-snapshots", "tasks", "todos", "plans", "rm-guard")
"""What it writes there. Each is a link into the agent's home, where Threads outlast the Run."""
MCP_FILE = "mcp.json"
FRONT_MATTER = re.compile(rb"\A(?:\xef\xbb\xbf)?---\s*?\n.*?\n---", re.DOTALL)
MODEL_LINE = re.compile(rb"^[\"']?model[\"']?\s*:.*\n", re.MULTILINE)
FROM_THE_ROOT = re.compile(r"^(Read|Edit|Write|NotebookEdit|Glob|Grep)\(/(?!/)")


def state_folders(files: AgentFiles) -> dict[str, Path]:
    return {name: files.inside.home / ".claude" / name for name in STATE}


def write(files: AgentFiles, *, read_only: bool) -> Path:
    contents = {
        f"{folder}/{path}": without_model(data) if path.endswith(".md") else data
        for folder in LOADED
        for path, data in files.beneath(f".claude/{folder}").items()
    }
    settings = files.table(".claude/settings.json")
    contents["settings.json"] = json.dumps(_settings(files, settings, read_only=read_only)).encode()
    contents[MCP_FILE] = json.dumps({"mcpServers": {} if read_only else _servers(files, settings)}).encode()
    if text := files.instructions:
        contents["CLAUDE.md"] = text.encode()
    return files.write("claude", contents, state_folders(files))


def without_model(markdown: bytes) -> bytes:
    """The Credential chooses the model, also for a skill or a sub-agent."""
    return FRONT_MATTER.sub(lambda found: MODEL_LINE.sub(b"", found[0]), markdown)


def denied(settings: dict[str, Any], checkout: Path) -> list[str]:
    """A rule's `/path` starts from its file's folder, so it is made absolute, which is written `//path`."""
    match settings:
        case {"permissions": {"deny": list(rules)}}:
            texts = (rule for rule in rules if isinstance(rule, str))
            return [FROM_THE_ROOT.sub(lambda found: f"{found[1]}(/{checkout}/", rule) for rule in texts]
    return []


def _settings(files: AgentFiles, settings: dict[str, Any], *, read_only: bool) -> dict[str, Any]:
    hooks = settings.get("hooks")
    is_off = read_only or settings.get("disableAllHooks") is True
    return {
        "permissions": {"deny": denied(settings, files.inside.checkout)},
        "hooks": files.with_the_bases_scripts(hooks) if isinstance(hooks, dict) and not is_off else {},
        "disableAllHooks": is_off,
    }


def _servers(files: AgentFiles, settings: dict[str, Any]) -> dict[str, Any]:
    disabled = settings.get("disabledMcpjsonServers")
    servers = files.table(".mcp.json", "mcpServers")
    return files.with_the_bases_scripts(
        {
            name: each
            for name, each in servers.items()
            if not (isinstance(disabled, list) and name in disabled)
        },
        shell=False,
    )
