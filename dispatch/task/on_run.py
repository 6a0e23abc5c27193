"""The rules for a Run's start and end. What each failure costs is in `dispatch.failures`. Pure."""

from dataclasses import replace

from dispatch.failures import FAILURES
from dispatch.runner import notes
from dispatch.runner.spec import Failure, Outcome
from dispatch.settings import ProjectSettings
from dispatch.task import comments, events
from dispatch.task.effects import CallPerson, Deliver, PostComment, Step
from dispatch.task.facts import TaskFacts
from dispatch.task.model import Halt, Phase, Task
from dispatch.task.moves import conclude, move, pause, requested, rescues, resume, stop
from dispatch.wording import headline
from frontier.rules.issue_status import EndedBy, Why
from frontier.wording import counted, dollars, shortened

FAILURE_LENGTH = 6000
QUESTION_LENGTH = 2000
REPORT_LENGTH = 6000
FAILED = "\n\nThe last attempt failed. Find out why, and finish the task. The failure:\n"
REPORTED = "An earlier attempt changed nothing. Any later comments may be replies to its report, which was:"
OVERTAKEN = (
    "Your last message was not posted, because a maintainer had just said more. Go on in the light of that, "
    "and say again whatever still holds."
)
INTERRUPTIONS = {
    None: Why("stranded", "its Run was cut off, and will be resumed"),
    Halt.BREAKER: Why("breaker", "the circuit breaker stopped the pass before it started"),
    Halt.BUDGET: Why("daily_budget", "paused because the daily budget is spent"),
    Halt.SHUTDOWN: Why("shutdown", "paused while Hostler restarts"),
    Halt.PREEMPT: Why("preempted", "paused to make room for critical work"),
}


def over_budget(spent_usd: float, project: ProjectSettings) -> Why | None:
    if spent_usd < project.issue_budget_usd:
        return None
    spent = f"{dollars(spent_usd)} of {dollars(project.issue_budget_usd)}"
    return Why("issue_budget", f"its budget is spent ({spent}); raise issue_budget_usd", EndedBy.OPERATOR)


def claimed(task: Task, event: events.Claimed, facts: TaskFacts) -> Step:
    task = requested(
        task, since=event.since, now=False, preempt=False, pinned_by_preemption=False, not_before=0
    )
    task = replace(
        task,
        claimed=True,
        workspace=event.workspace,
        branch=event.branch,
        target=event.target,
        base=task.base or event.base,
        threads={**task.threads, "author": event.thread},
        heard=replace(task.heard, owed=()),  # this Run is given all that is unheard
    )
    return move(task, Phase.RUNNING)


def thread_started(task: Task, event: events.ThreadStarted, facts: TaskFacts) -> Step:
    return Step(with_thread(task, event.thread))


def messages_heard(task: Task, event: events.MessagesHeard, facts: TaskFacts) -> Step:
    return Step(replace(task, heard=task.heard.including(event.ids)))


def refunded(task: Task, event: events.Refunded, facts: TaskFacts) -> Step | None:
    return move(replace(task, attempts=task.attempts - 1), task.phase, task.why) if task.attempts else None


def settings_changed(task: Task, event: events.SettingsChanged, facts: TaskFacts) -> Step | None:
    cured = {code for code, policy in FAILURES.items() if event.keys.intersection(policy.limits)}
    if not (task.request.not_before and task.why and task.why.code in cured):
        return None
    return move(requested(task, not_before=0), Phase.WAITING, task.why)


def charged(task: Task, event: events.Charged, facts: TaskFacts) -> Step:
    return Step(task)  # every step copies the ledger's total


