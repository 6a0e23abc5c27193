"""What the Runner itself has to tell an agent, or its operator."""

import re
from collections.abc import Sequence

from dispatch.runner.spec import Failure
from frontier.wording import first_few

ABSENT = re.compile(r"No such file|: (?:command )?not found|No module named|Cannot find module")
MOST_NAMED = 100
GO_ON = "Your work was interrupted. Look at the checkout as it stands, and finish the task."


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def listed(paths: Sequence[str]) -> str:
    return first_few(paths, MOST_NAMED)


def span(seconds: float) -> str:
    return f"{seconds / 60:g}m" if seconds >= 60 else f"{seconds:g}s"


def on_instructions(text: str) -> str:
    return text.strip() and f"## The maintainers' instructions for all work here\n\n{text.strip()}"


def on_checkout(left: str | None, conflicts: Sequence[str]) -> str:
    moved = (
        "Work on this branch went on elsewhere, and your checkout now stands where that work does. "
        f"What you had before is the commit {left}; take from it whatever is still needed."
    )
    merged = (
        f"Newer commits were merged into your branch, with conflicts in: {listed(conflicts)}. "
        "The merge is committed as it stands. Edit these files so that they keep what both sides meant, "
        "and leave no conflict marker. Where one side deleted a file, or it is binary, decide what stays."
    )
    return joined(moved if left else "", merged if conflicts else "")


def on_found(setup: str, verify: Sequence[str]) -> str:
    tests = "\n".join(verify)
    return joined(
        setup and f"The dependencies are installed, and their programs are on PATH. This did it:\n\n{setup}",
        setup and tests and f"The tests seem to run with:\n\n{tests}",
    )


def on_setup_failure(failure: str) -> str:
    return joined(
        "Installing the dependencies failed, so some may be missing or out of date.",
        failure,
        "Install what you need if you can. If that keeps you from running the tests, say so in your reply.",
    )


def on_verify(command: str, complaint: str) -> str:
    return joined(
        "Your work is committed, but it must pass the Project's `verify` command. That runs on a fresh copy "
        f"of the commit, without ignored files or anything that you installed by hand:\n\n{command}",
        complaint,
        "Mend the cause without weakening the check. Then describe the whole change again.",
    )


def on_refusal(hosts: Sequence[str], complaint: str) -> str:
    return joined(
        f"Your work is committed, but it cannot be verified, since the sandbox refuses {listed(hosts)}.",
        complaint,
        "If the task can be done well without that, do so. If not, leave it as it is, and a person is asked "
        "to allow it. Then describe the whole change again.",
    )


def on_failure(failure: Failure, sandboxed: bool) -> Failure:
    """A file that the operator can see, and the agent cannot, is a puzzle unless the sandbox is named."""
    if not (sandboxed and failure.code == "agent_failed" and ABSENT.search(failure.message)):
        return failure
    remedy = "If the file is on the Machine, the sandbox hid it: add its folder to the Project's `mounts`."
    return failure.model_copy(update={"message": f"{failure.message}\n\n{remedy}"})
