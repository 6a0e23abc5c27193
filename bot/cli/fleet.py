"""`hostler fleet`, `project`, `machine` and `job`."""

import click

from bot.cli import completion
from bot.cli.client import act
from bot.cli.command import command, group, json_option
from bot.cli.listing import Columns, Item, listing
from bot.cli.output import moment, pulls
from frontier.wording import counted, dollars

project_argument = click.argument("project", shell_complete=completion.projects)


def slots(machine: Item) -> str:
    started = f" now:{','.join(machine['now'])}" if machine["now"] else ""
    return f"{machine['running']}/{machine['max_agents']}{started}"


def _project_note(project: Item) -> str:
    waiting = project["unadopted"] and f"{counted(project['unadopted'], 'Issue')} to adopt"
    return "; ".join(filter(None, (project["note"], *project["merging_stopped"], waiting)))


MACHINES: Columns = {
    "MACHINE": "name",
    "RUNS": slots,
    "JOB SLOTS": "job_slots",
    "BURST": "burst",
    "FLOCKS": lambda machine: ",".join(machine["flocks"]),
    "TAGS": lambda machine: ",".join(machine["tags"]),
    "NOTE": "note",
}
PROJECTS: Columns = {
    "PROJECT": "name",
    "PRIORITY": "priority",
    "STATE": "state",
    "RUNS": "running",
    "PACING": lambda project: project["pacing"] or "off",
    "PULL REQUESTS": lambda project: pulls(project["pulls"]),
    "LANDING": "landing",
    "SPENT 24H": lambda project: dollars(project["spent_today_usd"]),
    "NOTE": _project_note,
}
JOBS: Columns = {
    "JOB": "name",
    "PROJECT": "project",
    "CRON": "cron",
    "TIMEZONE": "timezone",
    "NEXT": lambda job: job["next"] and moment(job["next"]),
    "LAST TASK": "last_task",
    "NOTE": "note",
}


@group("hostler fleet suspend", "hostler fleet auto off")
def fleet() -> None:
    """Steer the selection of fleet work."""


@command("hostler fleet scan", of=fleet)
@json_option
def scan(as_json: bool) -> None:
    """Scan now, or begin a manual pass.

    With Auto-dispatch off, one pass keeps selecting as slots free up and ends when nothing is selectable.
    """
    act("/api/fleet/scan", as_json)


@command("hostler fleet suspend", of=fleet)
@json_option
def suspend(as_json: bool) -> None:
    """Stop selecting fleet work, and let Runs finish."""
    act("/api/fleet/suspend", as_json)


@command("hostler fleet resume", of=fleet)
@json_option
def resume(as_json: bool) -> None:
    """End a Suspend."""
    act("/api/fleet/resume", as_json)


@command("hostler fleet auto off", of=fleet)
@click.argument("setting", type=click.Choice(["on", "off"], case_sensitive=False))
@json_option
def auto(setting: str, as_json: bool) -> None:
    """Turn Auto-dispatch on or off, in the config file."""
    act("/api/fleet/auto", as_json, on=setting == "on")


@group("hostler project list", "hostler project set acme/app --priority 10")
def project() -> None:
    """List, tune, adopt and release Projects."""


@command("hostler project list", of=project, name="list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the watched Projects."""
    listing("/api/projects", PROJECTS, as_json)


@command(
    "hostler project set acme/app --priority 10 --pacing 5",
    "hostler project set acme/lib --inactive",
    of=project,
    name="set",
)
@project_argument
@click.option("--priority", type=int, metavar="N", help="Its place in the fleet lane, lowest number first.")
@click.option("--active/--inactive", default=None, help="An inactive Project starts targeted work only.")
@click.option("--pacing", metavar="N|off", help="The most Outstanding Pull Requests plus live Runs.")
@json_option
def set_project(as_json: bool, **body: object) -> None:
    """Change a Project's settings, in the config file."""
    act("/api/projects/set", as_json, **body)


@command("hostler project adopt acme/app", of=project)
@project_argument
@json_option
def adopt(project: str, as_json: bool) -> None:
    """Accept older labels, or watch a Project again.

    Labels added more than a day before a Project was first watched start nothing until this.
    """
    act("/api/projects/adopt", as_json, project=project)


@command("hostler project resume acme/app", of=project, name="resume")
@project_argument
@json_option
def resume_project(project: str, as_json: bool) -> None:
    """Merge again, though a check is still red on the base.

    Hostler stops merging into a branch when one of its own merges turns a check red there.
    """
    act("/api/projects/resume", as_json, project=project)


@command("hostler project release acme/app", of=project)
@project_argument
@json_option
def release(project: str, as_json: bool) -> None:
    """Stop watching a Project.

    Unpushed work is saved, and its Issues get their plain labels back.
    """
    act("/api/projects/release", as_json, project=project)


@group("hostler machine list")
def machine() -> None:
    """List the Machines."""


@command("hostler machine list", of=machine, name="list")
@json_option
def list_machines(as_json: bool) -> None:
    """List the Machines and their slots.

    RUNS is live Runs over general slots, and names any task that was started past them with --now.
    """
    listing("/api/machines", MACHINES, as_json)


@group("hostler job list", "hostler job run deps")
def job() -> None:
    """List and fire scheduled jobs."""


@command("hostler job list", of=job, name="list")
@json_option
def list_jobs(as_json: bool) -> None:
    """List the jobs, and when each fires next."""
    listing("/api/jobs", JOBS, as_json)


@command("hostler job run deps", of=job, name="run")
@click.argument("job", shell_complete=completion.jobs)
@json_option
def run_job(job: str, as_json: bool) -> None:
    """Fire a job now, unless its last Issue is still open."""
    act("/api/jobs/run", as_json, job=job)
