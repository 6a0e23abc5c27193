"""A Project's `setup`, services and `verify`, tried on its base with no agent."""

import asyncio
from collections.abc import Mapping

from bot.doctor.finding import Finding, fault, ok, warning
from bot.doctor.github import unanswered
from dispatch.refusal import Refusal
from dispatch.runner.gateway.hosts import allowing_line
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors, Remote
from dispatch.runner.local import Runner
from dispatch.runner.spec import Outcome, RunEvent, RunSpec
from dispatch.runs.specs import environment_of
from dispatch.settings import ProjectSettings, Settings
from dispatch.views.names import project_named
from frontier.github.client import GitHub
from frontier.github.errors import GitHubError
from frontier.github.issues_repositories import Found


async def try_project(
    typed: str,
    watched: Mapping[str, Found],
    settings: Settings,
    github: GitHub,
    mirrors: GitMirrors,
    runner: Runner,
) -> list[Finding]:
    try:
        repository = watched[project_named(typed, watched)]
    except Refusal as refusal:
        return [fault("project", refusal.message, "name a repository that the App is installed on")]
    name, mirror = repository.name, mirrors.of(repository.id)
    project = settings.project(name)
    branch = project.base_or(repository.default_branch)
    try:
        await mirror.fetch(Remote(repository.clone_url, await github.of(name).token()))
        base = await mirror.resolve(f"refs/heads/{branch}")
    except GitHubError as error:
        return [unanswered("project", error)]
    except GitError as error:
        return [
            fault(
                "project", f"{name} cannot be fetched", f"let git reach {repository.clone_url}", error.message
            )
        ]
    if base is None:
        return [fault("project", f"{name} has no commit on {branch}", "push one there, or correct `base`")]
    order = RunSpec(
        run="trial",
        kind="trial",
        workspace="trial",
        project=name,
        project_id=repository.id,
        branch="hostler/trial",
        base_branch=branch,
        base=base,
        environment=environment_of(project),
        timeout=project.timeout,
        budget_usd=0,
    )
    printed: list[str] = []

    def keep(event: RunEvent) -> None:
        printed.append(event.text if event.kind == "output" else f"\n{event.text}\n")

    outcome = await runner.execute(order, keep, asyncio.Event())
    return _findings(name, f"{branch} at {base[:7]}", project, outcome, "".join(printed))


def _findings(
    name: str, place: str, project: ProjectSettings, outcome: Outcome, printed: str
) -> list[Finding]:
    table, findings = f'[projects."{name}"]', []
    if failure := outcome.failure:
        text, _, output = failure.message.partition(":\n\n")
        if failure.code == "timeout":
            output = "\n".join(printed.strip().splitlines()[-40:])
        remedy = f"mend that, in the repository or under {table}"
        findings.append(fault("project", f"{name}, {place}: {text}", remedy, output))
    elif project.verify:
        passed = "`setup` and `verify` pass" if project.setup else "`verify` passes"
        findings.append(ok("project", f"{name}, {place}: {passed}"))
    else:
        but = "`setup` passes, but " if project.setup else ""
        text = f"{name}, {place}: {but}nothing checks an agent's work"
        findings.append(warning("project", text, f'set verify under {table}, such as verify = "make test"'))
    if hosts := outcome.refused_hosts:
        line = allowing_line(project.hosts, hosts, outcome.private_hosts)
        remedy = f"to allow that, write under {table}: {line}"
        findings.append(warning("project", f"the sandbox refused connections to {', '.join(hosts)}", remedy))
    return findings
