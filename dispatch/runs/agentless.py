"""Runs `verify` on a commit with no agent, no checkout and no cost. It takes no slot and is not stored."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping

from dispatch.runner.failure import failed
from dispatch.runner.inbox import Inbox
from dispatch.runner.machine import Machine
from dispatch.runner.spec import Outcome, RunSpec
from dispatch.runs.specs import environment_of, new_run_id
from dispatch.settings import Settings
from dispatch.task.model import Request, Task
from frontier.reports import Project
from frontier.rules.refs import Ref


def usable_machines(
    settings: Settings, machines: Mapping[str, Machine], project_name: str, request: Request | None = None
) -> list[str]:
    """Those that are connected and able, and where a Project's Runs may go."""
    project, request = settings.project(project_name), request or Request()
    flock, pin = project.placement(request.flock, request.machine)
    return [
        name
        for name in settings.members(flock)
        if pin in (None, name)
        and (own := settings.machines.get(name))
        and own.max_agents
        and {*project.tags, *request.tags} <= set(own.tags)
        and (machine := machines.get(name))
        and machine.connected
        and not machine.unavailable_reason(sandboxed=project.sandbox != "none")
    ]


class AgentlessRuns:
    def __init__(
        self,
        settings: Callable[[], Settings],
        machines: Mapping[str, Machine],
        task_of: Callable[[Ref], Task | None],
    ) -> None:
        self._settings = settings
        self._machines = machines
        self._task_of = task_of
        self._busy: Counter[str] = Counter()
        self._freed = asyncio.Condition()

    async def verify(self, project: Project, ref: Ref, stop: asyncio.Event, **commits: object) -> Outcome:
        """`commits` are the RunSpec's branches and commits, all of which must be in the server's mirror."""
        async with self._freed:
            while (usable := self._usable(ref)) and not (name := next(filter(self._has_room, usable), None)):
                await self._freed.wait()
            if not (usable and name):
                return failed("machine_lost", "no Machine that this Project may use is connected and able")
            self._busy[name] += 1
        try:
            settings, run = self._settings().project(ref.project), new_run_id()
            general = {
                "run": run,
                "kind": "verify",
                "workspace": f"verify-{run}",
                "project": project.name,
                "project_id": project.id,
                "issue": str(ref),
                "environment": environment_of(settings),
                "timeout": settings.timeout,
                "budget_usd": 0,
            }
            return await self._machines[name].execute(
                RunSpec.model_validate(general | commits), lambda _: None, stop, Inbox()
            )
        finally:
            self._busy[name] -= 1
            async with self._freed:
                self._freed.notify_all()

    def _has_room(self, name: str) -> bool:
        return self._busy[name] < self._settings().machines[name].max_agents

    def _usable(self, ref: Ref) -> list[str]:
        """The Machines where the Task's own Runs could go. The one that has its Environment comes first."""
        task = self._task_of(ref)
        usable = usable_machines(
            self._settings(), self._machines, ref.project, task.request if task else None
        )
        return sorted(usable, key=lambda name: not (task and name == task.thread_machine))
