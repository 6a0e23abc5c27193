"""The workflow of a Run: one activity, on its Machine's task queue."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "execute"


@dataclass
class WorkflowInput:
    run: str
    queue: str
    """The Machine's task queue."""
    silent_after: float
    deadline: float


@workflow.defn(name="run")
class RunWorkflow:
    @workflow.run
    async def run(self, carry: WorkflowInput) -> None:
        await workflow.execute_activity(
            ACTIVITY,
            carry.run,
            task_queue=carry.queue,
            schedule_to_start_timeout=timedelta(seconds=carry.silent_after),
            heartbeat_timeout=timedelta(seconds=carry.silent_after),
            start_to_close_timeout=timedelta(seconds=carry.deadline),
            retry_policy=RetryPolicy(maximum_attempts=1),  # whether to try again is for Hostler to decide
            # So that the slot is not used again before the agent has stopped.
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
