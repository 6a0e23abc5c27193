"""An agent's process, read in bounded memory however much it prints."""

import asyncio
import codecs
import json
import signal
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from dispatch.runner.harness.base import Assignment, HarnessError
from dispatch.runner.harness.progress import ending

Json = dict[str, Any]
CHUNK = 65_536
MAX_MESSAGE = 8 * 1024 * 1024
MAX_COMPLAINT = 2_000
EXIT_WAIT = 5
SIGNALS = {number.value: number.name for number in signal.Signals}


async def chunks(stream: asyncio.StreamReader) -> AsyncIterator[str]:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    while data := await stream.read(CHUNK):
        yield decoder.decode(data)


async def line_batches(stream: asyncio.StreamReader, limit: int) -> AsyncIterator[str]:
    """Whole lines, as many at a time as have arrived. A line well over `limit` loses its middle."""
    parts: list[str] = []
    size = 0
    async for chunk in chunks(stream):
        whole, newline, rest = chunk.rpartition("\n")
        if newline:
            yield "".join([*parts, whole, newline])
            parts, size = [], 0
        if size <= limit:
            parts.append(rest)
            size += len(rest)
    if size:
        yield "".join(parts)


class Program:
    """Speaks JSON, one message a line, which all three agent protocols do."""

    def __init__(self, name: str, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self.name = name
        self.process = process
        self.stdin, self.stdout, self.stderr = process.stdin, process.stdout, process.stderr
        self.complaint = ""
        """The end of its stderr."""
        self.listener: asyncio.Task[None] | None = None
        self._messages = self._read()

    async def write(self, text: str) -> None:
        # A program that has died is explained by its exit status, which the reader is about to find.
        with suppress(ConnectionError, RuntimeError):
            self.stdin.write(text.encode(errors="replace"))
            await self.stdin.drain()

    async def send(self, message: Json) -> None:
        await self.write(json.dumps(message) + "\n")

    async def receive(self) -> Json | None:
        return await anext(self._messages, None)

    async def close(self) -> None:
        self.stdin.close()

    async def finish(self) -> None:
        """Give it a moment to save its Thread and leave."""
        await self.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(EXIT_WAIT):
                await self.process.wait()
                if self.listener:
                    await asyncio.wait([self.listener])

    async def death(self) -> HarnessError:
        """Why it ended with its work unfinished."""
        await self.finish()
        status = self.process.returncode
        words = ending(self.complaint, MAX_COMPLAINT)
        # The first line stands for the failure in tables, and that of a traceback says nothing.
        said = f"\n\n{words}" if "\n" in words else words and f" It said: {words}"
        # The sandbox, like a shell, passes on a death by signal N as 128 + N.
        if status and (name := SIGNALS.get(-status) or SIGNALS.get(status - 128)):
            return HarnessError("agent_killed", f"{self.name} was killed by {name}.{said}")
        how = f"exited with status {status}" if status else "stopped before it had finished"
        return HarnessError("agent_failed", f"{self.name} {how}.{said}")

    async def listen(self, on_stderr: Callable[[str], str]) -> None:
        async for lines in line_batches(self.stderr, CHUNK):
            self.complaint = (self.complaint + on_stderr(lines))[-2 * MAX_COMPLAINT :]

    async def _read(self) -> AsyncIterator[Json]:
        async for lines in line_batches(self.stdout, MAX_MESSAGE):
            for line in lines.split("\n"):
                if line.startswith("{"):
                    with suppress(ValueError, RecursionError):
                        yield json.loads(line)


@asynccontextmanager
async def started(
    assignment: Assignment,
    name: str,
    argv: Sequence[str],
    env: Mapping[str, str | None],
    on_stderr: Callable[[str], str] = str,
) -> AsyncIterator[Program]:
    """The Credential's own `env` has the last word."""
    variables = {key: value for key, value in env.items() if value is not None} | assignment.agent.env
    async with assignment.launch(argv, variables) as process:
        program = Program(name, process)
        program.listener = asyncio.create_task(program.listen(on_stderr))
        try:
            yield program
        finally:
            program.listener.cancel()
            await asyncio.wait([program.listener])
