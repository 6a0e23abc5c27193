"""The fleet, its Machines, its Projects and its jobs."""

import re
from dataclasses import dataclass, fields
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictInt

from bot.api.operation import ApiCall, Parameters, operation
from dispatch.controls.base import Answer
from dispatch.controls.jobs import JobView
from dispatch.views.fleet import MachineView, ProjectView, Status
from dispatch.views.needs import NeedView

LARGEST = 2**31 - 1
NEEDS_IN_STATUS = 50
"""Monitors ask for the status often, and the whole list can fill megabytes."""


def _pacing(value: object) -> int | str:
    if not re.fullmatch(r"off|[1-9][0-9]{0,8}", typed := str(value).strip().lower()):
        raise ValueError('give a whole number from 1, or "off"')
    return typed if typed == "off" else int(typed)


class Auto(Parameters):
    on: bool
    """Whether work starts without being asked."""


class AboutProject(Parameters):
    project: str
    """`acme/app`, or `app` if only one owner has it."""


class ProjectKeys(AboutProject):
    priority: Annotated[StrictInt, Field(ge=-LARGEST, le=LARGEST)] | None = None
    """Its place in the fleet lane, lowest number first."""
    active: bool | None = None
    """An inactive Project starts targeted work only."""
    pacing: Annotated[StrictInt | Literal["off"], BeforeValidator(_pacing)] | None = None
    """The most Outstanding Pull Requests plus live Runs, or `"off"`."""


class AboutJob(Parameters):
    job: str
    """Its name in the config."""


@dataclass(frozen=True, slots=True)
class FullStatus(Status):
    needs_a_person: list[NeedView]
    """The first 50 rows of `/api/needs`."""
    more_needs: int
    """How many rows come after those."""


@operation("GET", "/api/status")
async def status(call: ApiCall) -> FullStatus:
    """The fleet's state, what is running, and what is in the way."""
    room = call.views.fleet.room()
    now, needs = call.views.fleet.status(room=room), await call.views.needs.find(room=room)
    first = await call.views.needs.rows(needs[:NEEDS_IN_STATUS])
    return FullStatus(
        **{field.name: getattr(now, field.name) for field in fields(now)},
        needs_a_person=first,
        more_needs=len(needs) - len(first),
    )


@operation("GET", "/api/needs")
async def needs(call: ApiCall) -> list[NeedView]:
    """Every open Issue that only a person can move, in the order in which to take them."""
    return await call.views.needs.listing()


@operation("POST", "/api/fleet/scan")
async def scan(call: ApiCall) -> Answer:
    """Scan now, or with Auto-dispatch off, begin a manual pass."""
    return await call.controls.fleet.scan()


@operation("POST", "/api/fleet/suspend")
async def suspend_fleet(call: ApiCall) -> Answer:
    """Stop selecting fleet work, and let Runs finish."""
    return await call.controls.fleet.suspend()


@operation("POST", "/api/fleet/resume")
async def resume_fleet(call: ApiCall) -> Answer:
    """End a Suspend."""
    return await call.controls.fleet.resume()


@operation("POST", "/api/fleet/auto")
async def set_auto_dispatch(call: ApiCall, ask: Auto) -> Answer:
    """Turn Auto-dispatch on or off, in the config file."""
    return await call.controls.fleet.auto(ask.on)


@operation("GET", "/api/machines")
async def list_machines(call: ApiCall) -> list[MachineView]:
    """The Machines and their slots."""
    return call.views.fleet.machines()


@operation("GET", "/api/projects")
async def list_projects(call: ApiCall) -> list[ProjectView]:
    """The watched Projects, first priority first."""
    return call.views.fleet.projects()


@operation("POST", "/api/projects/set")
async def set_project(call: ApiCall, ask: ProjectKeys) -> Answer:
    """Change a Project's settings, in the config file."""
    keys = ask.model_dump(exclude={"project"}, exclude_none=True)
    return await call.controls.fleet.set_project(call.views.tasks.project_named(ask.project), keys)


@operation("POST", "/api/projects/adopt")
async def adopt_project(call: ApiCall, ask: AboutProject) -> Answer:
    """Accept the labels from before a Project was watched, or watch a released Project again."""
    return await call.controls.fleet.adopt(ask.project)


@operation("POST", "/api/projects/resume")
async def resume_project(call: ApiCall, ask: AboutProject) -> Answer:
    """Merge again in a Project where one of Hostler's merges turned a check red."""
    return await call.controls.fleet.resume_project(call.views.tasks.project_named(ask.project))


@operation("POST", "/api/projects/release")
async def release_project(call: ApiCall, ask: AboutProject) -> Answer:
    """Stop watching a Project, save its unpushed work, and give its Issues their plain labels back."""
    return await call.controls.fleet.release(call.views.tasks.project_named(ask.project))


@operation("GET", "/api/jobs")
async def list_jobs(call: ApiCall) -> list[JobView]:
    """The jobs, and when each fires next."""
    return call.controls.jobs.views()


@operation("POST", "/api/jobs/run")
async def run_job(call: ApiCall, ask: AboutJob) -> Answer:
    """Fire a job now, unless its last Issue is still open."""
    return await call.controls.jobs.run(ask.job)
