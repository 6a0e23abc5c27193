"""Checks that the names in one table lead to something in another."""

from collections.abc import Collection, Iterator

from bot.config.problems import Key, Problem, dotted, nearest
from dispatch.settings import DEFAULT_FLOCK, Defaults, JobSettings, Settings
from frontier.rules.levels import Level


def broken_references(settings: Settings) -> Iterator[Problem]:
    yield from _project(settings, ("defaults",), settings.defaults)
    for name in settings.projects:
        yield from _watched(settings, ("projects", name), name)
        yield from _project(settings, ("projects", name), settings.project(name))
    for name in settings.credentials:
        yield from _fallback(settings, name)
    for name, flock in settings.flocks.items():
        if not flock.machines and name != DEFAULT_FLOCK:
            yield Problem(("flocks", name, "machines"), "name its Machines, as in machines = { local = 1 }")
        for machine in flock.machines:
            yield from _named(("flocks", name, "machines"), machine, "machines", settings.machines)
    for name, job in settings.jobs.items():
        yield from _job(settings, ("jobs", name), job)


def _named(key: Key, name: str | None, table: str, known: Collection[str]) -> Iterator[Problem]:
    if name is not None and name not in known:
        close = nearest(name, known)
        advice = f'did you mean "{close}"?' if close else "add that table, or change the name"
        yield Problem(key, f"there is no [{dotted((table, name))}]; {advice}")


def _watched(settings: Settings, key: Key, project: str) -> Iterator[Problem]:
    owner = project.partition("/")[0]
    if owner not in settings.github.owners:
        yield Problem(key, f'{project} would never be watched; add "{owner}" to github.owners')


def _project(settings: Settings, table: Key, project: Defaults) -> Iterator[Problem]:
    yield from _named((*table, "credential"), project.credential, "credentials", settings.credentials)
    yield from _named((*table, "reviewer"), project.reviewer, "credentials", settings.credentials)
    yield from _placement(settings, table, project.flock, project.machine)


def _placement(settings: Settings, table: Key, flock: str, machine: str | None) -> Iterator[Problem]:
    yield from _named((*table, "flock"), flock, "flocks", {DEFAULT_FLOCK, *settings.flocks})
    yield from _named((*table, "machine"), machine, "machines", settings.machines)
    if machine in settings.machines and machine not in settings.members(flock):
        yield Problem(
            (*table, "machine"), f"machine {machine} is not in flock {flock}, so nothing could start"
        )


def _fallback(settings: Settings, name: str) -> Iterator[Problem]:
    key, credentials = ("credentials", name, "fallback"), settings.credentials
    # Work only waits where a fallback is missing, which is no reason to refuse the whole file.
    for problem in _named(key, credentials[name].fallback, "credentials", credentials.keys() - {name}):
        if credentials[name].fallback != name:
            yield problem._replace(fatal=False)
    chain = [name]
    while (following := credentials[chain[-1]].fallback) in credentials and following not in chain:
        chain.append(following)
    if following == name:
        yield Problem(key, f"the fallbacks go round in a loop ({' → '.join([*chain, name])}); remove one")


def _job(settings: Settings, table: Key, job: JobSettings) -> Iterator[Problem]:
    project = settings.project(job.project)
    flock, machine = project.placement(job.flock, job.machine)
    yield from _watched(settings, (*table, "project"), job.project)
    yield from _placement(settings, table, flock, machine)
    sources = job, settings.flocks.get(flock), settings.machines.get(machine or ""), project
    level = next(source.level for source in sources if source and source.level is not None)
    if job.preempt and level is not Level.CRITICAL:
        message = f'only a critical job preempts, and this one is {level}; set level = "critical"'
        yield Problem((*table, "preempt"), message, fatal=job.level is not None)
