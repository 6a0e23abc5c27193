"""A Project's `setup`, services and `verify`, tried on its base with no agent."""

import asyncio
from collections.abc import Iterator, Mapping

from bot.doctor.finding import Finding, fault, ok, warning
from bot.doctor.github import unanswered
from dispatch.projects.renewals import spec_on_base
from dispatch.projects.repository_files import RepositoryFile, read_file
from dispatch.refusal import Refusal
from dispatch.runner.gateway.hosts import allowing_line
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors, Remote
from dispatch.runner.local import Runner
from dispatch.runner.spec import EnvironmentReport, EnvironmentSpec, Outcome, RunEvent
from dispatch.settings import Config, ProjectSettings
from dispatch.views.names import project_named
from dispatch.wording import SOURCES
from frontier.github.client import GitHub
from frontier.github.errors import GitHubError
from frontier.github.issues_repositories import InstalledRepository
from frontier.github.repository import ETagCache, Repository


async def try_project(
    typed: str,
    watched: Mapping[str, InstalledRepository],
    config: Config,
    github: GitHub,
    mirrors: GitMirrors,
    runner: Runner,
) -> list[Finding]:
    try:
        repository = watched[project_named(typed, watched)]
    except Refusal as refusal:
        return [fault("project", refusal.message, "name a repository that the App is installed on")]
    name, mirror = repository.name, mirrors.of(repository.id)
    try:
        file = await read_file(Repository(github, ETagCache(), name), config, RepositoryFile())
        await mirror.fetch(Remote(repository.clone_url, await github.of(name).token()))
    except GitHubError as error:
        return [unanswered("project", error)]
    except GitError as error:
        remedy = f"let git reach {repository.clone_url}"
        return [fault("project", f"{name} cannot be fetched", remedy, error.message)]
    if file.error:
        return [fault("project", f"{name}: {file.error}", f"correct it on {repository.default_branch}")]
    project = config.settings.rebuilt({name: ProjectSettings.model_validate(file.keys)}).project(name)
    branch = project.base_or(repository.default_branch)
    if (head := await mirror.resolve(f"refs/heads/{branch}")) is None:
        return [fault("project", f"{name} has no commit on {branch}", "push one there, or correct `base`")]
    printed: list[str] = []

    def keep(event: RunEvent) -> None:
        if event.kind != "preparing":
            printed.append(event.text if event.kind == "output" else f"\n{event.text}\n")

    spec = spec_on_base("trial", name, repository.id, project, branch, head)
    outcome = await runner.execute(spec, keep, asyncio.Event())
    network = ok("network", f"the agent can reach {_reach(spec.environment)}")
    return [network, *_findings(name, f"{branch} at {head[:7]}", project, outcome, "".join(printed))]


def _reach(environment: EnvironmentSpec) -> str:
    if environment.sandbox == "none":
        return 'all that this Machine can, since sandbox = "none"'
    more = [f"{', '.join(environment.hosts)} for any request"] if environment.hosts else []
    if environment.downloads:
        more.append(f"downloads from {', '.join(environment.downloads)}")
    elif environment.downloads is None and environment.learns_downloads:
        more.append("downloads from the hosts that `setup` uses or the lockfiles name")
    return ", and ".join(["the model", *more]) if more else "only the model"


def _findings(
    name: str, place: str, project: ProjectSettings, outcome: Outcome, printed: str
) -> Iterator[Finding]:
    table, report = f'[projects."{name}"]', outcome.environment or EnvironmentReport()
    mend = f"mend that, or write another command under {table}"
    for key, command in (("setup", report.setup), ("verify", report.verify)):
        if command:
            yield ok(key, SOURCES[command.source])._replace(output=command.text)
    if failed_setup := report.setup and report.setup.failure:
        text, _, output = failed_setup.partition(":\n\n")
        yield fault("project", f"{name}, {place}: {text}", mend, output)
    if failure := outcome.failure:
        text, _, output = failure.message.partition(":\n\n")
        if failed_setup:  # the cause is above, and a long traceback would push it off the screen
            output, mend = "", "mend `setup` first"
        elif failure.code == "timeout":
            output = "\n".join(printed.strip().splitlines()[-40:])
        yield fault("project", f"{name}, {place}: {text}", mend, output)
    elif outcome.verified:
        passed = "`setup` and `verify` pass" if report.setup and not failed_setup else "`verify` passes"
        yield ok("project", f"{name}, {place}: {passed}")
    else:
        but = "`setup` passes, but " if report.setup and not failed_setup else ""
        text = f"{name}, {place}: {but}nothing checks an agent's work"
        yield warning("project", text, f'set verify under {table}, such as verify = "make test"')
    if hosts := outcome.refused_hosts:
        line = allowing_line(project.hosts, hosts, outcome.private_hosts)
        remedy = f"to allow that, write under {table}: {line}"
        yield warning("project", f"the sandbox refused connections to {', '.join(hosts)}", remedy)
