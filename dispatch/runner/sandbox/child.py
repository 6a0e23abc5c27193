"""A command that the sandbox's init runs, with the interface of a process of Hostler's own."""

import asyncio
import marshal
import os
import signal
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

TAIL = 8000


class PipeEnd:
    """A pipe's end for the event loop, which closes its descriptor only while that is still this pipe.

    uvloop closes the descriptor itself, and then calls `close`. By then another thread may have opened
    something under the same number, and a plain file object would close that.
    """

    def __init__(self, fd: int) -> None:
        self._fd, self._pipe = fd, os.fstat(fd)

    def fileno(self) -> int:
        return self._fd

    def close(self) -> None:
        with suppress(OSError):
            if os.path.samestat(os.fstat(self._fd), self._pipe):
                os.close(self._fd)


class Child(asyncio.subprocess.Process):
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader

    def __init__(self) -> None:
        self.pid = 0
        """Its real one means nothing outside the sandbox."""
        self.ready = asyncio.Event()
        """For a service: it accepts connections, has gone to the background, or has ended."""
        self._status: int | None = None
        self._unopened: dict[int, PipeEnd] = {}
        self._writing: list[asyncio.WriteTransport] = []
        self._reading: list[asyncio.ReadTransport] = []

    async def start(
        self,
        init_socket: socket.socket,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        *,
        service: bool,
    ) -> None:
        """To be followed by `close`, even if it fails."""
        (their_orders, orders), (their_in, stdin) = os.pipe(), os.pipe()
        (news, their_news), (stdout, their_out), (stderr, their_err) = os.pipe(), os.pipe(), os.pipe()
        self._unopened = {fd: PipeEnd(fd) for fd in (orders, news, stdin, stdout, stderr)}
        theirs = [their_orders, their_news, their_in, their_out, their_err]
        try:
            socket.send_fds(init_socket, [b"+"], theirs)
        finally:
            for fd in theirs:
                os.close(fd)
        self._orders = await self._writer(orders)
        spec = marshal.dumps((list(argv), dict(env), str(cwd), service))
        self._orders.write(b"%d\n%s" % (len(spec), spec))
        self._following = asyncio.create_task(self._follow(await self._reader(news)))
        self.stdin = await self._writer(stdin)
        self.stdout, self.stderr = await self._reader(stdout), await self._reader(stderr)

    async def _writer(self, fd: int) -> asyncio.StreamWriter:
        loop, flow = asyncio.get_running_loop(), asyncio.StreamReaderProtocol(asyncio.StreamReader())
        transport, _ = await loop.connect_write_pipe(lambda: flow, self._unopened.pop(fd))
        self._writing.append(transport)
        return asyncio.StreamWriter(transport, flow, None, loop)

    async def _reader(self, fd: int) -> asyncio.StreamReader:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        transport, _ = await loop.connect_read_pipe(lambda: protocol, self._unopened.pop(fd))
        self._reading.append(transport)
        return reader

    async def _follow(self, news: asyncio.StreamReader) -> None:
        status: int = -signal.SIGKILL
        with suppress(OSError, ValueError):
            while (line := await news.readline()) == b"ready\n":
                self.ready.set()
            status = int(line)
        self._status = status
        self.ready.set()

    @property
    def returncode(self) -> int | None:
        return self._status

    async def wait(self) -> int:
        """Returns once the command and everything that it started have ended."""
        await asyncio.shield(self._following)
        assert self._status is not None
        return self._status

    def send_signal(self, signal: int) -> None:
        if self._status is None and not self._orders.is_closing():
            self._orders.write(bytes([signal]))

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    async def communicate(self, input: bytes | bytearray | memoryview | None = None) -> tuple[bytes, bytes]:  # noqa: A002
        """The end of each output only, since a command may print without limit."""
        self.stdin.write(input or b"")
        self.stdin.close()
        outputs = await asyncio.gather(tail(self.stdout, 1 << 22), tail(self.stderr))
        await self.wait()
        return outputs[0], outputs[1]

    def close(self) -> None:
        for transport in self._writing:
            if not transport.is_closing():
                transport.abort()
        for reading in self._reading:
            reading.close()
        for end in self._unopened.values():
            end.close()


async def tail(
    stream: asyncio.StreamReader, limit: int = TAIL, on_data: Callable[[bytes], None] = lambda _: None
) -> bytes:
    kept = b""
    while data := await stream.read(1 << 16):
        kept = (kept + data)[-limit:]
        on_data(data)
    on_data(b"")
    return kept
