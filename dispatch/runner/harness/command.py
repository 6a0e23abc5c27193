"""Any executable: the prompt on stdin, its final message on stdout, and exit 0 for done."""

import asyncio
import re
import uuid
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from dispatch.runner.harness.base import Assignment, HarnessError
from dispatch.runner.harness.failures import believable, classify
from dispatch.runner.harness.locate import command_line, variables
from dispatch.runner.harness.program import MAX_COMPLAINT, Program, chunks, started
from dispatch.runner.harness.progress import MAX_TEXT, Progress, clipped, ending

REPORT = "hostler-report:"
REPORT_LINE = re.compile(rf"^{REPORT}(.*)\n?", re.MULTILINE)
MAX_TRANSCRIPT = 4 * 1024 * 1024


class ReportLine(BaseModel):
    cost_usd: float | None = Field(None, ge=0, allow_inf_nan=False)
    failure: Literal["key_refused", "usage_limit", "provider_down", "network", "model_error"] | None = None
    resets_at: float | None = None


class OutputReader:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.verdict = ReportLine()
        self._cost_usd = 0.0
        self._room = MAX_TRANSCRIPT

    async def follow_stdout(self, program: Program, *, replying: bool) -> str:
        tail = ""
        async for chunk in chunks(program.stdout):
            tail = (tail + chunk)[-MAX_TEXT - 1 :]
            self._show("delta" if replying else "output", chunk)
        return ending(tail, MAX_TEXT)

    def on_stderr(self, lines: str) -> str:
        if REPORT in lines:
            lines = REPORT_LINE.sub(self._take_report, lines)
            # Once for all the lines that came together, since each cost is written to the store.
            self.progress.bill.report(self._cost_usd)
            self.progress.check_budget()
        self._show("output", lines)
        return lines

    def _take_report(self, line: re.Match[str]) -> str:
        try:
            report = ReportLine.model_validate_json(line[1])
        except ValidationError as error:
            return f"Hostler ignored a report ({error.errors()[0]['msg']}):{line[1]}\n"
        if report.failure:
            self.verdict = report
        if report.cost_usd is not None:
            self._cost_usd = report.cost_usd
        return ""

    def _show(self, kind: Literal["delta", "output"], text: str) -> None:
        if self._room > 0:
            self._room -= len(text)
            self.progress.stream(kind, text if self._room > 0 else clipped(text, len(text) - 1))
            if self._room <= 0:
                self.progress.note("step", "The rest of the program's output is left out.")


async def drive(assignment: Assignment, progress: Progress) -> str:
    # All that such a program can remember is in its checkout and its home. Both are kept, so running it
    # again there is resuming it.
    thread = assignment.thread or str(uuid.uuid4())
    env = variables(assignment) | {"HOSTLER_THREAD": thread}
    argv, listener = command_line(assignment.agent), OutputReader(progress)
    async with started(assignment, assignment.agent.command[0], argv, env, listener.on_stderr) as program:
        progress.resumable(thread)
        _, text = await asyncio.gather(
            _tell(program, progress.inputs.opening(resumed=False).text),
            listener.follow_stdout(program, replying=assignment.read_only),
        )
        status = await program.process.wait()
        await program.finish()
        if status or progress.failure:
            program.complaint = program.complaint or text
            raise await _failure(program, listener.verdict, assignment.clock.now())
    if assignment.read_only:
        progress.note("text", text)
    return text


async def _tell(program: Program, prompt: str) -> None:
    await program.write(f"{prompt}\n")
    await program.close()


async def _failure(program: Program, verdict: ReportLine, now: float) -> HarnessError:
    if not verdict.failure:
        return await program.death()
    said = ending(program.complaint, MAX_COMPLAINT // 2) or f"{program.name} gave no reason."
    message = classify(said, now, code=verdict.failure).failure.message
    return HarnessError(verdict.failure, message, believable(verdict.resets_at, now))
