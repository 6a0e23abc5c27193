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
        self._pipes: list[asyncio.BaseTransport] = []

    async def start(
        self,
        init_socket: socket.socket,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        *,
        service: bool,
    ) -> None:
        loop = asyncio.get_running_loop()
        channel, theirs = socket.socketpair()
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe(), os.pipe()
        stdin = os.fdopen(our_in, "wb", buffering=0)
        outputs = [os.fdopen(fd, "rb", buffering=0) for fd in (our_out, our_err)]
        fds = [theirs.detach(), their_in, their_out, their_err]
        try:
            socket.send_fds(init_socket, [b"+"], fds)
        finally:
            for fd in fds:
                os.close(fd)
        news, self._channel = await asyncio.open_unix_connection(sock=channel)
        spec = marshal.dumps((list(argv), dict(env), str(cwd), service))
        self._channel.write(b"%d\n%s" % (len(spec), spec))
        self._following = asyncio.create_task(self._follow(news))
        flow = asyncio.StreamReaderProtocol(asyncio.StreamReader())
        transport, _ = await loop.connect_write_pipe(lambda: flow, stdin)
        self.stdin = asyncio.StreamWriter(transport, flow, None, loop)
        self.stdout, self.stderr = asyncio.StreamReader(), asyncio.StreamReader()
        for reader, pipe in zip((self.stdout, self.stderr), outputs, strict=True):
            protocol = asyncio.StreamReaderProtocol(reader)
            self._pipes.append((await loop.connect_read_pipe(lambda: protocol, pipe))[0])  # noqa: B023

    async def _follow(self, news: asyncio.StreamReader) -> None:
        status: int = -signal.SIGKILL
        with suppress(OSError, ValueError):
            while (line := await news.readline()) == b"ready\n":
                self.ready.set()
            status = int(line)
        self._status = status
        self._channel.close()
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
        if self._status is None:
            self._channel.write(bytes([signal]))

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

    def release(self) -> None:
        if not self.stdin.transport.is_closing():
            self.stdin.transport.abort()
        for pipe in self._pipes:
            pipe.close()


async def tail(
    stream: asyncio.StreamReader, limit: int = TAIL, on_data: Callable[[bytes], None] = lambda _: None
) -> bytes:
    kept = b""
    while data := await stream.read(1 << 16):
        kept = (kept + data)[-limit:]
        on_data(data)
    on_data(b"")
    return kept
