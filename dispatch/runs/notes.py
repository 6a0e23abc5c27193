"""The comments that Dispatch leaves on an Issue. Pure."""

from collections.abc import Sequence

from dispatch.landing.model import LandingView, is_person
from dispatch.runner.gateway.proxy import allowing_line
from dispatch.store.records import Phase, Task
from dispatch.wording import abridged, moment
from frontier.rules.issue_status import Why
from frontier.rules.markdown import defused, fenced, literal, sentence

DETAIL_LENGTH = 4000
PAUSED, OWES_A_FIX = "\n<!-- hostler:paused -->", "\n<!-- hostler:fix -->"
WITH_OUTPUT = frozenset({"setup_failed", "verify_failed", "agent_failed"})


def marks(task: Task | None, landing: LandingView | None) -> str:
    """Ends the status, to tell a new or restored store what no label does."""
    if task is None or task.concluded:
        return ""
    paused = PAUSED if task.phase == Phase.PAUSED else ""
    fix = OWES_A_FIX if task.delivered and landing and landing.owes_a_fix else ""
    return paused + fix


def status(task: Task, max_attempts: int, landing: LandingView | None, veto: Why | None) -> str:
    """Dispatch's part of the status comment. It has no running clock, so only news changes it."""
    held_back = (
        f" It is held back: {veto.text}." if veto and task.claimed and task.phase == Phase.WAITING else ""
    )
    return _progress(task, max_attempts, landing) + held_back + marks(task, landing)


def _progress(task: Task, max_attempts: int, landing: LandingView | None) -> str:
    note = f": {sentence(task.note)}" if task.note else ""
    attempt = f"attempt {task.attempts + 1} of {max_attempts}"
    pull = f"#{landing.pull}" if landing and landing.pull else "the pull request"
    match task.phase:
        case Phase.RUNNING:
            work = f"Repairing {pull}" if task.delivered else "Working on it"
            return (
                f"**{work}** on machine {literal(task.home or '')}, {attempt}. `/pause` or `/abort` stops it."
            )
        case Phase.WAITING:
            delay = f" The next is {attempt}, from {moment(task.not_before)}." if task.not_before else ""
            output = f" `hostler task logs {task.ref}` shows its output." * (task.note_code in WITH_OUTPUT)
            return f"**Waiting**{note}.{output}{delay}"
        case Phase.PAUSED:
            how = "continues where it left off" if task.workspace else "starts it again"
            return f"**Paused**{note}. `/resume` {how}."
        case Phase.ASKING:
            return "**Waiting for an answer** to the question below. A writer's reply resumes the work."
        case Phase.LANDING:
            why = f": {sentence(landing.why.text)}" if landing and landing.why else ""
            later = " A `/fix` is still to be done." if landing and landing.owes_a_fix else ""
            return f"**In review** in {pull}{why}.{later}" if task.delivered else f"**Finished**{why}."
        case Phase.STOPPED:
            return f"**Stopped**{note}."
        case _:
            return f"**Done**{note}."


def question(task: Task, text: str) -> str:
    return (
        f"{_to(task)}The agent has a question:\n\n{defused(text)}\n\nA writer's reply here resumes the work."
    )


def report(task: Task, text: str, refused_hosts: str) -> str:
    said = f" It reports:\n\n{defused(abridged(text))}" if text.strip() else " It gave no report."
    return f"{_to(task)}The agent changed nothing.{said}{refused_hosts}"


def stop(task: Task, ready_label: str | None, rescue: str | None, detail: str, refused_hosts: str) -> str:
    """There is no `ready_label` once the Project is no longer watched."""
    text = f"{_to(task)}Hostler has stopped: {sentence(task.note)}."
    if "\n" in detail.strip():
        text += f"\n\n{fenced(detail[-DETAIL_LENGTH:])}"
    if rescue:
        text += f"\n\n{_rescued(rescue)}"
    if ready_label is None:
        return text + refused_hosts
    return f"{text}{refused_hosts}\n\nTo start afresh, type `/retry` or add {sentence(f'`{ready_label}`')}."


def late(machine: str, rescue: str) -> str:
    what = f"Machine {literal(machine)} answered after it had been given up, so its result was not used."
    return f"{what} {_rescued(rescue)}"


def _rescued(ref: str) -> str:
    fetch = fenced(f"git fetch origin {ref} && git switch -c rescued FETCH_HEAD")
    return f"The work is kept on a rescue ref:\n\n{fetch}"


def _to(task: Task) -> str:
    return f"@{task.approver} " if is_person(task.approver) else ""


def hosts(allowed: Sequence[str], refused: Sequence[str]) -> str:
    if not refused:
        return ""
    line = fenced(allowing_line(allowed, refused))
    return (
        f"\n\nThe sandbox refused some hosts. This line in the Project's config would allow them:\n\n{line}"
    )
