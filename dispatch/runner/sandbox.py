"""A running sandbox, in which commands share a network and a temporary folder."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

from dispatch.runner import confine
from dispatch.runner.child import Child
from dispatch.runner.failure import RunFailed
from dispatch.runner.folders import remove
from dispatch.runner.git import PROXIES
from dispatch.runner.network import Gate, Host
from dispatch.runner.view import INSIDE, PYTHON, View

GRACE = 10
"""Seconds for killed processes to be gone."""


@dataclass(frozen=True, kw_only=True)
class Terms:
    view: View | None
    """None confines nothing: processes are still watched and ended."""
    gate: Gate | None
    """None leaves the Machine's network open."""
    cwd: Path
    home: Path
    scratch: Path
    """A folder of Hostler's own, for as long as the sandbox runs."""
    env: Mapping[str, str]
    lock: int | None = None
    """A descriptor that stays open until the last process has gone, even if Hostler dies first."""


def program(name: str) -> list[str]:
    return [str(PYTHON), "-I", "-S", "-X", "utf8", str(INSIDE / f"{name}.py")]


class Sandbox:
    def __init__(self, warden: socket.socket, cwd: Path, env: Mapping[str, str]) -> None:
        self._warden = warden
        self._cwd = cwd
        self._env = dict(env)

    @asynccontextmanager
    async def launch(
        self, argv: Sequence[str], env: Mapping[str, str], /, *, service: bool = False
    ) -> AsyncIterator[Child]:
        """Leaving the block ends every process that the command started."""
        child = Child()
        await child.start(self._warden, argv, self._env | dict(env), self._cwd, service=service)
        try:
            yield child
        finally:
            child.kill()
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(GRACE):
                        await child.wait()
            finally:
                child.release()


async def _receive(warden: socket.socket) -> tuple[bytes, list[int]]:
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    loop.add_reader(warden.fileno(), readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(warden.fileno())
    return socket.recv_fds(warden, 1, 1)[:2]


async def _open_doors(warden: socket.socket, gate: Gate, doors: Mapping[str, Host | None]) -> dict[str, str]:
    """Serve the sockets that the warden listens on. Returns the variables that name the proxy."""
    variables = {}
    for door in doors.values():
        for fd in (await _receive(warden))[1]:
            listener = socket.socket(fileno=fd)
            if door is None:
                variables = gate.variables(listener.getsockname()[1])
            await gate.serve(listener, door)
    return variables


async def _close(warden: socket.socket, process: asyncio.subprocess.Process) -> None:
    warden.close()
    try:
        async with asyncio.timeout(GRACE):
            await process.communicate()
    except TimeoutError:
        process.kill()
        await process.wait()


async def _confinement(terms: Terms, stack: AsyncExitStack) -> tuple[list[str], Path]:
    """What goes before the warden's command line, and the temporary folder."""
    online = terms.gate is None
    terms.scratch.mkdir(exist_ok=True)
    if terms.view and confine.LINUX:
        return confine.bubblewrap(terms.view, terms.scratch, terms.home, online=online), Path("/tmp")
    tmp = terms.scratch / "tmp"
    await remove(tmp)
    tmp.mkdir()
    stack.push_async_callback(remove, tmp)
    return confine.seatbelt(terms.view, tmp, online=online) if terms.view else [], tmp


@asynccontextmanager
async def open_sandbox(terms: Terms) -> AsyncIterator[Sandbox]:
    gate = terms.gate if terms.view else None
    doors: dict[str, Host | None] = {}
    if gate:
        # Seatbelt shares the Machine's loopback, so there the doors are open already.
        doors = {**(gate.doors() if confine.LINUX else {}), "127.0.0.1:0": None}
    async with AsyncExitStack() as stack:
        prefix, tmp = await _confinement(terms, stack)
        argv = [*prefix, *program("warden"), *doors]
        warden, theirs = socket.socketpair()
        stack.enter_context(warden)
        try:
            with theirs:
                process = await asyncio.create_subprocess_exec(
                    *argv,
                    env={"LC_ALL": "C"},
                    stdin=theirs.fileno(),
                    stdout=DEVNULL if terms.lock is None else terms.lock,
                    stderr=PIPE,
                    start_new_session=True,
                )
        except OSError as error:
            raise _unavailable(f"{Path(argv[0]).name}: {error.strerror}") from None
        stack.push_async_callback(_close, warden, process)
        if gate:
            stack.push_async_callback(gate.close)
            network = await _open_doors(warden, gate, doors)
        else:
            network = {name: os.environ[name] for name in PROXIES if name in os.environ}
        if (await _receive(warden))[0] != b".":
            raise _unavailable((await process.communicate())[1].decode(errors="replace").strip()[-500:])
        own = {"HOME": str(terms.home), "TMPDIR": str(tmp), "USER": confine.USER, "LANG": "C.UTF-8"}
        yield Sandbox(warden, terms.cwd, own | network | dict(terms.env))


def _unavailable(reason: str) -> RunFailed:
    return RunFailed("sandbox_unavailable", f"The sandbox does not start ({reason}). {confine.REMEDY}")
