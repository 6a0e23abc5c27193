"""The config file's tables. Each key's docstring is its line in the reference."""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Protocol

from pydantic import AfterValidator, Field, PrivateAttr

from dispatch.runner.spec import Secret
from dispatch.settings.credentials import Activity, CredentialSettings, Tuning
from dispatch.settings.fleet import (
    LOCAL,
    EngineSettings,
    FleetSettings,
    FlockSettings,
    JobSettings,
    MachineSettings,
    ServerSettings,
)
from dispatch.settings.projects import DEFAULT_FLOCK, REPOSITORY_KEYS, Defaults, ProjectSettings, written_keys
from dispatch.settings.values import AGENT_FILES, DELETED_TESTS, ProjectName
from frontier.settings import FrontierSettings, Name, Table

__all__ = [
    "AGENT_FILES",
    "DEFAULT_FLOCK",
    "DELETED_TESTS",
    "LOCAL",
    "REPOSITORY_KEYS",
    "Activity",
    "Config",
    "CredentialSettings",
    "Defaults",
    "EngineSettings",
    "FleetSettings",
    "FlockSettings",
    "JobSettings",
    "MachineSettings",
    "ProjectSettings",
    "ServerSettings",
    "Settings",
    "Tuning",
]


class Settings(FrontierSettings):
    server: ServerSettings = Field(default={}, validate_default=True)
    fleet: FleetSettings = FleetSettings()
    defaults: Defaults = Defaults()
    projects: dict[ProjectName, ProjectSettings] = Field(default_factory=dict)
    credentials: dict[Name, CredentialSettings] = Field(default_factory=dict)
    machines: Annotated[
        dict[Name, MachineSettings], AfterValidator(lambda named: {LOCAL: MachineSettings()} | named)
    ] = Field(default={}, validate_default=True)
    flocks: dict[Name, FlockSettings] = Field(default_factory=dict)
    jobs: dict[Name, JobSettings] = Field(default_factory=dict)
    engine: EngineSettings | None = None
    _files: Mapping[str, ProjectSettings] = PrivateAttr(default_factory=dict)
    """By Project, the keys of its repository's file."""

    def project(self, name: str) -> ProjectSettings:
        """A Project's own keys, over `[defaults]`, over those of its repository's file."""
        if (known := self._projects.get(name)) is None:
            known = self._projects[name] = self._combined(name)
        return known

    def rebuilt(self, files: Mapping[str, ProjectSettings] | None = None, **tables: Any) -> "Settings":
        """With these tables, and these repositories' files. `model_copy` would keep what is cached."""
        rebuilt = Settings.model_construct(
            **{key: getattr(self, key) for key in Settings.model_fields} | tables
        )
        rebuilt._files = files or {}
        return rebuilt

    def members(self, flock: str) -> Collection[str]:
        """A flock's Machines."""
        return (flock in self.flocks and self.flocks[flock].machines) or self.machines

    @property
    def daily_budget_usd(self) -> float:
        """The cap on all Projects together. One written only in `[defaults]` must not multiply by them."""
        if "daily_budget_usd" in self.fleet.model_fields_set:
            return self.fleet.daily_budget_usd
        return self.defaults.daily_budget_usd or self.fleet.daily_budget_usd

    def secrets(self) -> dict[str, Secret]:
        """Every secret that the config names, by a key such as `github.private_key`."""
        tables: dict[str, Table | None] = {"github": self.github, "fleet": self.fleet, "engine": self.engine}
        tables |= {f"credentials.{name}": credential for name, credential in self.credentials.items()}
        found = {}
        for name, table in tables.items():
            values = dict(table or ())
            for key in (key.removesuffix("_env") for key in values if key.endswith("_env")):
                secret = Secret(env=values[f"{key}_env"], file=values[f"{key}_file"])
                if secret.env or secret.file:
                    found[f"{name}.{key}"] = secret
        return found

    @cached_property
    def keys_named(self) -> dict[str, Secret]:
        """By Credential."""
        return {name: Secret(env=each.key_env, file=each.key_file) for name, each in self.credentials.items()}

    @cached_property
    def _unnamed_project(self) -> ProjectSettings:
        return ProjectSettings().model_copy(update=dict(self.defaults))

    @cached_property
    def _projects(self) -> dict[str, ProjectSettings]:
        """Filled as they are asked for."""
        return {}

    def _combined(self, name: str) -> ProjectSettings:
        own = written_keys(self.projects[name]) if name in self.projects else {}
        project = self._unnamed_project.model_copy(update=own) if own else self._unnamed_project
        file = self._files.get(name)
        return project.over(file, {*own, *self.defaults.model_fields_set}) if file else project


class Config(Protocol):
    """The config file, live."""

    path: Path
    settings: Settings
    """The last good reading."""
    error: str | None
    """What is wrong with the file as it stands."""

    def reload(self) -> Settings:
        """Read the file again if it has changed."""

    def parse_repository_file(self, content: bytes) -> dict[str, Any]:
        """The keys of a `.github/hostler.toml`, checked as the config's own are. Raises a Refusal."""

    def edit(self, changes: Mapping[tuple[str, ...], object]) -> None:
        """Set keys in the file, keeping its comments. Raises a Refusal if it is read-only."""
