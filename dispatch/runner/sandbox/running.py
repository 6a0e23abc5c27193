"""A running sandbox, in which commands share a network and a temporary folder."""

import asyncio
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from subprocess import DEVNULL, PIPE

from dispatch.runner.failure import RunFailed
from dispatch.runner.folders import remove
from dispatch.runner.gateway import authority
from dispatch.runner.gateway.hosts import Host
from dispatch.runner.gateway.proxy import EgressProxy, machine_variables
from dispatch.runner.sandbox import confine
from dispatch.runner.sandbox.child import Child
from dispatch.runner.sandbox.view import INSIDE, PYTHON, FileView

GRACE = 10
"""Seconds for killed processes to be gone."""


@dataclass(frozen=True, kw_only=True)
class SandboxSpec:
    view: FileView | None
    """None confines nothing: processes are still watched and ended."""
    proxy: EgressProxy | None
    """None leaves the Machine's network open."""
    cwd: Path
    home: Path
    scratch: Path
    """A folder of Hostler's own, for as long as the sandbox runs."""
    env: Mapping[str, str]
    lock: int | None = None
    """A descriptor that stays open until the last process has gone, even if Hostler dies first."""
    max_processes: int | None = None
    """Past this, no process or thread starts. Only in Linux's sandbox, and the kernel exempts root."""


def program(module: str) -> list[str]:
    """The command line of one of Hostler's own. It is imported, so that its cached bytecode is used."""
    start = f"import sys; sys.path.append(sys.argv.pop(1)); from {module} import main; main()"
    return [str(PYTHON), "-I", "-S", "-B", "-X", "utf8", "-c", start, str(INSIDE)]


class Sandbox:
    def __init__(
        self,
        init_socket: socket.socket,
        process: asyncio.subprocess.Process,
        spec: SandboxSpec,
        env: Mapping[str, str],
    ) -> None:
        self.pid = process.pid
        """Of the process above all of the sandbox's own."""
        self.has_namespaces = bool(spec.view) and confine.LINUX
        self.proxy = spec.proxy if spec.view else None
        """Its only way out. None where it has the Machine's network."""
        self._init_socket = init_socket
        self._process = process
        self._cwd = spec.cwd
        self.env = dict(env)
        """What every command gets."""

    def kill(self) -> None:
        """End every process at once, where the kernel can. Elsewhere they end as the sandbox closes."""
        if self.has_namespaces:
            with suppress(ProcessLookupError):
                self._process.kill()

    @asynccontextmanager
    async def launch(
        self, argv: Sequence[str], env: Mapping[str, str], /, *, service: bool = False
    ) -> AsyncIterator[Child]:
        """Leaving the block ends every process that the command started."""
        with closing(Child()) as child:
            await child.start(self._init_socket, argv, self.env | dict(env), self._cwd, service=service)
            try:
                yield child
            finally:
                child.kill()
                with suppress(TimeoutError):
                    async with asyncio.timeout(GRACE):
                        await child.wait()


async def _receive(init_socket: socket.socket) -> tuple[bytes, list[int]]:
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    loop.add_reader(init_socket.fileno(), readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(init_socket.fileno())
    return socket.recv_fds(init_socket, 1, 1)[:2]


async def _open_doors(
    init_socket: socket.socket, proxy: EgressProxy, doors: Mapping[str, Host | None], authorities: Path
) -> dict[str, str]:
    """Serve the sockets that the sandbox's init listens on. Returns the variables that name the proxy."""
    variables = {}
    for door in doors.values():
        for fd in (await _receive(init_socket))[1]:
            listener = socket.socket(fileno=fd)
            if door is None:
                variables = proxy.variables(listener.getsockname()[1], authorities)
            await proxy.serve(listener, door)
    return variables


async def _close(init_socket: socket.socket, process: asyncio.subprocess.Process) -> None:
    init_socket.close()
    try:
        async with asyncio.timeout(GRACE):
            await process.communicate()
    except TimeoutError:
        process.kill()
        await process.wait()


async def _confinement(spec: SandboxSpec, stack: AsyncExitStack) -> tuple[list[str], Path]:
    """What goes before the sandbox's init's command line, and the temporary folder."""
    online = spec.proxy is None
    if spec.view and confine.LINUX:
        return confine.bubblewrap(spec.view, spec.scratch, spec.home, online=online), Path("/tmp")
    tmp = spec.scratch / "tmp"
    await remove(tmp)
    tmp.mkdir()
    stack.push_async_callback(remove, tmp)
    return confine.seatbelt(spec.view, tmp, online=online) if spec.view else [], tmp


@asynccontextmanager
async def open_sandbox(spec: SandboxSpec) -> AsyncIterator[Sandbox]:
    proxy = spec.proxy if spec.view else None
    doors: dict[str, Host | None] = {}
    if proxy:
        # Seatbelt shares the Machine's loopback, so there the doors are open already.
        doors = {**(proxy.doors() if confine.LINUX else {}), "127.0.0.1:0": None}
    spec.scratch.mkdir(exist_ok=True)
    authorities = spec.scratch / "authorities"
    authority.write(authorities, with_hostlers=proxy is not None)
    if spec.view:
        spec = replace(spec, view=replace(spec.view, readable=[*spec.view.readable, authorities]))
    async with AsyncExitStack() as stack:
        prefix, tmp = await _confinement(spec, stack)
        argv = [*prefix, *program("sandbox_init"), *doors]
        # Outside a user namespace the kernel would count all of this user's processes.
        most = spec.max_processes if spec.view and confine.LINUX else None
        init_socket, theirs = socket.socketpair()
        stack.enter_context(init_socket)
        try:
            with theirs:
                process = await asyncio.create_subprocess_exec(
                    *argv,
                    env={"LC_ALL": "C", "MAX_PROCESSES": str(most or "")},
                    stdin=theirs.fileno(),
                    stdout=DEVNULL if spec.lock is None else spec.lock,
                    stderr=PIPE,
                    start_new_session=True,
                )
        except OSError as error:
            raise _unavailable(f"{Path(argv[0]).name}: {error.strerror}") from None
        stack.push_async_callback(_close, init_socket, process)
        if proxy:
            stack.push_async_callback(proxy.close)
            network = await _open_doors(init_socket, proxy, doors, authorities)
        else:
            network = machine_variables(authorities)
        if (await _receive(init_socket))[0] != b".":
            raise _unavailable((await process.communicate())[1].decode(errors="replace").strip()[-500:])
        own = {"HOME": str(spec.home), "TMPDIR": str(tmp), "USER": confine.USER, "LANG": "C.UTF-8"}
        yield Sandbox(init_socket, process, spec, own | network | dict(spec.env))


def _unavailable(reason: str) -> RunFailed:
    return RunFailed("sandbox_unavailable", f"The sandbox does not start ({reason}). {confine.REMEDY}")
