"""The sandbox's first process: starts commands for Hostler, and leaves none of them behind.

Its stdin is a socket to Hostler. It first sends a listening socket for each ADDRESS:PORT in its
arguments; then each message brings a command's pipes: orders, news, stdin, stdout and stderr. When the socket
closes, as it also does when Hostler is killed, every process below this one is killed.

Every Run waits for this file's imports, so it does without `pathlib`, `socket`, `signal` and `ctypes`.
"""

# ruff: noqa: PTH115, PTH123, PTH208
import _ctypes
import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import resource
import select
import sys

LINUX = sys.platform == "linux"
PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 4, 36
TCP_LISTEN, UNIX_ACCEPTS = "0A", "00010000"
POLL = 0.02


class CFunction(_ctypes.CFuncPtr):
    _flags_, _restype_ = _ctypes.FUNCFLAG_CDECL, None


def adopt_orphans() -> None:
    """A process that detaches itself comes back as a child; and no command can read or trace this one."""
    if LINUX:
        prctl = CFunction(_ctypes.dlsym(_ctypes.dlopen(None), "prctl"))  # type: ignore[arg-type]
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)


def set_limits() -> None:
    """Backstops for what grows faster than Hostler's watchdog looks."""
    if most := int(os.environ.get("MAX_PROCESSES") or 0):
        hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        most = most if hard == resource.RLIM_INFINITY else min(most, hard)
        resource.setrlimit(resource.RLIMIT_NPROC, (most, most))
    try:
        with open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")  # when memory runs out, the kernel kills these before the server
    except OSError:
        pass


def lines(path: str) -> list[str]:
    try:
        with open(path, encoding="latin-1") as file:
            return file.readlines()
    except OSError:
        return []


def parents() -> dict[int, int]:
    if not LINUX:
        with os.popen("/bin/ps -A -o pid= -o ppid=") as listing:
            return {int(pid): int(parent) for pid, parent in map(str.split, listing)}
    stats = {int(pid): "".join(lines(f"/proc/{pid}/stat")) for pid in os.listdir("/proc") if pid.isdigit()}
    return {pid: int(stat.rpartition(")")[2].split()[1]) for pid, stat in stats.items() if stat}


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in parents().items():
        children.setdefault(parent, []).append(pid)
    found = [os.getpid()]
    for pid in found:
        found.extend(children.pop(pid, ()))
    return found[1:]


def send_signal(pid: int, number: int) -> None:
    try:  # noqa: SIM105
        os.kill(pid, number)
    except OSError:
        pass


def reap() -> tuple[dict[int, int], bool]:
    """The exit status of each child that has ended, and whether any is left."""
    ended = {}
    try:
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
    except ChildProcessError:
        return ended, False
    return ended, True


def kill_all() -> None:
    while reap()[1]:
        for pid in descendants():
            send_signal(pid, _signal.SIGKILL)
        select.select([], [], [], 0.001)


def listening(group: int) -> bool:
    """Whether a process below this one accepts connections."""
    if not LINUX:
        return os.system(f"/usr/sbin/lsof -a -g {group} -iTCP -sTCP:LISTEN >/dev/null 2>&1") == 0
    tcp = map(str.split, lines("/proc/net/tcp") + lines("/proc/net/tcp6"))
    inodes = [row[9] for row in tcp if row[3] == TCP_LISTEN]
    inodes += [row[6] for row in map(str.split, lines("/proc/net/unix")) if row[3:4] == [UNIX_ACCEPTS]]
    sockets = {f"socket:[{inode}]" for inode in inodes}
    for pid in descendants():
        try:
            if any(os.readlink(fd.path) in sockets for fd in os.scandir(f"/proc/{pid}/fd")):
                return True
        except OSError:
            continue
    return False


def wake_on_exits() -> int:
    """A descriptor that becomes readable when a child ends."""
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    _signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    return readable


def tell(fd: int, line: str) -> None:
    try:  # noqa: SIM105
        os.write(fd, f"{line}\n".encode())
    except OSError:
        pass


def spawn(argv: list[str], env: dict[str, str], cwd: str, stdio: list[int]) -> int:
    if pid := os.fork():
        return pid
    try:
        os.setsid()
        for target, fd in enumerate(stdio):
            os.dup2(fd, target)
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
            _signal.signal(number, _signal.SIG_DFL)
        os.chdir(cwd)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        tell(2, f"{argv[0]} could not be started: {error}")
    finally:
        os._exit(127)


def keep(orders: int, news: int, stdio: list[int]) -> None:
    """Run one command, and pass signals on to it, until it ends or its orders do."""
    adopt_orphans()
    with open(orders, "rb", buffering=0, closefd=False) as pipe:
        size, spec = int(pipe.readline()), b""
        while len(spec) < size and (piece := pipe.read(size - len(spec))):
            spec += piece
    argv, env, cwd, service = marshal.loads(spec)
    exits = wake_on_exits()
    pid = spawn(argv, env, cwd, stdio)
    for fd in stdio:
        os.close(fd)
    status, starting = None, service
    # A service that exits 0 has put itself in the background, and stays.
    while status is None or (service and status == 0):
        if starting and (status == 0 or listening(pid)):
            starting = False
            tell(news, "ready")
        readable = select.select([orders, exits], [], [], POLL if starting else None)[0]
        if exits in readable:
            os.read(exits, 4096)
            status = reap()[0].get(pid, status)
        elif orders in readable:
            number = os.read(orders, 1)
            if not number or number[0] == _signal.SIGKILL or status is not None:
                break
            send_signal(pid, number[0])
    if not LINUX:
        send_signal(-pid, _signal.SIGKILL)
    kill_all()
    tell(news, str(-_signal.SIGKILL if status is None else status))


def listen(hostler: _socket.socket, addresses: list[str]) -> None:
    """Hostler accepts on these itself: that is the only way out of the sandbox's network."""
    for address in addresses:
        host, _, port = address.rpartition(":")
        try:
            door = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
            door.bind((host, int(port)))
            door.listen(128)
        except OSError:
            hostler.send(b"-")
            continue
        fd = door.fileno().to_bytes(4, sys.byteorder)
        hostler.sendmsg([b"+"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, fd)])
        door.close()
    hostler.send(b".")


def serve(hostler: _socket.socket) -> None:
    exits = wake_on_exits()
    while True:
        if exits in select.select([hostler.fileno(), exits], [], [])[0]:
            os.read(exits, 4096)
            reap()
            continue
        message, attached, _, _ = hostler.recvmsg(1, _socket.CMSG_SPACE(20))
        if not message:
            return
        fds = list(memoryview(attached[0][2]).cast("i"))
        for fd in fds:
            os.set_inheritable(fd, False)
        if not os.fork():
            try:
                hostler.close()
                keep(fds[0], fds[1], fds[2:])
            finally:
                os._exit(0)
        for fd in fds:
            os.close(fd)


def main() -> None:
    set_limits()
    adopt_orphans()
    # A service manager signals the whole group; Hostler must get to pause the agent first.
    for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
        _signal.signal(number, _signal.SIG_IGN)
    hostler = _socket.socket(fileno=os.dup(0))
    try:
        listen(hostler, sys.argv[1:])
        serve(hostler)
    finally:
        kill_all()
        os._exit(0)
