"""What keeps a Task from running."""

from dispatch.task.model import Phase
from dispatch.task.service import TaskService
from dispatch.views.queue import QueueViews
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref

ABOUT_TO_START = ("next_pass", "preempts", "running")
STANDSTILLS = {
    Phase.PAUSED: "it is paused until a writer types /resume",
    Phase.ASKING: "the agent asked a question on the Issue",
}


def waits_for(tasks: TaskService, queue: QueueViews, ref: Ref) -> Why | None:
    """None while it runs, or is about to."""
    if (task := tasks.get(ref)) and task.why and task.phase in STANDSTILLS:
        return task.why._replace(text=STANDSTILLS[task.phase])
    row = queue.planned_row(ref)
    return row.why if row and row.why.code not in ABOUT_TO_START else None
