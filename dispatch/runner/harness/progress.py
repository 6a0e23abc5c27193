"""What every Harness keeps track of while its agent works: transcript, Thread, cost and limits."""

import asyncio
import string
from collections.abc import Awaitable, Callable
from typing import Literal

from dispatch.runner.gateway.bill import Bill
from dispatch.runner.harness.base import Assignment, HarnessError
from dispatch.runner.harness.inputs import Inputs
from dispatch.runner.harness.message import parse
from dispatch.runner.spec import Failure, RunEvent
from frontier.wording import dollars

MAX_TEXT = 65_536
MAX_OUTPUT = 8_192
SECRET_CHARACTERS = string.ascii_letters + string.digits + "-_+/=."


def clipped(text: str, limit: int) -> str:
    """Cut between words, as `ending` is: half a secret would not be recognised and removed."""
    return text if len(text) <= limit else f"{text[:limit].rstrip(SECRET_CHARACTERS)}…"


def ending(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text.strip()
    end = text[-limit:]
    return (end.lstrip(SECRET_CHARACTERS) or end).strip()


class Progress:
    def __init__(self, assignment: Assignment) -> None:
        self.thread: str | None = None
        self.bill = Bill(
            assignment.budget_usd, lambda usd: assignment.report(RunEvent(kind="cost", cost_usd=usd))
        )
        self.halted_by: HarnessError | None = None
        """Why Hostler is stopping the agent, if it is."""
        self.halted = asyncio.Event()
        self.interrupt: Callable[[], Awaitable[object]] | None = None
        """Set by a Harness for as long as its program can be stopped gently."""
        self.inputs = Inputs(assignment, self.note)
        self._assignment = assignment
        self._titled_reply = ""

    @property
    def cost_usd(self) -> float:
        return self.bill.cost_usd

    @property
    def failure(self) -> Failure | None:
        return self.halted_by.failure if self.halted_by else None

    def note(self, kind: Literal["step", "prompt", "text", "tool", "output"], text: str) -> None:
        if text.strip():
            limit = MAX_TEXT if kind in ("prompt", "text") else MAX_OUTPUT
            end = "\n" if kind == "output" and not text.endswith("\n") else ""
            self._assignment.report(RunEvent(kind=kind, text=clipped(text + end, limit)))

    def stream(self, kind: Literal["delta", "output"], text: str) -> None:
        """A piece of a longer text. Only a Turn has a person waiting for each word."""
        if text and (kind == "output" or self._assignment.read_only):
            self._assignment.report(RunEvent(kind=kind, text=text))

    def overtaken(self, reply: str) -> None:
        """This would have been the final message, but a new input made the agent go on."""
        if parse(reply).title:
            self._titled_reply = reply

    def final_message(self, reply: str) -> str:
        """A mere "Noted" does not replace the description of the work."""
        last = parse(reply)
        is_whole = last.title or last.asks or not self._titled_reply
        return reply if is_whole else f"{self._titled_reply}\n\n{reply}"

    def resumable(self, thread: str) -> None:
        if thread != self.thread:
            self.thread = thread
            self._assignment.report(RunEvent(kind="thread", text=thread))

    def thread_lost(self) -> None:
        self.note("step", "The Thread could not be resumed, so a new one starts on the same checkout.")

    @property
    def over_budget_by_report(self) -> bool:
        """Whether it is stopped for what its program reports to have spent, with no call refused."""
        return bool(self.failure and self.failure.code == "budget_spent" and not self.bill.is_metered)

    def check_budget(self, caveat: str = "") -> None:
        """For when the agent means to go on. The gateway itself stops one whose calls it meters."""
        if not self.bill.is_metered and self.cost_usd > self._assignment.budget_usd:
            self.halt(self.over_budget(caveat))

    async def follow_the_daily_budget(self) -> None:
        """The gateway refuses the next call. A program whose calls it cannot meter is stopped at once."""
        await self._assignment.daily_budget_spent.wait()
        self.bill.budget_usd = 0
        if not self.bill.is_metered:
            self.halt(self.over_budget())

    def over_budget(self, caveat: str = "") -> HarnessError:
        spent, left = self.cost_usd, self._assignment.budget_usd
        return HarnessError(
            "budget_spent", f"The agent spent {dollars(spent)}, and {dollars(left)} was left.{caveat}"
        )

    def halt(self, error: HarnessError) -> None:
        self.halted_by = self.halted_by or error
        self.halted.set()


Driver = Callable[[Assignment, Progress], Awaitable[str]]
"""Returns the final message of an agent that finished, and raises in every other case."""
