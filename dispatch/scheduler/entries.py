"""How an Issue and the settings appear to the queue. Pure."""

from functools import lru_cache

from dispatch.queue.model import Entry, Lane, Policy, ProjectPolicy
from dispatch.settings import ProjectSettings, Settings
from dispatch.task.model import Task
from dispatch.task.on_run import over_budget
from frontier.rules.issue_status import IssueStatus
from frontier.rules.levels import Level
from frontier.rules.refs import Ref

UNTOUCHED = Task(Ref("", 0))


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


@lru_cache(256)
def _shared_set(*tags: str) -> frozenset[str]:
    """Even an empty set takes more memory than the rest of an entry."""
    return frozenset(tags)


def entry_of(issue: IssueStatus, task: Task | None, settings: Settings, since: float | None = None) -> Entry:
    ref, task = issue.ref, task or UNTOUCHED
    project, request = settings.project(ref.project), task.request
    flock, machine = project.placement(request.flock, request.machine)
    return Entry(
        key=str(ref),
        project=ref.project,
        lane=Lane.TARGETED if request.targeted else Lane.FLEET,
        source=request.source,
        since=request.since or since or issue.ready_since,
        credential=project.credential,
        created=issue.created,
        number=ref.number,
        level=Level.NORMAL if issue.level is None and request.level_override else issue.level,
        floor=issue.inherited_level,
        place=request.place,
        job=request.job is not None,
        continuing=task.claimed,
        next=issue.next,
        paced=not (request.anyway or task.resuming or task.delivered),
        plan=str(issue.joins.plan) if issue.joins else None,
        flock=flock,
        machine=machine,
        thread_machine=task.thread_machine,
        pinned_by_preemption=request.pinned_by_preemption,
        tags=_shared_set(*project.tags, *request.tags),
        preempt=request.preempt,
        now=request.now,
        veto=(issue.work_held if task.delivered else issue.held)
        or issue.veto
        or over_budget(task.spent_usd, project),
        not_before=request.not_before,
    )
