"""Requests that a phase would accept, but that cannot help as things stand. Pure."""

from dispatch.task.facts import TaskFacts
from dispatch.task.model import Phase, Task
from dispatch.task.on_run import over_budget
from frontier.rules.issue_status import Why
from frontier.rules.readiness import FINISHED


def of_another_run(task: Task | None, facts: TaskFacts) -> Why | None:
    """Why asking for a Run would only wait, repeat a comment, or pay for an agent that has nothing new."""
    ref, issue = facts.ref, facts.issue
    was_finished = task and task.concluded and task.why and task.why.code == FINISHED.code
    if issue and not issue.waits_for and (was_finished or issue.held == FINISHED):
        return Why(FINISHED.code, f"{ref} is a plan whose children are all done; check it and close it")
    if spent := over_budget(facts.spent_usd, facts.settings):
        return spent.reworded(spent.code, f"{ref} cannot run: {{}} first".format)
    if task and task.phase is Phase.ASKING:
        return Why("unanswered", f"{ref} waits for an answer; reply to its question, which resumes it")
    return None