def run_ended(task: Task, event: events.RunEnded, facts: TaskFacts) -> Step:
    outcome = event.outcome
    # A first Run that ends well with no head has undone whatever earlier attempts did.
    head = outcome.head or (task.head if outcome.kind != "done" or task.delivered else None)
    task = replace(with_thread(task, outcome.thread), head=head, heard=task.heard.including(outcome.heard))
    if outcome.fork:  # else the Run never saw the work
        task = replace(task, base=outcome.fork, findings=outcome.findings)
    if outcome.kind in ("done", "question"):
        task = replace(task, followup="", merge=())
    elif not (outcome.failure and FAILURES[outcome.failure.code].costs_attempt):
        task = _interrupted(task)
    if event.halt is Halt.ABORT:
        return stop(task, Why("aborted", event.message), facts, event.message, outcome)
    # Words that came too late for this Run may answer its question, or undo its finding of nothing to do.
    if task.heard.owed and (outcome.kind == "question" or (outcome.kind == "done" and head is None)):
        return resume(replace(task, followup=OVERTAKEN), Why("unheard", "a writer has said more"), facts)
    if outcome.kind == "question":
        asking = Why("question", "the agent asked a question", EndedBy.WRITER)
        task = replace(task, question=shortened(outcome.text.strip(), QUESTION_LENGTH))
        step = move(requested(task, since=facts.now), Phase.ASKING, asking)
        return step.then(PostComment(comments.question(task, outcome.text)), CallPerson())
    if outcome.kind == "done":
        if head is None:
            return _report(task, outcome, facts)
        return move(requested(task, place=None), Phase.LANDING).then(*rescues(task), Deliver(outcome))
    if spent := over_budget(facts.spent_usd, facts.settings):
        return stop(task, spent, facts, event.message, outcome)
    if event.halt is Halt.PAUSE:
        return pause(task, "" if outcome.failure else event.message, facts)
    task = requested(task, pinned_by_preemption=event.halt is Halt.PREEMPT)
    if outcome.failure:
        return _failed(task, outcome.failure, event, facts)
    keeps_claim = event.halt is not Halt.BREAKER
    task = replace(task, claimed=keeps_claim or task.delivered, resuming=keeps_claim and bool(event.halt))
    return move(task, Phase.WAITING, INTERRUPTIONS[event.halt])


def _interrupted(task: Task) -> Task:
    """Without this note, a follow-up that is given again would read as a new request with nothing in it."""
    if not task.followup or notes.GO_ON in task.followup:
        return task
    return replace(task, followup=notes.joined(task.followup, notes.GO_ON))


def with_thread(task: Task, thread: str | None) -> Task:
    """The Task with another id for its author's Thread. None makes the next Run begin a new one."""
    if task.thread is None:
        return task
    return replace(task, threads={**task.threads, "author": replace(task.thread, id=thread)})


def has_report(task: Task) -> bool:
    """Whether it stopped since its agent changed nothing, and said why."""
    return (
        task.phase is Phase.STOPPED
        and task.why is not None
        and task.why.code == "report"
        and bool(task.followup)
    )


def _report(task: Task, outcome: Outcome, facts: TaskFacts) -> Step:
    text = "the agent changed nothing" + (", and left a report" if outcome.text.strip() else "")
    comment = PostComment(comments.report(task, outcome, facts))
    if task.findings:
        why = Why("left_out", "none of the agent's work could be committed", EndedBy.WRITER)
        return conclude(task, Phase.STOPPED, why, facts).then(*rescues(task), comment, CallPerson())
    if task.request.job:
        return move(task, Phase.CLOSING, Why("report", text)).then(comment)
    why = Why("report", text, EndedBy.WRITER)
    if report := outcome.text.strip():  # for a retry, whose agent must know what the replies refer to
        task = replace(task, followup=f"{REPORTED}\n\n{report[-REPORT_LENGTH:]}")
    return conclude(task, Phase.STOPPED, why, facts).then(comment, CallPerson())


def _failed(task: Task, failure: Failure, event: events.RunEnded, facts: TaskFacts) -> Step:
    policy, why = FAILURES[failure.code], Why(failure.code, headline(failure.message))
    if policy.stops:
        return stop(task, why, facts, failure.message, event.outcome)
    if policy.costs_attempt:
        # The last failure replaces an earlier one, and what was pending before both stays.
        followup = f"{task.followup.partition(FAILED)[0]}{FAILED}{failure.message[-FAILURE_LENGTH:]}"
        task = replace(task, followup=followup, attempts=task.attempts + (not event.excused))
        if task.attempts >= facts.settings.max_attempts and not event.excused:
            why = Why(failure.code, f"{counted(task.attempts, 'attempt')} failed; the last: {why.text}")
            return stop(task, why, facts, failure.message, event.outcome)
    lost = failure.code == "machine_lost"
    keeps_claim = not policy.costs_attempt and (task.head is not None or lost)
    task = replace(task, claimed=keeps_claim or task.delivered, resuming=keeps_claim and not lost)
    return move(
        requested(task, not_before=facts.now + policy.delay if policy.delay else 0), Phase.WAITING, why
    )
