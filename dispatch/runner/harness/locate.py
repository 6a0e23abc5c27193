"""Where each agent program is, found without importing its SDK."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from dispatch.runner.harness.base import Assignment, ProgramNeeds
from dispatch.runner.scripts import is_file, is_script
from dispatch.runner.spec import AgentSpec

ENDPOINTS = {"claude": "https://api.anthropic.com", "codex": "https://api.openai.com/v1"}
KEY_VARIABLES = {"api.anthropic.com": "ANTHROPIC_API_KEY", "api.openai.com": "OPENAI_API_KEY"}
"""Where programs look for these providers' keys."""
BUNDLED = {"claude": ("claude_agent_sdk", "_bundled/claude"), "codex": ("codex_cli_bin", "bin/codex")}
ALWAYS_SHOWN = ("/usr", "/bin", "/sbin", "/lib")
FULL_PATH = re.compile(r"""(?<![^\s'"`;|&(=])/[^\s'"`;|&<>()]+""")
REMEDIES = {
    "claude": "Claude Code is not installed: claude-agent-sdk has no build of it for this platform.",
    "codex": "Codex is not installed. Add the extra: in Hostler's clone, pip install '.[codex]'.",
}


def endpoint(agent: AgentSpec) -> str | None:
    in_env = agent.env.get("ANTHROPIC_BASE_URL") if agent.harness == "claude" else None
    return in_env or agent.base_url or ENDPOINTS.get(agent.harness)


def bearer(agent: AgentSpec, key: str | None) -> str | None:
    """Many gateways for Claude Code read their own key from `Authorization`, and not from `x-api-key`."""
    return key if agent.base_url and key and not key.startswith("sk-ant-") else None


def missing(agent: AgentSpec) -> str | None:
    """Why the program cannot start on this Machine."""
    path = program(agent)
    if agent.harness in BUNDLED:
        return None if path else REMEDIES[agent.harness]
    name = agent.command[0]
    subject = f"The program {name!r} of Credential {agent.credential}"
    if path and path.is_absolute() and _shebang(path).endswith("\r"):
        return f"{subject} has Windows line ends, so its `#!` line cannot be followed. Save it with LF."
    if path:
        return None
    if name.startswith("/") and is_file(Path(name)):
        return f"{subject} is not executable. Run `chmod +x` on it."
    if " " in name and not name.startswith("/"):
        return f"{subject} was not found. In `command`, write each argument as a string of its own."
    return f"{subject} was not found. Install it, or write its full path in `command`."


def needs(agent: AgentSpec) -> ProgramNeeds:
    url = endpoint(agent)
    return ProgramNeeds(
        _beyond_the_system(_own(agent)), (url,) if url else (), _beyond_the_system(_named(agent))
    )


def program(agent: AgentSpec) -> Path | None:
    """A relative path is a program in the checkout."""
    if agent.harness in BUNDLED:
        package, path = BUNDLED[agent.harness]
        folder = _package(package)
        return folder / path if folder and (folder / path).is_file() else None
    name = agent.command[0]
    if "/" in name and not name.startswith("/") and " " not in name:
        return Path(name)
    found = shutil.which(name, path=agent.env.get("PATH"))
    if not found:
        return None
    # npm links a package's program into bin/, and it finds its other files from where it really is.
    real = Path(found).resolve()
    return real if "node_modules" in real.parts else Path(found).absolute()


def command_line(agent: AgentSpec) -> list[str]:
    path = program(agent)
    return [str(path) if path and path.is_absolute() else agent.command[0], *agent.command[1:]]


def variables(assignment: Assignment) -> dict[str, str | None]:
    """What a program of the operator's choosing is told."""
    agent = assignment.agent
    usual = KEY_VARIABLES.get(urlsplit(agent.base_url or "").hostname or "")
    return {
        usual or "HOSTLER_MODEL_KEY": assignment.key,
        agent.key_env or "HOSTLER_MODEL_KEY": assignment.key,
        "HOSTLER_MODEL_KEY": assignment.key,
        "HOSTLER_BASE_URL": assignment.base_url,
        "HOSTLER_MODEL": agent.model,
        "HOSTLER_EFFORT": agent.effort,
        "HOSTLER_ISSUE": assignment.issue,
    }


@cache
def _package(name: str) -> Path | None:
    spec = find_spec(name)
    return Path(spec.origin).resolve().parent if spec and spec.origin else None


def _beyond_the_system(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(path for path in dict.fromkeys(paths) if not any(map(path.is_relative_to, ALWAYS_SHOWN)))


def _own(agent: AgentSpec) -> list[Path]:
    path = program(agent)
    if agent.harness in BUNDLED:
        return [path.parents[1]] if path else []
    return _to_run(path) if path and path.is_absolute() else []


def _named(agent: AgentSpec) -> Iterator[Path]:
    """Scripts, also those inside a shell's command line, and arguments that are files outside the home."""
    for word in agent.command[1:]:
        whole = [Path(word)] if word.startswith("/") else []
        for path in (*whole, *map(Path, FULL_PATH.findall(word))):
            if is_script(path):
                yield from _to_run(path)
        yield from (path for path in whole if is_file(path) and not _is_at_home(path))


def _is_at_home(path: Path) -> bool:
    return path.resolve().is_relative_to(Path.home().resolve())


def _shebang(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        if file.read(2) == b"#!":
            return file.readline(1024).decode(errors="replace").removesuffix("\n")
    return ""


def _to_run(path: Path) -> list[Path]:
    interpreters = [Path(word) for word in _shebang(path).split()[:1] if word.startswith("/")]
    return [file for each in (path, *interpreters) for file in (*_files(each), *_files(each.resolve()))]


def _files(path: Path) -> list[Path]:
    """A program's own files: never simply its folder, which may be the one that holds the keys."""
    if "node_modules" in path.parts:
        return [Path(*path.parts[: path.parts.index("node_modules") + 1])]
    prefix = path.parent.parent
    # pyenv and its kin put a shim on PATH, which has the manager choose among the versions that it holds.
    if path.parent.name == "shims" and (prefix / "versions").is_dir():
        return [prefix]
    if (prefix / "pyvenv.cfg").is_file():
        python = (prefix / "bin" / "python").resolve()
        base = [] if python.is_relative_to(prefix) else [python.parent, *_files(python)]
        return [prefix / "pyvenv.cfg", prefix / "bin", prefix / "lib", *base]
    return [path, prefix / "lib"] if (prefix / "lib" / path.name / "os.py").is_file() else [path]
