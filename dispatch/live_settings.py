"""The settings in force: the config file's last good reading, adjusted for renamed repositories."""

from collections.abc import Callable

from dispatch.renames import after_renames, inherited_tables
from dispatch.settings import Config, Settings
from dispatch.store.projects import ProjectNames


class LiveSettings:
    """Call it for the settings. It returns the same object until they change."""

    def __init__(self, config: Config, names: ProjectNames) -> None:
        self.config = config
        self._names = names
        self._written = config.settings
        self._current = after_renames(self._written, names.renames(), names.all())
        self.listeners: list[Callable[[Settings], None]] = []
        """Each is called after a change, with the settings from before it."""
        names.listeners.append(lambda *_: self._apply())

    def __call__(self) -> Settings:
        return self._current

    def reload(self) -> None:
        """Take in the config file, if it has changed. Costs one `stat` if it has not."""
        if self.config.reload() is not self._written:
            self._apply()

    def outdated_names(self) -> dict[str, str]:
        """The former names that still have a table in the config, each with the Project's name now."""
        return inherited_tables(self._written, self._names.renames(), self._names.all())

    def _apply(self) -> None:
        before, written = self._current, self.config.settings
        self._names.keep_former_names({*written.projects, *(job.project for job in written.jobs.values())})
        self._written, self._current = (
            written,
            after_renames(written, self._names.renames(), self._names.all()),
        )
        for listener in self.listeners:
            listener(before)
