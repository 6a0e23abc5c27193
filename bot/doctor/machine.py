"""This Machine: git, the sandbox, the disk, a server that runs here, and the way to Temporal."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from bot.cli.client import ApiClient
from bot.doctor.finding import Finding, fault, ok, refused, warning
from dispatch.refusal import Refusal
from dispatch.remote.remotes import NO_ENGINE, NO_LIBRARY, address_of
from dispatch.runner import git
from dispatch.runner.local import Runner
from dispatch.runner.sandbox import confine
from dispatch.settings import LOCAL, Settings

PATIENCE = 10
USERNS_SYSCTL = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
USERNS_REMEDY = (
    "This host's AppArmor restricts user namespaces, as Ubuntu 24.04 does, and Docker's apparmor=unconfined "
    'does not lift that. Load the profile under "Ubuntu 24.04" in docs/operating.md, and restart Hostler.'
)


async def check_git(scratch: Path) -> Finding:
    try:
        said, will_do = await git.version(scratch)
    except git.GitError as error:
        return refused("git", error.message, git.REMEDY)
    if not will_do:
        return fault("git", f"{said} is too old", git.REMEDY)
    return ok("git", said)


async def check_sandbox(runner: Runner, settings: Settings) -> AsyncIterator[Finding]:
    modes = {name: settings.project(name).sandbox for name in settings.projects}
    modes = {"[defaults]": settings.defaults.sandbox} | modes
    if unconfined := [name for name, mode in modes.items() if mode == "none"]:
        text = f"agents have all of Hostler's own access, its keys included, under {', '.join(unconfined)}"
        yield warning("sandbox", text, 'remove sandbox = "none"')
    if len(unconfined) < len(modes):
        await runner.probe()
        if why := runner.unavailable_reason(sandboxed=True):
            yield fault("sandbox", why.text.removesuffix(confine.REMEDY).strip(), _sandbox_remedy())
        else:
            yield ok("sandbox", "it starts, runs git and hides the data folder")


def _sandbox_remedy() -> str:
    is_restricted = USERNS_SYSCTL.exists() and USERNS_SYSCTL.read_text(encoding="ascii").strip() == "1"
    return USERNS_REMEDY if is_restricted and shutil.which("bwrap") else confine.REMEDY


def nearest_folder(folder: Path) -> Path:
    """The data folder, or where the first `serve` would make it."""
    return next(path for path in (folder, *folder.parents) if os.path.lexists(path))


def is_usable(folder: Path) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)  # noqa: PTH112 (it never raises)


def check_disk(settings: Settings) -> Finding:
    folder, least = nearest_folder(settings.server.data_dir), settings.fleet.min_free_disk_mb
    if not is_usable(folder):
        remedy = "run Hostler and this command as the folder's owner, or change server.data_dir"
        return fault("disk", f"{folder} is not a folder that this user can write to", remedy)
    free = shutil.disk_usage(folder).free >> 20
    if free < least:
        text = f"{folder} has {free:,} MB free, and Runs wait below {least:,} MB"
        return fault("disk", text, "free some space, or lower fleet.min_free_disk_mb")
    return ok("disk", f"{folder} has {free:,} MB free")


async def check_server(server: tuple[str, str] | None) -> AsyncIterator[Finding]:
    """A service has its own environment and limits, so it can fail where this command does not."""
    if server is None:
        yield ok("server", "not running")
        return
    client = ApiClient(*server)
    client.patience = PATIENCE
    try:
        status = await asyncio.to_thread(client.get, "/api/status")
    except Refusal as refusal:
        yield fault("server", refusal.message, "read the server's log, and restart it")
        return
    yield ok("server", f"running at {client.url}")
    notes = [f"Machine {each['name']}: {each['note']}" for each in status["machines"] if each["note"]]
    notes += status["parked"].values()
    for note in (*status["problems"], *notes):
        yield warning("server", note, "see `hostler status`")


async def check_engine(settings: Settings) -> AsyncIterator[Finding]:
    if (engine := settings.engine) is None:
        if others := ", ".join(name for name in settings.machines if name != LOCAL):
            yield fault("engine", NO_ENGINE.text, f"add [engine] with Temporal's address, or remove {others}")
        return
    try:
        from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
        from temporalio.service import RPCError

        from dispatch.remote.connection import connect
    except ImportError:
        yield fault("engine", NO_LIBRARY.text, "in Hostler's clone, pip install '.[temporal]'")
        return
    place = f"the namespace {engine.namespace} of Temporal at {engine.address}"
    try:
        async with asyncio.timeout(PATIENCE):
            client = await connect(address_of(engine), "hostler doctor")
            await client.workflow_service.describe_namespace(
                DescribeNamespaceRequest(namespace=engine.namespace)
            )
    except (RuntimeError, TimeoutError, ValueError, RPCError) as error:
        remedy = "start Temporal, or correct the address, namespace, tls and API key under [engine]"
        yield fault("engine", f"{place} cannot be reached", remedy, str(error))
    else:
        yield ok("engine", f"{place} answers")
