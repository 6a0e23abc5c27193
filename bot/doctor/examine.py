"""Every check, in order. Git and the sandbox get a folder of their own, so a server is not disturbed."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from bot import data_folder
from bot.config.file import ConfigFile
from bot.doctor import machine
from bot.doctor.credentials import check_credentials
from bot.doctor.finding import Finding, fault, ok, refused, warning
from bot.doctor.github import check_github
from bot.doctor.github_trial.run import run_trial
from bot.doctor.keys import check_keys
from bot.doctor.project import try_project
from dispatch.refusal import Refusal
from dispatch.runner.folders import remove
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.local import Runner
from dispatch.runner.secrets import Secrets
from frontier.clock import Clock
from frontier.github.client import GitHub
from frontier.github.issues_repositories import InstalledRepository


async def examine(
    config_path: Path, project: str | None, report: Callable[[Finding], None], trial: str | None = None
) -> None:
    """Each Finding is reported as soon as it is known, since some take minutes. Only `trial` writes."""
    try:
        config = ConfigFile(config_path)
    except Refusal as refusal:
        finding = refused("config", refusal.message, "correct the file")
        if refusal.code == "config_missing":
            finding = finding._replace(remedy=f"set one up with `hostler serve`, or {finding.remedy}")
        report(finding)
        return
    report(ok("config", str(config.path)))
    for text in config.warnings:
        report(warning("config", text, "that key has no effect; correct it or remove it"))
    for finding in check_keys(config.settings):
        report(finding)

    secrets = Secrets()
    secrets.learn(*(each.read() for each in config.settings.secrets().values()))
    github = GitHub(lambda: config.settings.github, Clock())
    await github.open()

    def report_scrubbed(each: Finding) -> None:
        report(each._replace(text=secrets.scrub(each.text), output=secrets.scrub(each.output)))

    watched: dict[str, InstalledRepository] = {}
    try:
        async with _scratch(config.settings.server.data_dir) as scratch:
            async for each in _checks(config, project, github, secrets, scratch, watched):
                report_scrubbed(each)
            if trial is not None:
                await run_trial(
                    trial, watched, github, GitMirrors(scratch / "trial"), Clock(), report_scrubbed
                )
    except BrokenPipeError:
        raise
    except OSError as error:
        report(fault("disk", f"the checks could not go on: {error}", "free some space, and check that path"))
    finally:
        await github.close()


async def _checks(
    config: ConfigFile,
    project: str | None,
    github: GitHub,
    secrets: Secrets,
    scratch: Path,
    watched: dict[str, InstalledRepository],
) -> AsyncIterator[Finding]:
    settings, folder = config.settings, config.settings.server.data_dir
    hidden = [folder, config.path, *(each.file for each in settings.secrets().values() if each.file)]
    mirrors = GitMirrors(scratch / "mirrors")
    runner = Runner(scratch, mirrors, Clock(), secrets, lambda: hidden, lambda: 0)
    server = None
    with suppress(Refusal):  # the disk's check reports a data folder that cannot be read
        server = data_folder.server_in(folder)

    yield machine.check_disk(settings)
    yield await machine.check_git(scratch)
    for check in (
        machine.check_sandbox(runner, settings),
        check_github(github, settings, server is not None, watched),
        check_credentials(settings, scratch),
        machine.check_engine(settings),
        machine.check_server(server),
    ):
        async for finding in check:
            yield finding
    if project is not None:
        try:
            findings = await try_project(project, watched, config, github, mirrors, runner)
        finally:
            await runner.background.close()
        for finding in findings:
            yield finding


@asynccontextmanager
async def _scratch(data_dir: Path) -> AsyncIterator[Path]:
    """In the data folder if there is one, so that a trial has the disk that a Run has."""
    scratch = Path(mkdtemp(prefix="doctor-", dir=data_dir if machine.is_usable(data_dir) else None)).resolve()
    try:
        yield scratch
    finally:
        await remove(scratch)
