"""The settings in force: the config file's last good reading, after renames, over the repositories' files."""

from collections.abc import Callable, Mapping

from dispatch.renames import after_renames, inherited_tables
from dispatch.settings import Config, ProjectSettings, Settings
from dispatch.store.projects import ProjectNames


class LiveSettings:
    """Call it for the settings. It returns the same object until they change."""

    def __init__(self, config: Config, names: ProjectNames) -> None:
        self.config = config
        self._names = names
        self._written = config.settings
        self._files: dict[int, ProjectSettings] = {}
        self._current = after_renames(self._written, names.renames(), names.all())
        self.listeners: list[Callable[[Settings], None]] = []
        """Each is called after a change of the config, with the settings from before it."""
        names.listeners.append(lambda *_: self._apply())

    def __call__(self) -> Settings:
        return self._current

    def reload(self) -> None:
        """Take in the config file, if it has changed. Costs one `stat` if it has not."""
        if self.config.reload() is not self._written:
            self._apply()

    def overlay(self, files: Mapping[int, ProjectSettings]) -> None:
        """Take in the repositories' files of these Projects, by id."""
        self._files |= files
        self._current = self._with_files(self._current)

    def outdated_names(self) -> dict[str, str]:
        """The former names that still have a table in the config, each with the Project's name now."""
        return inherited_tables(self._written, self._names.renames(), self._names.all())

    def _with_files(self, settings: Settings) -> Settings:
        return settings.rebuilt({self._names.name_of(key): file for key, file in self._files.items()})

    def _apply(self) -> None:
        before, written = self._current, self.config.settings
        self._names.keep_former_names({*written.projects, *(job.project for job in written.jobs.values())})
        self._written = written
        self._current = self._with_files(after_renames(written, self._names.renames(), self._names.all()))
        for listener in self.listeners:
            listener(before)
