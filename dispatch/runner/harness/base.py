"""The one interface between a Runner and every agent program."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from dispatch.runner.gateway.proxy import EgressProxy
from dispatch.runner.harness.agent_files import AgentFiles
from dispatch.runner.machine import Report
from dispatch.runner.spec import AgentSpec, Failure, FailureCode
from dispatch.runner.steering import Steering
from frontier.clock import Clock


class Launcher(Protocol):
    def __call__(
        self, argv: Sequence[str], env: Mapping[str, str], /
    ) -> AbstractAsyncContextManager[asyncio.subprocess.Process]:
        """Start a program in the sandbox, in the checkout, with pipes for stdin, stdout and stderr.

        It gets `env` over the Run's allow-listed environment, and nothing else of Hostler's. `env` holds
        the Run's token, so it goes on no command line and into no file. Leaving the block ends every process
        that the program started, and waits for that.
        """


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """One prompt for an agent, to be followed until its final message."""

    agent: AgentSpec
    key: str | None
    """The model key. A Harness is given the Run's token in its place."""
    base_url: str | None = None
    """Where a Harness's program is to call the model: the gateway's address."""
    launch: Launcher
    proxy: EgressProxy | None
    """The sandbox's way out, which is to lead to the gateway. None with no sandbox."""
    checkout: Path
    agent_files: AgentFiles
    issue: str
    prompt: str
    """The whole task, for a new Thread."""
    thread: str | None = None
    followup: str = ""
    """What the Thread is told. Where it cannot be resumed, a new one gets `prompt` and then this."""
    read_only: bool = False
    """A Turn: the agent changes nothing, and its reply streams as `delta` events."""
    steering: Steering | None = None
    """The Run's messages and attachments, for the agent that is to have them."""
    timeout: float = 3600
    """The Run's, in seconds. A program is told not to cut a command short of it."""
    budget_usd: float
    """What is left to spend."""
    daily_budget_spent: asyncio.Event = field(default_factory=asyncio.Event)
    """Once set, nothing is left, since other Runs draw on that budget too."""
    report: Report
    """Its `cost` events count this Assignment alone. Secrets are not yet removed."""
    stop: asyncio.Event
    """Once set, the agent is interrupted, and ended if it has not stopped within a few seconds."""
    clock: Clock

    @property
    def timeout_ms(self) -> str:
        """For a JavaScript timer, which fires at once when it is given more than 31 bits."""
        return str(min(round(self.timeout * 1000), 2**31 - 1))


@dataclass(frozen=True, kw_only=True)
class AgentResult:
    """The agent finished, unless it was interrupted or there is a failure."""

    text: str = ""
    """Its final message."""
    thread: str | None = None
    cost_usd: float = 0
    """This Assignment's share alone."""
    interrupted: bool = False
    failure: Failure | None = None
    drops_thread: bool = False
    """The failure would recur in this Thread."""


@dataclass(frozen=True)
class ProgramNeeds:
    """What the sandbox must let an agent program reach."""

    paths: tuple[Path, ...]
    """To be shown read-only, each at its own path."""
    endpoints: tuple[str, ...]
    """The model's, as URLs."""
    named: tuple[Path, ...] = ()
    """Files that its arguments name. Shown like `paths`, unless they are in the data folder."""


class HarnessError(Exception):
    def __init__(self, code: FailureCode, message: str, resets_at: float | None = None) -> None:
        super().__init__(message)
        self.failure = Failure(code=code, message=message, resets_at=resets_at)


class ThreadUnusableError(HarnessError):
    """The model refuses the conversation, or it has grown too long."""

    def __init__(self, said: str) -> None:
        super().__init__("model_error", f"The model cannot go on with this conversation: {said}")
