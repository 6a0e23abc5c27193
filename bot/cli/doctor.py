"""`hostler doctor`."""

import sys
from typing import TYPE_CHECKING

import click

from bot.cli.command import command, config_path, json_option
from bot.cli.output import say, say_json
from frontier.wording import counted

if TYPE_CHECKING:
    from bot.doctor.finding import Finding

MARKS = {"ok": "ok", "warning": "warn", "fault": "FAULT"}
INDENT = " " * 22


@command("hostler doctor", "hostler doctor --project acme/app", "hostler doctor --trial acme/scratch")
@click.option("--project", metavar="PROJECT", help="Also try this Project's setup and verify, with no model.")
@click.option(
    "--trial", metavar="OWNER/REPO", help="Also try each kind of write to GitHub, in this scratch repository."
)
@json_option
def doctor(project: str | None, trial: str | None, as_json: bool) -> None:
    """Check the config, the keys, the App and this machine, and give the remedy for each fault.

    It needs no server, disturbs none and spends nothing. Only --trial writes to GitHub.
    It exits 1 if it finds a fault.
    """
    import asyncio

    from bot import logs
    from bot.doctor.examine import examine

    findings: list[Finding] = []

    def report(finding: "Finding") -> None:
        findings.append(finding)
        if not as_json:
            _show(finding)

    logs.configure(sys.stderr, logs.Scrubber())
    asyncio.run(examine(config_path(), project, report, trial))
    states = [finding.state for finding in findings]
    if as_json:
        say_json([finding._asdict() for finding in findings])
    else:
        say("", f"{counted(states.count('fault'), 'fault')}, {counted(states.count('warning'), 'warning')}")
    if "fault" in states:
        sys.exit(1)


def _show(finding: "Finding") -> None:
    say(f"{MARKS[finding.state]:<7}{finding.check:<15}{finding.text}")
    say(*(f"{INDENT}| {line}" for line in finding.output.expandtabs().splitlines()))
    if finding.remedy:
        say(f"{INDENT}remedy: {finding.remedy}")
