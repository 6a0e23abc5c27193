"""A Project's base, commands and Environment, as people see them."""

from collections.abc import Callable
from dataclasses import dataclass

from dispatch.projects.environments import EnvironmentResult, EnvironmentStatus
from dispatch.projects.repository_files import RepositoryFile, RepositoryFiles
from dispatch.runner.gateway.hosts import allowing_line
from dispatch.runner.spec import CommandReport, EnvironmentReport, WrittenBy
from dispatch.runs.live import LiveRuns
from dispatch.settings import Settings
from dispatch.wording import SOURCES
from frontier.clock import Clock
from frontier.service import Frontier


@dataclass(frozen=True, slots=True)
class CommandView:
    name: str
    text: str
    origin: str
    """Where it came from, or why there is none."""
    failure: str | None


@dataclass(frozen=True, slots=True)
class EnvironmentView:
    base: str
    commands: list[CommandView]
    file: RepositoryFile
    overruled: list[str]
    """The keys of the repository's file that have no effect."""
    preparing: list[str]
    trying: bool
    latest: EnvironmentResult | None
    trial: EnvironmentResult | None
    allowing: str
    """The lines of config that would allow the hosts that the trial was refused."""


class EnvironmentViews:
    def __init__(
        self,
        frontier: Frontier,
        settings: Callable[[], Settings],
        files: RepositoryFiles,
        status: EnvironmentStatus,
        runs: LiveRuns,
        clock: Clock,
    ) -> None:
        self._frontier = frontier
        self._settings = settings
        self._files = files
        self._status = status
        self._runs = runs
        self._clock = clock

    def preparing(self) -> dict[str, dict[str, str]]:
        """By Project and Machine, what is being prepared and for how long."""
        busy = [(live.run.project, live.run.machine, live.preparing) for live in self._runs.live.values()]
        for project, activities in self._status.activities().items():
            busy += [(project, each.machine, each.preparing) for each in activities]
        found: dict[str, dict[str, str]] = {}
        now = self._clock.now()
        notes = [
            (each.since, project, machine, each.describe(now)) for project, machine, each in busy if each
        ]
        # Several may wait for one preparation, and the first to have come knows how long it has taken.
        for _, project, machine, note in sorted(notes):
            found.setdefault(project, {}).setdefault(machine, f"{machine} is {note}")
        return found

    def of_run(self, task: str) -> str:
        """What a live Run is preparing, if anything."""
        live = self._runs.live.get(task)
        return live.preparing.describe(self._clock.now()) if live and live.preparing else ""

    def of(self, name: str) -> EnvironmentView:
        settings, file = self._settings().project(name), self._files.of(name)
        latest, trial = self._status.latest(name), self._status.last_trial(name)
        results = sorted(filter(None, (latest, trial)), key=lambda each: each.at)
        reports = [each.outcome.environment for each in results if each.outcome.environment]
        report, looked = reports[-1] if reports else EnvironmentReport(), bool(reports)
        refused = trial.outcome if trial and trial.outcome.refused_hosts else None
        return EnvironmentView(
            base=settings.base_or(self._frontier.projects()[name].default_branch),
            commands=[
                _command("setup", settings.setup, settings.setup_from, report.setup, looked),
                _command("verify", settings.verify, settings.verify_from, report.verify, looked),
                *(
                    CommandView("service", each, SOURCES[settings.written_by("services")], None)
                    for each in settings.services
                ),
            ],
            file=file,
            overruled=[key for key in file.keys if settings.written_by(key) == "operator"],
            preparing=list(self.preparing().get(name, {}).values()),
            trying=any(each.is_trial for each in self._status.activities().get(name, ())),
            latest=latest,
            trial=trial,
            allowing=allowing_line(settings.hosts, refused.refused_hosts, refused.private_hosts)
            if refused
            else "",
        )


def _command(
    name: str, written: str | None, by: WrittenBy, report: CommandReport | None, looked: bool
) -> CommandView:
    if written is not None:
        return CommandView(name, written, SOURCES[by] if written else f"turned off {SOURCES[by]}", None)
    if report and report.source == "found":
        return CommandView(name, report.text, SOURCES["found"], report.failure)
    return CommandView(name, "", "none was found" if looked and not report else "not looked for yet", None)
