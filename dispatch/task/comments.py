"""The comments that a Task leaves on its Issue. Pure."""

from dispatch import left_out
from dispatch.failures import FAILURES, KEEPING_WORK
from dispatch.runner.gateway.hosts import allowing_line
from dispatch.runner.spec import Outcome
from dispatch.task.facts import LandingFacts, TaskFacts
from dispatch.task.model import Phase, Task
from dispatch.wording import abridged, is_person, moment, rescue_ref, rescued
from frontier.rules.issue_status import Why
from frontier.rules.markdown import defused, fenced, literal, sentence
from frontier.wording import dollars

DETAIL_LENGTH = 4000
PAUSED, OWES_A_FIX = "\n<!-- hostler:paused -->", "\n<!-- hostler:fix -->"
PASSING = ("delivering", "verifying", "plan_turn", "merging")
WITH_OUTPUT = {code for code, policy in FAILURES.items() if policy.has_output}
REMEDIES: dict[str, str] = {code: f" {policy.remedy}" for code, policy in FAILURES.items() if policy.remedy}


def marks(task: Task | None, landing: LandingFacts | None) -> str:
    """Hidden markers that end the status comment, and tell a new or restored store what no label does."""
    if task is None or task.concluded:
        return ""
    paused = PAUSED if task.phase is Phase.PAUSED else ""
    fix = OWES_A_FIX if task.delivered and landing and landing.owes_a_fix else ""
    return paused + fix


def status(task: Task, facts: TaskFacts) -> str:
    """The Task's part of the status comment. It has no running clock, so only news changes it."""
    issue = facts.issue
    veto = issue.veto if issue and not issue.on_hold else None  # the Frontier tells of a hold
    is_held_back = task.claimed and task.phase is Phase.WAITING
    held_back = f" It is held back: {veto.full}." if veto and is_held_back else ""
    return _progress(task, facts) + held_back + marks(task, facts.landing)


def is_passing(task: Task, facts: TaskFacts) -> bool:
    """Whether the status is one that seldom lasts, and has no marker that a new store would need."""
    if task.phase is not Phase.LANDING or not facts.landing or marks(task, facts.landing):
        return False
    return facts.landing.why is not None and facts.landing.why.code in PASSING


def _progress(task: Task, facts: TaskFacts) -> str:
    landing, note = facts.landing, _after_colon(task.why)
    attempt = f"attempt {task.attempts + 1} of {facts.settings.max_attempts}"
    pull = f"#{landing.pull}" if landing and landing.pull else "the pull request"
    match task.phase:
        case Phase.RUNNING:
            work = f"Repairing {pull}" if task.delivered else "Working on it"
            machine = literal(task.thread_machine or "")
            return f"**{work}** on machine {machine}, {attempt}. `/pause` or `/abort` stops it."
        case Phase.WAITING:
            not_before = task.request.not_before
            delay = f" The next is {attempt}, from {moment(not_before)}." if not_before else ""
            has_output = task.why and task.why.code in WITH_OUTPUT
            output = f" `hostler task logs {task.ref}` shows its output." if has_output else ""
            remedy = REMEDIES.get(task.why.code, "") if task.why else ""
            return f"**Waiting**{note}.{output}{remedy}{delay}"
        case Phase.PAUSED:
            how = "continues where it left off" if task.workspace else "starts it again"
            kept = rescued(rescue_ref(task.workspace or ""), "To take over: the work so far")
            return f"**Paused**{note}. `/resume` {how}." + f"\n\n{kept}\n" * bool(facts.unpushed(task.head))
        case Phase.ASKING:
            return "**Waiting for an answer** to the question below. A writer's reply resumes the work."
        case Phase.LANDING:
            why = _after_colon(landing.why if landing else None)
            later = " A `/fix` is still to be done." if landing and landing.owes_a_fix else ""
            return f"**In review** in {pull}{why}.{later}" if task.delivered else f"**Finished**{why}."
        case Phase.IN_PLAN:
            return f"**In the plan**{note}."
        case Phase.STOPPED if facts.issue and not facts.issue.open:
            return f"**Closed**. Hostler's work on it ended{note}."
        case Phase.STOPPED:
            return f"**Stopped**{note}."
        case _:
            return f"**Done**{note}."


