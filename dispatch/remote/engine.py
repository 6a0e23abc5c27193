"""The server's side of Temporal: a workflow for each Run, and who is polling for them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Self, TypeVar

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest, DescribeTaskQueueResponse
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import UnsandboxedWorkflowRunner, Worker
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_exponential

from dispatch.remote.connection import DEADLINE, connect, keep_polling, stop_polling
from dispatch.remote.messages import Address
from dispatch.remote.workflow import RunWorkflow, WorkflowInput

T = TypeVar("T")
PROMPTLY = timedelta(seconds=DEADLINE)


class Engine:
    """`open` and `last_poll` raise ConnectionError while Temporal cannot be reached."""

    def __init__(self, address: Address, client: Client, queue: str) -> None:
        self.address = address
        self._client = client
        self._queue = queue
        self._worker = Worker(
            client,
            task_queue=queue,
            workflows=[RunWorkflow],
            # Temporal's sandbox guards determinism, which a workflow of one step cannot lose.
            workflow_runner=UnsandboxedWorkflowRunner(),
            # With no cache no workflow is tied to this process, so a restart delays none.
            max_cached_workflows=0,
            debug_mode=True,  # a busy machine is no deadlock
        )
        self._polling = keep_polling(self._worker)

    @classmethod
    async def open(cls, address: Address, queue: str) -> Self:
        try:
            return cls(address, await connect(address, "hostler"), queue)
        except (RuntimeError, TimeoutError, ValueError) as error:
            raise ConnectionError(str(error) or "no answer") from None

    @property
    def failed(self) -> bool:
        return self._polling.done()

    async def close(self) -> None:
        await stop_polling(self._worker, self._polling)

    async def last_poll(self, queue: str) -> float:
        """When a worker last asked that queue for work. The list alone would include ones long gone."""
        request = DescribeTaskQueueRequest(
            namespace=self.address.namespace,
            task_queue=TaskQueue(name=queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        # Temporal retires a connection every five minutes, and the call that finds it closed is cancelled.
        retrying = AsyncRetrying(
            retry=retry_if_exception(_was_cancelled), stop=stop_after_attempt(2), reraise=True
        )
        try:
            describe = self._client.workflow_service.describe_task_queue
            described: DescribeTaskQueueResponse = await retrying(describe, request, timeout=PROMPTLY)
        except RPCError as error:
            raise ConnectionError(error.message) from None
        return max(
            (poller.last_access_time.ToMilliseconds() / 1000 for poller in described.pollers), default=0
        )

    async def carry(
        self, run: str, queue: str, silent_after: float, deadline: float, stop: asyncio.Event
    ) -> None:
        """Start a Run's workflow unless it has been started, and wait for its end, through any outage."""
        start = partial(
            self._client.start_workflow,
            RunWorkflow.run,
            WorkflowInput(run, queue, silent_after, deadline),
            id=f"run-{run}",
            task_queue=self._queue,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
        )
        with suppress(WorkflowAlreadyStartedError):
            await _patiently(start)
        handle = self._client.get_workflow_handle(f"run-{run}")

        async def cancel_when_told() -> None:
            await stop.wait()
            with suppress(RPCError):
                await _patiently(handle.cancel)

        cancelling = asyncio.create_task(cancel_when_told())
        try:
            with suppress(WorkflowFailureError, RPCError):  # how it went is told through the API, or never
                await _patiently(handle.result)
        finally:
            cancelling.cancel()


def _was_cancelled(error: BaseException) -> bool:
    return isinstance(error, RPCError) and error.status == RPCStatusCode.CANCELLED


async def _patiently(call: Callable[[], Awaitable[T]]) -> T:
    def passing(error: BaseException) -> bool:
        return isinstance(error, RPCError) and error.status != RPCStatusCode.NOT_FOUND

    async for attempt in AsyncRetrying(retry=retry_if_exception(passing), wait=wait_exponential(0.1, max=2)):
        with attempt:
            return await call()
    raise AssertionError("retrying has no end")
