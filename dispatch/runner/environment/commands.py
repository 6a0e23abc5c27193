"""The Project's own shell commands: `setup`, `verify` and its services."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from dispatch.runner.sandbox.child import TAIL, Child, tail
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.secrets import Secrets
from dispatch.runner.transcript import Transcript
from frontier.clock import Clock
from frontier.terminal_text import without_escapes

T = TypeVar("T")
SERVICE_DEADLINE = 60
SECRET_MARGIN = 4096
"""Read beyond what is shown, so that no secret is cut in two before it is removed."""


class CommandFailed(Exception):
    """Its text follows the command's name: how it ended, and the end of its output."""


def _shell(command: str) -> list[str]:
    # -e, so that in a command of several lines each one counts.
    return ["/bin/sh", "-ec", "exec 2>&1; " + command.replace("\r\n", "\n")]


def _ending(status: int | None) -> str:
    if status is None:
        return f"listened on no socket in {SERVICE_DEADLINE} seconds (if it never does, end it with `&`)"
    return f"was killed by signal {-status}" if status < 0 else f"exited with {status}"


async def within_time(clock: Clock, seconds: float, work: Awaitable[T]) -> T:
    """As `asyncio.wait_for`, by the clock that is given."""
    async with asyncio.timeout(None) as deadline:
        timer = clock.call_later(seconds, lambda: deadline.reschedule(0))
        try:
            return await work
        finally:
            timer.cancel()


class Commands:
    def __init__(self, transcript: Transcript, secrets: Secrets) -> None:
        self._transcript = transcript
        self._secrets = secrets

    async def _output(self, child: Child) -> str:
        child.stdin.close()
        outputs = await asyncio.gather(
            tail(child.stdout, TAIL + SECRET_MARGIN, self._transcript.output()), tail(child.stderr)
        )
        shown = self._secrets.scrub(b"".join(outputs).decode(errors="replace"))[-TAIL:]
        # Removing a colour code can join the two halves of a secret.
        return self._secrets.scrub(without_escapes(shown)).strip()

    async def run(self, sandbox: Sandbox, command: str, env: Mapping[str, str] = {}) -> str:
        """Returns the end of its output."""
        async with sandbox.launch(_shell(command), env) as child:
            output = await self._output(child)
            if status := await child.wait():
                raise CommandFailed(f"{_ending(status)}:\n\n{output}".strip(":\n"))
        return output

    @asynccontextmanager
    async def service(self, sandbox: Sandbox, command: str) -> AsyncIterator[None]:
        """Entered once the command listens on a socket, or has exited 0 leaving the service behind."""
        async with sandbox.launch(_shell(command), {}, service=True) as child:
            output = asyncio.create_task(self._output(child))
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(SERVICE_DEADLINE):
                        await child.ready.wait()
                if child.returncode is not None or not child.ready.is_set():
                    ending = _ending(child.returncode)
                    child.kill()
                    raise CommandFailed(f"{ending}:\n\n{await output}".strip(":\n"))
                yield
            finally:
                output.cancel()