def question(task: Task, text: str) -> str:
    return (
        f"{_to(task)}The agent has a question:\n\n{defused(text)}\n\nA writer's reply here resumes the work."
    )


def report(task: Task, outcome: Outcome, facts: TaskFacts) -> str:
    text = outcome.text
    said = f" It reports:\n\n{defused(abridged(text))}" if text.strip() else " It gave no report."
    lead = "None of the agent's work could be committed." if task.findings else "The agent changed nothing."
    return f"{_to(task)}{lead}{said}{_left_out(task)}{_hosts(facts, outcome)}{_plan_waits(facts)}"


def _plan_waits(facts: TaskFacts) -> str:
    plan = facts.issue.parent if facts.issue else None
    if not plan or plan.project != facts.ref.project:
        return ""
    return (
        f"\n\nThis is part of #{plan.number}. If nothing is left to do, close this Issue as completed, "
        "which frees the plan and whatever waits for this. Otherwise say what is missing, and type `/retry`."
    )


def overtaken(task: Task, pull: int | None) -> str:
    kept = rescued(rescue_ref(task.workspace or ""), "That work")
    return f"{_to(task)}#{pull} was merged before a repair reached it, so the repair is not in it. {kept}"


def stop(
    task: Task, why: Why, facts: TaskFacts, unpushed: str | None, detail: str, outcome: Outcome | None
) -> str:
    text = f"{_to(task)}Hostler has stopped: {sentence(why.full)}.{REMEDIES.get(why.code, '')}"
    if "\n" in detail.strip():
        text += f"\n\n{fenced(detail[-DETAIL_LENGTH:])}"
    # GitHub refuses changed workflows on a rescue ref as it does on a branch.
    if unpushed and task.workspace and why.code != "workflows_refused":
        text += f"\n\n{rescued(rescue_ref(task.workspace))}"
    if unpushed or not task.delivered:  # else the pull request names it
        text += _left_out(task)
    text += _hosts(facts, outcome)
    if not facts.ready_label:  # the Project is no longer watched
        return text
    return f"{text}\n\n{_ways_on(task, why, facts)}"


def _ways_on(task: Task, why: Why, facts: TaskFacts) -> str:
    label = sentence(f"`{facts.ready_label}`")
    ways = f"To start afresh, type `/retry` or add {label}."
    if why.code in KEEPING_WORK and not task.delivered:
        ways = f"To go on from this work, type `/retry`. To start afresh, add {label}."
    if task.delivered and facts.landing and facts.landing.fixable:
        ways = f"To go on with #{facts.landing.pull}, type `/fix` and say what to do. {ways}"
    if why.code == "issue_closed":
        ways = f"If the work is still wanted, reopen the Issue first. {ways}"
    if facts.spent_usd < facts.settings.issue_budget_usd:
        return ways
    return (
        f"This Issue has cost {dollars(facts.spent_usd)}, and a new approval does not reset that. "
        f"Nothing runs until the operator sets the Project's `issue_budget_usd` higher.\n\n{ways}"
    )


def late(machine: str, rescue: str) -> str:
    what = f"Machine {literal(machine)} answered after it had been given up, so its result was not used."
    return f"{what} {rescued(rescue)}"


def _after_colon(why: Why | None) -> str:
    return f": {sentence(why.full)}" if why and why.text else ""


def _left_out(task: Task) -> str:
    return f"\n\n{left_out.notice(task.ref, task.findings)}" if task.findings else ""


def _to(task: Task) -> str:
    return f"@{task.approver} " if is_person(task.approver) else ""


def _hosts(facts: TaskFacts, outcome: Outcome | None) -> str:
    if not (outcome and outcome.refused_hosts):
        return ""
    key, listed = "hosts", facts.settings.hosts
    if outcome.failure and outcome.failure.code == "host_refused" and facts.settings.downloads is not None:
        key, listed = "downloads", facts.settings.downloads
    line = fenced(allowing_line(listed, outcome.refused_hosts, outcome.private_hosts, key))
    return (
        f"\n\nThe sandbox refused some hosts. This line in the Project's config would allow them:\n\n{line}"
    )
