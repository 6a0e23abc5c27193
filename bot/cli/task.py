"""`hostler task`."""

import sys

import click

from bot.cli import completion
from bot.cli.client import act, connect, show_answer
from bot.cli.command import Function, command, group, json_option
from bot.cli.completion import task_argument
from bot.cli.listing import Columns, listing
from bot.cli.logs import logs
from bot.cli.output import moment, say
from bot.cli.text import read_text
from frontier.wording import dollars, span

TASKS: Columns = {
    "TASK": "task",
    "STATE": "state",
    "LEVEL": "level",
    "PULL": lambda task: task["pull"] and f"#{task['pull']}",
    "COST": lambda task: dollars(task["cost_usd"]),
    "TITLE": "title",
    "NOTE": "note",
}
RUNS: Columns = {
    "RUN": "id",
    "ACTIVITY": "activity",
    "MACHINE": "machine",
    "CREDENTIAL": "credential",
    "STARTED": lambda run: moment(run["started"]),
    "TOOK": lambda run: run["ended"] and span(run["ended"] - run["started"]),
    "COST": lambda run: dollars(run["cost_usd"]),
    "OUTCOME": lambda run: run["code"] or run["outcome"] or "running",
}
preempt_option = click.option("--preempt", is_flag=True, help="Pause a low Run to make room. Critical only.")
PLACEMENT = (
    click.option(
        "--priority", metavar="LEVEL", shell_complete=completion.levels, help="low, normal, high or critical."
    ),
    preempt_option,
    click.option("--flock", metavar="F", shell_complete=completion.flocks, help="Run in this flock."),
    click.option("--machine", metavar="M", shell_complete=completion.machines, help="Run on this Machine."),
    click.option(
        "--tag",
        "tags",
        metavar="T",
        multiple=True,
        shell_complete=completion.tags,
        help="A tag that its Machine needs. May be repeated.",
    ),
    click.option("--now", is_flag=True, help="Start on --machine at once, past every slot limit."),
    click.option("--anyway", is_flag=True, help="Start anyway: override Pacing."),
)


def placement(function: Function) -> Function:
    for option in reversed(PLACEMENT):
        function = option(function)
    return function


@group("hostler task list", "hostler task why app#12", "hostler task logs -f app#12")
def task() -> None:
    """Start, watch and steer single tasks.

    A TASK is acme/app#12, app#12 if that is unique, or the Issue's URL. Its pull request will do too.
    """


@command(
    'hostler task run "Fix the flaky login test" --repo acme/app',
    "hostler task run --repo acme/app --priority critical --preempt < incident.md",
    'hostler task run "Profile the build" --repo acme/app --machine gpu-1 --now',
    of=task,
)
@click.argument("text", required=False)
@click.option(
    "--repo",
    metavar="P",
    default="",
    shell_complete=completion.projects,
    help="The Project, unless there is only one.",
)
@placement
@json_option
def run(text: str | None, as_json: bool, **body: object) -> None:
    """Open an Issue, approve it and target it.

    The first line of TEXT is the title. With no TEXT, or with -, it is read from stdin.
    """
    answer = connect().post("/api/tasks/run", text=_given_or_piped(text), **body)
    show_answer(answer, as_json)
    if answer["url"] and not as_json:
        say(answer["url"])


@command(
    "hostler task dispatch app#12",
    "hostler task dispatch app#12 --anyway --priority high",
    "hostler task dispatch app#7 --together",
    of=task,
)
@task_argument
@click.option("--all", is_flag=True, help="For a plan: approve every open descendant.")
@click.option("--together", is_flag=True, help="As --all, and the plan lands in one pull request.")
@placement
@json_option
def dispatch(as_json: bool, **body: object) -> None:
    """Approve an Issue and queue it ahead of the fleet, or approve a whole plan."""
    act("/api/tasks/dispatch", as_json, **body)


@command("hostler task list", "hostler task list --project app --json", of=task, name="list")
@click.option("--project", metavar="P", shell_complete=completion.projects, help="Only this Project's.")
@json_option
def list_tasks(project: str | None, as_json: bool) -> None:
    """List the tasks.

    Work in hand comes first, then the queue, what is blocked, and the latest that concluded.
    """
    listing("/api/tasks", TASKS, as_json, project=project)


@command("hostler task why app#12", of=task)
@task_argument
@json_option
def why(task: str, as_json: bool) -> None:
    """Say where a task stands, and what it waits for."""
    show_answer(connect().get("/api/tasks/why", task=task), as_json)


@command("hostler task runs app#12", of=task)
@task_argument
@json_option
def runs(task: str, as_json: bool) -> None:
    """List a task's Runs, oldest first."""
    listing("/api/tasks/runs", RUNS, as_json, task=task)


task.add_command(logs)


@command("hostler task priority app#12 high", of=task)
@task_argument
@click.argument("level", shell_complete=completion.levels)
@preempt_option
@json_option
def priority(as_json: bool, **body: object) -> None:
    """Change the level of a waiting task.

    LEVEL is low, normal, high or critical. The task keeps its place among its peers.
    """
    act("/api/tasks/priority", as_json, **body)


@command(
    'hostler task say app#12 "Keep the old column until the next release."',
    "hostler task say app#12 < answer.md",
    of=task,
    name="say",
)
@task_argument
@click.argument("text", required=False)
@json_option
def say_to_task(task: str, text: str | None, as_json: bool) -> None:
    """Steer a task's agent, or answer its question.

    In review it starts a repair. TEXT is posted on the Issue in your name, and runs no commands. With no
    TEXT, or with -, it is read from stdin.
    """
    act("/api/tasks/say", as_json, task=task, text=_given_or_piped(text))


def _given_or_piped(text: str | None) -> str:
    if text is None and sys.stdin.isatty():
        raise click.UsageError("Give the task's TEXT, or pipe it in.")
    return read_text("-") if text is None or text == "-" else text


def _control(name: str, text: str) -> None:
    def use(task: str, as_json: bool) -> None:
        act(f"/api/tasks/{name}", as_json, task=task)

    use.__doc__ = text
    command(f"hostler task {name} app#12", of=task, name=name)(task_argument(json_option(use)))


_control("pause", "Interrupt the agent and free its slot.\n\nThe checkout and the Thread are kept.")
_control("resume", "Queue a paused task to continue its Thread.")
_control("abort", "End a task and hand its Issue to a person.\n\nThe work is kept on a rescue ref.")
_control("retry", "Approve a task again, with fresh attempts.")
_control("delete", "Remove a concluded task's transcripts and checkouts.\n\nIts cost still counts.")
