"""What holds the whole fleet, or is wrong with its set-up."""

from collections.abc import Iterator

from dispatch.live_settings import LiveSettings
from dispatch.projects.repository_files import RepositoryFiles
from dispatch.queue.model import Room
from dispatch.runs.checkouts import Checkouts
from dispatch.scheduler.backoffs import Backoffs
from dispatch.scheduler.breaker import Scope
from dispatch.scheduler.stall import StallWatch
from dispatch.wording import moment
from frontier.clock import Clock
from frontier.service import Frontier
from frontier.wording import first_few


class FleetProblems:
    """Each problem is a line for the operator, and may speak of any Project."""

    def __init__(
        self,
        settings: LiveSettings,
        frontier: Frontier,
        backoffs: Backoffs,
        checkouts: Checkouts,
        stall: StallWatch,
        clock: Clock,
        files: RepositoryFiles,
    ) -> None:
        self._settings = settings
        self._frontier = frontier
        self._backoffs = backoffs
        self._checkouts = checkouts
        self._stall = stall
        self._clock = clock
        self._files = files

    def find(self, room: Room) -> list[str]:
        return [*self._of_the_fleet(room), *self._of_the_credentials(room), *self._of_github()]

    def _of_the_fleet(self, room: Room) -> Iterator[str]:
        if error := self._settings.config.error:
            yield f"the config is broken, so the last good one is in use: {error}"
        for name, file in self._files.broken().items():
            yield f"the settings file of {name} is broken, so {file.consequence}: {file.error}"
        holds = self._frontier.fault, room.hold, self._backoffs.holds().get(Scope("fleet"))
        yield from (why.full for why in holds if why)
        for old, new in self._settings.outdated_names().items():
            yield f"{old} is now {new}, and keeps its settings; give its table in the config the new name"
        if strays := self._checkouts.strays():
            yield (
                f"an earlier store left {first_few(strays, 5)} in the data folder's workspaces/, perhaps "
                "with unpushed work; copy out the files that you need, and delete what is left"
            )
        if self._stall.stalled:
            yield "no pass has completed for a full tick; see the log"

    def _of_the_credentials(self, room: Room) -> Iterator[str]:
        settings = self._settings()
        for name in sorted({settings.project(project).credential for project in room.projects}):
            if name not in room.credentials:
                yield f"there is no credential {name}; add [credentials.{name}] to the config"
            elif not any(
                each.connected and name in (each.credentials or ()) for each in room.machines.values()
            ):
                key = settings.keys_named[name]
                place = key.file or key.env
                yield f"no connected Machine has the key of credential {name}; put it in {place}"

    def _of_github(self) -> Iterator[str]:
        frontier, settings = self._frontier, self._settings()
        for owner, client in frontier.github.clients.items():
            if (until := client.short_until()) > self._clock.now():
                end = moment(until)
                yield f"GitHub's rate limit for {owner} is running out, so some work waits until {end}"
        if not frontier.discovered:
            return
        if not frontier.projects():
            yield f"the App is installed on no repository of {', '.join(settings.github.owners)}"
        for name in sorted(settings.projects.keys() - frontier.installed()):
            yield f'[projects."{name}"] has no effect; check its spelling, and where the App is installed'
