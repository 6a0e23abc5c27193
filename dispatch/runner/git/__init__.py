"""Runs git on repositories that only Hostler has written to."""

import asyncio
import os
import re
import signal
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO

Stream = int | IO[bytes]
OLDEST = (2, 38)
"""The first version that merges without a checkout."""
REMEDY = "install git {}.{} or later".format(*OLDEST)
CHUNK = 1 << 16
INHERITED = ("PATH", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
PROXIES = ("https_proxy", "http_proxy", "all_proxy", "no_proxy", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
CONFIG = {
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
}


class GitError(Exception):
    def __init__(self, message: str, status: int = 128, output: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.output = output
        self.disk_full = "No space left on device" in message


def _environment(config: Mapping[str, str]) -> dict[str, str]:
    """Nothing of the operator's git config applies, and settings stay off the command line."""
    env = {name: os.environ[name] for name in (*INHERITED, *PROXIES) if name in os.environ}
    if "SSL_CERT_FILE" in env:
        env.setdefault("GIT_SSL_CAINFO", env["SSL_CERT_FILE"])  # git built on GnuTLS reads only its own name
    settings = CONFIG | dict(config)
    for index, (key, value) in enumerate(settings.items()):
        env[f"GIT_CONFIG_KEY_{index}"], env[f"GIT_CONFIG_VALUE_{index}"] = key, value
    return env | {
        "GIT_CONFIG_COUNT": str(len(settings)),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "HOME": os.devnull,
        "LC_ALL": "C",
    }


@asynccontextmanager
async def _started(
    git_dir: Path, args: tuple[str, ...], env: Mapping[str, str], stdin: Stream, stdout: Stream = PIPE
) -> AsyncIterator[asyncio.subprocess.Process]:
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            f"--git-dir={git_dir}",
            *args,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise GitError(f"git could not be started ({error.strerror}); {REMEDY}") from None
    try:
        yield process
    finally:
        if process.returncode is None:
            # SIGTERM lets git remove its lock files.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGTERM)
            await process.communicate()


def _check(args: tuple[str, ...], status: int | None, output: bytes, errors: bytes) -> None:
    if status:
        said = errors.decode(errors="replace").strip()[-2000:]
        raise GitError(f"git {args[0]} failed: {said}", status, output.decode(errors="replace"))


async def run(
    git_dir: Path,
    *args: str,
    stdin: bytes | IO[bytes] = b"",
    stdout: Stream = PIPE,
    config: Mapping[str, str] = {},
    env: Mapping[str, str] = {},
) -> bytes:
    source = PIPE if isinstance(stdin, bytes) else stdin
    async with _started(git_dir, args, _environment(config) | dict(env), source, stdout) as process:
        if process.stdin and not stdin:
            process.stdin.close()
        output, errors = await process.communicate(stdin if stdin and isinstance(stdin, bytes) else None)
    _check(args, process.returncode, output or b"", errors)
    return output or b""


@asynccontextmanager
async def reading(
    git_dir: Path, *args: str, env: Mapping[str, str] = {}
) -> AsyncIterator[asyncio.StreamReader]:
    """For output too large to hold. A failure is raised only if all of it was read."""
    async with _started(git_dir, args, _environment({}) | dict(env), DEVNULL) as process:
        assert process.stdout
        yield process.stdout
        if process.stdout.at_eof():
            _, errors = await process.communicate()
            _check(args, process.returncode, b"", errors)


async def version(folder: Path) -> tuple[str, bool]:
    """What git calls itself, and whether that is new enough."""
    said = (await run(folder, "--version")).decode(errors="replace").strip()
    return said, tuple(map(int, re.findall(r"\d+", said)[:2])) >= OLDEST


def create(git_dir: Path, head: str, config: str) -> None:
    """What `git init` does, without a process and without the operator's templates."""
    for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info", "hooks"):
        (git_dir / folder).mkdir(parents=True, exist_ok=True)
    (git_dir / "config").write_text(config, encoding="utf-8")
    (git_dir / "HEAD").write_text(f"{head}\n", encoding="utf-8")
