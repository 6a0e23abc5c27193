"""Passes a Run's events on with known secrets removed, and a command's output without its colours."""

import codecs
from collections.abc import Callable

from dispatch.runner.machine import Report
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import RunEvent
from frontier.terminal_text import split_unfinished

OUTPUT_LIMIT = 1 << 20
"""Bytes of one command's output that reach the transcript."""


class Transcript:
    def __init__(self, report: Report, secrets: Secrets) -> None:
        self._report = report
        self._secrets = secrets

    def add(self, event: RunEvent) -> None:
        self._report(event.model_copy(update={"text": self._secrets.scrub(event.text)}))

    def step(self, text: str) -> None:
        self.add(RunEvent(kind="step", text=text))

    def preparing(self, what: str) -> None:
        """Say what the Run is waiting for, or with no text that it has stopped waiting."""
        self.add(RunEvent(kind="preparing", text=what))

    def output(self) -> Callable[[bytes], None]:
        """A sink for one command's output, in which a secret may arrive in pieces. No bytes is its end."""
        decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        room, held, unfinished = OUTPUT_LIMIT, "", ""

        def write(data: bytes) -> None:
            nonlocal room, held, unfinished
            if room <= 0:
                return
            room -= len(data)
            plain, unfinished = split_unfinished(unfinished + decode(data))
            text, held = self._secrets.split(held + plain) if data else (held, "")
            if text:
                self._report(RunEvent(kind="output", text=text))
            if room <= 0:
                self.step("The rest of this output is left out")

        return write
