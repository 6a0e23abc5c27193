"""Has Machines prepare a Project's Environment ahead of its Runs, or try its commands, with no agent."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal

import structlog

from dispatch.origin import remote_of
from dispatch.projects.environments import Activity, EnvironmentStatus
from dispatch.runner.failure import failed
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.inbox import Inbox
from dispatch.runner.machine import Machine, Report
from dispatch.runner.spec import EnvironmentSpec, Outcome, RunSpec
from dispatch.runs.agentless import usable_machines
from dispatch.runs.specs import environment_of, new_run_id
from dispatch.settings import ProjectSettings, Settings
from frontier.background import Background, Coalescer
from frontier.github.errors import GitHubError
from frontier.service import Frontier

log = structlog.get_logger()
PASSING_FAULTS = ("network", "fetch_failed", "machine_lost")


def spec_on_base(
    kind: Literal["prepare", "trial"],
    name: str,
    project_id: int,
    settings: ProjectSettings,
    base: str,
    head: str,
) -> RunSpec:
    """`head` is the commit at the tip of the branch `base`."""
    run = new_run_id()
    return RunSpec(
        run=run,
        kind=kind,
        workspace=f"{kind}-{project_id}",
        project=name,
        project_id=project_id,
        branch=f"{settings.branch_prefix}{kind}",
        base_branch=base,
        base=head,
        environment=environment_of(settings),
        timeout=settings.timeout,
        budget_usd=0,
    )


class Renewals:
    def __init__(
        self,
        frontier: Frontier,
        settings: Callable[[], Settings],
        mirrors: GitMirrors,
        machines: Mapping[str, Machine],
        status: EnvironmentStatus,
        background: Background,
    ) -> None:
        self._frontier = frontier
        self._settings = settings
        self._mirrors = mirrors
        self._machines = machines
        self._status = status
        self._background = background
        self._due: defaultdict[str, dict[int, RunSpec]] = defaultdict(dict)
        """By Machine and Project id."""
        self._asked: dict[tuple[str, int], tuple[str, EnvironmentSpec]] = {}
        """The commit and the settings that each Machine was last given. One that failed is not repeated."""
        self._renewing = Coalescer(background, "renew Environments on", self._renew_on)
        self._trying: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def machines_for(self, name: str) -> list[str]:
        return usable_machines(self._settings(), self._machines, name)

    def renew(self, name: str, head: str) -> None:
        """On each Machine that the Project's Runs may go to. Each Machine prepares one at a time."""
        spec = self._spec("prepare", name, head)
        for machine in self.machines_for(name) if spec.environment.sandbox != "none" else ():
            if self._asked.get((machine, spec.project_id)) != (head, spec.environment):
                self._asked[machine, spec.project_id] = head, spec.environment
                self._due[machine][spec.project_id] = spec
                self._renewing.poke(machine)

    def start_trial(self, name: str, head: str, machine: str) -> None:
        self._background.spawn(self._try(self._spec("trial", name, head), machine), f"try {name}")

    def _spec(self, kind: Literal["prepare", "trial"], name: str, head: str) -> RunSpec:
        project, settings = self._frontier.projects()[name], self._settings().project(name)
        return spec_on_base(kind, name, project.id, settings, settings.base_or(project.default_branch), head)

    async def _renew_on(self, machine: str) -> None:
        while due := self._due[machine]:
            spec = due.pop(next(iter(due)))
            activity = Activity(spec.project_id, machine, is_trial=False)
            with self._status.following(activity) as report:
                outcome = await self._execute(spec, machine, report)
                failure = outcome.failure
                if outcome.kind == "interrupted" or (failure and failure.code in PASSING_FAULTS):
                    self._asked.pop((machine, spec.project_id), None)
                elif outcome.environment or failure:
                    self._status.record(activity, spec.base, outcome)
            log.info("renewal ended", project=spec.project, machine=machine, code=failure and failure.code)

    async def _try(self, spec: RunSpec, machine: str) -> None:
        activity = Activity(spec.project_id, machine, is_trial=True)
        with self._status.following(activity) as report:
            async with self._trying[machine]:
                outcome = await self._execute(spec, machine, report)
                await self._machines[machine].discard(spec.workspace)
            self._status.record(activity, spec.base, outcome)
        self._asked.pop((machine, spec.project_id), None)  # what failed before may have been mended

    async def _execute(self, spec: RunSpec, machine: str, report: Report) -> Outcome:
        try:
            remote = partial(remote_of, self._frontier, spec.project)
            await self._mirrors.of(spec.project_id).ensure(remote, spec.base)
        except (GitError, GitHubError):
            return failed("fetch_failed", "The code could not be fetched from GitHub.")
        return await self._machines[machine].execute(spec, report, asyncio.Event(), Inbox())
