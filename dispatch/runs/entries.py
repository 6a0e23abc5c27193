"""How an Issue and the settings appear to the queue. Pure."""

from dispatch.queue.model import Entry, Lane, Policy, ProjectPolicy
from dispatch.settings import ProjectSettings, Settings
from dispatch.store.records import Phase, Task
from frontier.rules.issue_status import IssueStatus, State, Why
from frontier.rules.levels import Level
from frontier.wording import dollars

UNTOUCHED = Task(project="", number=0)


def policy_of(settings: Settings) -> Policy:
    def of_project(project: ProjectSettings) -> ProjectPolicy:
        return ProjectPolicy(project.priority, project.level, project.age_after, project.age_limit)

    flocks, machines = settings.flocks.items(), settings.machines.items()
    return Policy(
        default=of_project(settings.project("")),
        projects={name: of_project(settings.project(name)) for name in settings.projects},
        flock_levels={name: flock.level for name, flock in flocks if flock.level is not None},
        flock_age_after={name: flock.age_after for name, flock in flocks if flock.age_after is not None},
        machine_levels={name: machine.level for name, machine in machines if machine.level is not None},
    )


def waits(issue_status: IssueStatus, task: Task | None) -> bool:
    """Whether it is an entry. A blocked Issue is one only when somebody is waiting for it to run."""
    if not (issue_status.open and issue_status.approval):
        return False
    if task and task.phase != Phase.WAITING:
        return False
    if task and (task.targeted or task.claimed):
        return True
    return issue_status.held is None and issue_status.state is State.READY


def own_level(issue_status: IssueStatus, task: Task) -> Level | None:
    if issue_status.level is None and task.normal:
        return Level.NORMAL
    return issue_status.level


def budget_veto(task: Task, project: ProjectSettings) -> Why | None:
    if task.spent_usd < project.issue_budget_usd:
        return None
    spent = f"{dollars(task.spent_usd)} of {dollars(project.issue_budget_usd)}"
    return Why("issue_budget", f"its budget is spent ({spent}); raise issue_budget_usd")


def entry_of(
    issue_status: IssueStatus, task: Task | None, settings: Settings, since: float | None = None
) -> Entry:
    ref, task = issue_status.ref, task or UNTOUCHED
    project = settings.project(ref.project)
    flock, machine = project.placement(task.flock, task.machine)
    return Entry(
        key=str(ref),
        project=ref.project,
        lane=Lane.TARGETED if task.targeted else Lane.FLEET,
        source=task.source,
        since=task.since or since or issue_status.ready_since,
        credential=project.credential,
        created=issue_status.created,
        number=ref.number,
        level=own_level(issue_status, task),
        floor=issue_status.inherited_level,
        place=task.place,
        job=task.job is not None,
        continuing=task.claimed,
        next=issue_status.next,
        paced=not (task.anyway or task.resuming or task.delivered),
        flock=flock,
        machine=machine,
        home=task.home,
        tied=task.tied,
        tags=frozenset((*project.tags, *task.tags)),
        preempt=task.preempt,
        now=task.now,
        veto=issue_status.held or issue_status.veto or budget_veto(task, project),
        not_before=task.not_before,
    )
