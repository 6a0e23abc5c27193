"""What a script can make an agent do, whatever its Harness."""

import asyncio
import shlex
from dataclasses import dataclass
from pathlib import PurePosixPath

PRICES = {"input": 3, "output": 15}
"""Dollars a million tokens, by which `Spend` becomes tokens."""


@dataclass(frozen=True)
class Shell:
    command: str


class Write(Shell):
    def __init__(self, path, text):
        folder, file = shlex.quote(str(PurePosixPath(path).parent)), shlex.quote(str(path))
        super().__init__(f"mkdir -p -- {folder} && printf %s {shlex.quote(text)} > {file}")


@dataclass(frozen=True)
class Work:
    """Adds a line to a file named after the Issue, so that each prompt changes something."""


@dataclass(frozen=True)
class Call:
    """One of a real program's own tools."""

    tool: str
    input: dict


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Fail:
    status: int
    resets_at: float | None = None


@dataclass(frozen=True)
class Refuse:
    """The provider's policy stops the reply. For the real programs only, like TooLong."""


@dataclass(frozen=True)
class TooLong:
    """The request is past the model's context window."""


@dataclass(frozen=True)
class Spend:
    usd: float


@dataclass(frozen=True)
class Exit:
    """For the puppet only."""

    code: int


class Hold:
    """Keeps every agent that gets here waiting for the model."""

    def __init__(self):
        self.released = False
        self.gates = []
        self._arrivals = asyncio.Queue()

    def arrive(self, prompt):
        self.gates.append(prompt.gate)
        self._arrivals.put_nowait(prompt)

    async def reached(self):
        """The Prompt of the next agent to get here."""
        return await self._arrivals.get()

    def release(self):
        self.released = True
        for gate in self.gates:
            gate.set()
