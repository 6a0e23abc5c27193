"""Where each agent program is, found without importing its SDK."""

import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from dispatch.runner.harness.base import Assignment, Needs
from dispatch.runner.order import Agent

ENDPOINTS = {"claude": "https://api.anthropic.com", "codex": "https://api.openai.com/v1"}
BUNDLED = {"claude": ("claude_agent_sdk", "_bundled/claude"), "codex": ("codex_cli_bin", "bin/codex")}
ALWAYS_SHOWN = ("/usr", "/bin", "/sbin", "/lib")
REMEDIES = {
    "claude": "Claude Code is not installed: claude-agent-sdk has no build of it for this platform.",
    "codex": "Codex is not installed. Install Hostler with its codex extra: pip install 'hostler[codex]'.",
}


def endpoint(agent: Agent) -> str | None:
    return agent.base_url or ENDPOINTS.get(agent.harness)


def missing(agent: Agent) -> str | None:
    """Why the program cannot start on this Machine."""
    if program(agent):
        return None
    if agent.harness in BUNDLED:
        return REMEDIES[agent.harness]
    return (
        f"The program {agent.command[0]!r} of Credential {agent.credential} was not found, or is not"
        " executable. Install it, or write its full path in `command`."
    )


def needs(agent: Agent) -> Needs:
    url = endpoint(agent)
    return Needs(tuple(dict.fromkeys(_paths(agent))), (url,) if url else ())


def program(agent: Agent) -> Path | None:
    """A relative path is a program in the checkout."""
    if agent.harness in BUNDLED:
        package, path = BUNDLED[agent.harness]
        folder = _package(package)
        return folder / path if folder and (folder / path).is_file() else None
    name = agent.command[0]
    if "/" in name and not name.startswith("/"):
        return Path(name)
    found = shutil.which(name, path=agent.env.get("PATH"))
    if not found:
        return None
    # npm links a package's program into bin/, and it finds its other files from where it really is.
    real = Path(found).resolve()
    return real if "node_modules" in real.parts else Path(found).absolute()


def command_line(agent: Agent) -> list[str]:
    path = program(agent)
    return [str(path) if path and path.is_absolute() else agent.command[0], *agent.command[1:]]


def variables(assignment: Assignment) -> dict[str, str | None]:
    """What a program of the operator's choosing is told."""
    agent = assignment.agent
    return {
        agent.key_env or "HOSTLER_MODEL_KEY": assignment.key,
        "HOSTLER_MODEL_KEY": assignment.key,
        "HOSTLER_BASE_URL": agent.base_url,
        "HOSTLER_MODEL": agent.model,
        "HOSTLER_EFFORT": agent.effort,
        "HOSTLER_ISSUE": assignment.issue,
    }


@cache
def _package(name: str) -> Path | None:
    spec = find_spec(name)
    return Path(spec.origin).resolve().parent if spec and spec.origin else None


def _paths(agent: Agent) -> list[Path]:
    path = program(agent)
    if agent.harness in BUNDLED:
        return [path.parents[1]] if path else []
    scripts = [Path(word) for word in agent.command[1:] if _names_a_file(word)]
    own = [*_files(path), *_files(path.resolve())] if path and path.is_absolute() else []
    return [path for path in [*own, *scripts] if not any(map(path.is_relative_to, ALWAYS_SHOWN))]


def _files(path: Path) -> list[Path]:
    """A program's own files: never simply its folder, which may be the one that holds the keys."""
    if "node_modules" in path.parts:
        return [Path(*path.parts[: path.parts.index("node_modules") + 1])]
    prefix = path.parent.parent
    if (prefix / "pyvenv.cfg").is_file():
        python = (prefix / "bin" / "python").resolve()
        base = [] if python.is_relative_to(prefix) else [python.parent, *_files(python)]
        return [prefix / "pyvenv.cfg", prefix / "bin", prefix / "lib", *base]
    return [path, prefix / "lib"] if (prefix / "lib" / path.name / "os.py").is_file() else [path]


def _names_a_file(word: str) -> bool:
    try:
        return word.startswith("/") and Path(word).is_file()
    except OSError:
        return False
