"""The config file's tables. Each key's docstring is its line in the reference."""

import re
import shutil
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from functools import cache, cached_property
from itertools import starmap
from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, Self
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    StringConstraints,
    ValidationInfo,
    model_validator,
)

from dispatch.runner.gateway.hosts import Host
from dispatch.runner.scripts import is_file, is_script
from dispatch.runner.spec import MAX_PROCESSES, HarnessName, Prices, SandboxMode, Secret, WrittenBy
from frontier.reports import BRANCH_PREFIX
from frontier.rules.levels import Level
from frontier.settings import (
    Duration,
    FilePath,
    FrontierSettings,
    Name,
    Table,
    Url,
    beside_the_config,
    fold,
    read_secret,
    seconds,
)

LOCAL = "local"
DEFAULT_FLOCK = "default"
PATH_GROUPS = (AGENT_FILES, DELETED_TESTS) = ("@agent-files", "@deleted-tests")
NOT_A_BRANCH = re.compile(r"^(@|HEAD)?$|^[-/]|[/.]$|(^|/)\.|\.lock(/|$)|\.\.|//|@\{|[ ~^:?*[\\]")
"""What `git check-ref-format --branch` refuses."""
REPOSITORY_KEYS = (
    *("base", "setup", "setup_files", "verify", "services", "env", "instructions", "ignore_checks"),
    *("plans", "draft", "reviewers", "branch_prefix", "sign_off"),
)
"""What `.github/hostler.toml` may set. None sets a budget, opens the sandbox or lets Hostler merge."""
Activity = Literal["implement", "repair", "review", "intake", "charting", "ticketing"]


def _level(value: object) -> Level:
    try:
        return Level[str(value).strip().upper()]
    except KeyError:
        raise ValueError("the levels are low, normal, high and critical") from None


def _below_critical(level: Level) -> Level:
    if level is Level.CRITICAL:
        raise ValueError("ageing never reaches critical; write low, normal or high")
    return level


def _cron(text: str) -> str:
    try:
        CronSim(text, CRON_EPOCH)
    except CronSimError as error:
        raise ValueError(f'not a cron schedule such as "0 6 * * 1": {error}') from None
    return text


def _zone(name: str) -> str:
    if zone := _zones().get(name.strip().lower()):
        return zone
    raise ValueError('not a time zone such as "Europe/Paris"')


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones()}


def _program(command: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    """A relative path names a script beside the config if there is one, and else a file in the checkout."""

    def placed(position: int, word: str) -> str:
        try:
            beside = beside_the_config(Path(word), info)
        except RuntimeError:  # it begins with ~, yet names nobody's home
            return word
        if position:
            return str(beside) if is_script(beside) else word
        return str(beside) if is_file(beside) and ("/" in word or not shutil.which(word)) else word

    return tuple(starmap(placed, enumerate(command)))


def _host(text: str) -> str:
    Host.parse(text)
    return text


def _repository_path(text: str) -> str:
    path = text.strip().replace("\\", "/").removeprefix("./").strip("/")
    if not path or ".." in path.split("/") or "\0" in path:
        raise ValueError('write a path inside the repository, such as "package.json" or "**/*.lock"')
    return path


def _protected_path(text: str) -> str:
    pattern = text.strip().replace("\\", "/")
    if pattern.startswith("@") and "/" not in pattern:
        if pattern.lower() not in PATH_GROUPS:
            raise ValueError(f"the groups are {' and '.join(PATH_GROUPS)}")
        return pattern.lower()
    if not pattern.strip("!./") or pattern.startswith("#") or ".." in pattern.split("/"):
        raise ValueError('write a pattern as in .gitignore, such as "migrations/" or "*.lock"')
    return re.sub(r"^(!?)\./", r"\1/", pattern)


def _branch_name(text: str) -> str:
    name = text.strip().removeprefix("refs/heads/")
    if not name.isprintable() or len(name) > 250 or NOT_A_BRANCH.search(name):
        raise ValueError('write the name of a branch, such as "develop"')
    return name


def _branch_prefix(text: str) -> str:
    try:
        return _branch_name(f"{text.strip()}issue-1").removesuffix("issue-1")
    except ValueError:
        raise ValueError('write the start of a branch\'s name, such as "agent/"') from None


def _requested_reviewer(text: str) -> str:
    name = text.strip().removeprefix("@")
    if not re.fullmatch(r"[\w-]+(\[bot\]|/[\w.-]+)?", name, re.ASCII):
        raise ValueError('write a login or a team, such as "octocat" or "acme/backend"')
    return name


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("this cannot hold a NUL character")
    return text


def _variable_name(name: str) -> str:
    if not name or "=" in name or not name.isprintable():
        raise ValueError("this cannot be the name of a variable")
    return name


def _address(text: str) -> str:
    host, _, port = text.strip().rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError('write a host and a port, such as "127.0.0.1:8477"')
    return text.strip()


CRON_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
LevelName = Annotated[Level, BeforeValidator(_level)]
AgeAfter = Annotated[float, BeforeValidator(lambda value: inf if fold(value) == "never" else seconds(value))]
Pacing = Annotated[PositiveInt | None, BeforeValidator(lambda value: None if fold(value) == "off" else value)]
Effort = Annotated[Literal["minimal", "low", "medium", "high", "xhigh", "max"], BeforeValidator(fold)]
ProjectName = Annotated[Name, StringConstraints(pattern=r"^[\w.-]+/[\w.-]+$")]
RepositoryPath = Annotated[str, AfterValidator(_repository_path)]
ProtectedPath = Annotated[str, AfterValidator(_protected_path)]
BranchName = Annotated[str, AfterValidator(_branch_name)]
ShellText = Annotated[str, AfterValidator(_without_nul)]
Variables = dict[Annotated[str, AfterValidator(_variable_name)], ShellText]
Address = Annotated[str, AfterValidator(_address)]


class ServerSettings(Table):
    listen: Address = "127.0.0.1:8477"
    """The address to serve on."""
    public_url: Url | None = None
    """Where GitHub and browsers reach the server. Without it the sweep alone runs everything."""
    data_dir: FilePath = Field(Path("data"), validate_default=True)
    """The folder for the store, mirrors, checkouts and transcripts."""
    admins: tuple[Name, ...] = ()
    """GitHub logins that may use the fleet's controls on the Dashboard."""


class FleetSettings(Table):
    auto_dispatch: bool = True
    """Start work without being asked."""
    tick: Duration = 300
    """How often a parked pass looks again when nothing else wakes it."""
    sweep: Duration = 60
    """How often every Project is checked for changes. Stretched where the rate limit would not bear it."""
    interactive_reserve: NonNegativeInt = 1
    """Slots beyond the general ones that only Turns may use."""
    daily_budget_usd: PositiveFloat = 100
    """The most to spend over a rolling 24 hours, on all Projects together."""
    notify_url: Url | None = None
    """Gets a Slack-style message when work stops for a reason that needs a person."""
    notify_url_env: str | None = None
    """The variable that holds that address, where it is a secret."""
    notify_url_file: FilePath | None = None
    """The file that holds that address, where it is a secret."""
    keep_transcripts: Duration = 30 * 86400
    """How long a concluded Run's transcript is kept."""
    min_free_disk_mb: NonNegativeInt = 1024
    """With less free space than this in the data folder, new Runs wait."""
    cache_mb: NonNegativeInt = 20_480
    """The most that each Machine keeps of Environments that no checkout is on."""


class Defaults(Table):
    credential: Name = "main"
    """The Credential that new Threads take."""
    base: BranchName | None = None
    """The branch that work starts from and lands on. Without it, the default branch."""
    branch_prefix: Annotated[str, AfterValidator(_branch_prefix)] = BRANCH_PREFIX
    """What the names of Hostler's branches start with."""
    sign_off: bool = False
    """End each commit's message with the App's `Signed-off-by` line."""
    draft: bool = False
    """Open pull requests as drafts."""
    reviewers: tuple[Annotated[str, AfterValidator(_requested_reviewer)], ...] = ()
    """Logins, and teams as `org/team`, that are asked for a review besides the approver."""
    instructions: str = ""
    """Text that is added to the agent's prompt."""
    pacing: Pacing = 3
    """The most Outstanding Pull Requests plus live Runs, or `"off"`."""
    landing: Annotated[Literal["review", "merge"], BeforeValidator(fold)] = "review"
    """Who merges: a person (`"review"`) or Hostler (`"merge"`)."""
    plans: Annotated[Literal["each", "together"], BeforeValidator(fold)] = "each"
    """Whether a plan's children land `"each"` on its own, or `"together"` in one pull request."""
    checks: tuple[str, ...] = ()
    """The checks that must pass before Hostler merges."""
    ignore_checks: tuple[str, ...] = ()
    """Checks that neither start a repair nor hold a merge, in any letter case. `*` stands for any text."""
    protected_paths: tuple[ProtectedPath, ...] = (".github/", *PATH_GROUPS)
    """A person merges what touches these. Patterns as in `.gitignore`, or the two groups of the default."""
    reviewer: Name | None = None
    """The Credential of a second agent, which judges the work before its pull request is opened."""
    level: LevelName = Level.NORMAL
    """The level of an entry that has none from itself, its flock or its Machine."""
    age_after: AgeAfter = 1800
    """The wait after which an entry rises a level, or `"never"`."""
    age_limit: Annotated[LevelName, AfterValidator(_below_critical)] = Level.NORMAL
    """The level at which fleet entries, other than jobs, stop rising."""
    flock: Name = DEFAULT_FLOCK
    """The flock that Runs go to."""
    machine: Name | None = None
    """The Machine that Runs are pinned to."""
    tags: tuple[Name, ...] = ()
    """The tags that a Machine needs for these Runs."""
    max_attempts: PositiveInt = 3
    """Failed Runs on an Issue before it goes to a person."""
    max_repairs: NonNegativeInt = 3
    """Repairs of a pull request, those that a person asked for aside."""
    timeout: Duration = 3600
    """The longest that a Run may take."""
    issue_budget_usd: PositiveFloat = 20
    """The most to spend on an Issue, over all its Runs."""
    daily_budget_usd: PositiveFloat | None = None
    """The most for one Project in 24 hours; in `[defaults]`, also for all, if `[fleet]` has none."""
    setup: ShellText | None = None
    """A shell command that installs the dependencies. Without it one is found, and `""` runs none."""
    setup_files: tuple[RepositoryPath, ...] | None = None
    """The files that a written `setup` depends on, as globs. Without it, the whole commit."""
    setup_secrets: tuple[str, ...] = ()
    """Variables of Hostler's environment that `setup` alone gets."""
    verify: ShellText | None = None
    """A shell command that must pass before work is pushed. Without it one is found, and `""` runs none."""
    prompt_template: FilePath | None = None
    """A Jinja file that replaces the prompt's template."""
    sandbox: Annotated[SandboxMode, BeforeValidator(fold)] = "auto"
    """`"none"` runs the agent with all of Hostler's own access."""
    hosts: tuple[Annotated[Name, AfterValidator(_host)], ...] = ()
    """Hosts that the agent may reach besides the model's: `host`, `host:port` or `*.domain`."""
    downloads: tuple[Annotated[Name, AfterValidator(_host)], ...] | None = None
    """Hosts that the agent may only download from, in place of the learned ones. `[]` allows none."""
    private_downloads: bool = False
    """Let downloads, and a `setup` that is not written here, reach private addresses, such as a mirror's."""
    agent_settings: bool = True
    """Give agents the base's skills, rules, sub-agents, hooks, MCP servers and denied permissions."""
    env: Variables = Field(default_factory=dict)
    """Variables for `setup`, the agent and `verify`."""
    mounts: tuple[FilePath, ...] = ()
    """Folders, such as toolchains, shown read-only in the sandbox."""
    services: tuple[ShellText, ...] = ()
    """Shell commands, such as a database, kept running in the sandbox."""
    memory_mb: PositiveInt | None = None
    """The most memory that a Run may hold, the agent program and temporary files included."""
    disk_mb: PositiveInt | None = None
    """The most that a Run's checkout and home may hold."""
    max_processes: PositiveInt = MAX_PROCESSES
    """The most processes and threads that a Run may have at once."""


class ProjectSettings(Defaults):
    priority: int = 100
    """The Project's place in the fleet lane, lowest number first."""
    active: bool = True
    """An inactive Project starts targeted work only."""
    _from_repository: frozenset[str] = frozenset()

    @property
    def setup_from(self) -> WrittenBy:
        return self.written_by("setup")

    @property
    def verify_from(self) -> WrittenBy:
        return self.written_by("verify")

    def written_by(self, key: str) -> WrittenBy:
        return "repository" if key in self._from_repository else "operator"

    def over(self, file: "ProjectSettings", written: Collection[str]) -> Self:
        """With the keys of the repository's file, other than those that the operator has `written`."""
        taken = {key: value for key, value in _written(file).items() if key not in written}
        if file.env.keys() - self.env.keys():
            taken["env"] = file.env | self.env
        if self.setup_secrets:  # either would let the file choose the code that is given the secrets
            taken = {key: value for key, value in taken.items() if key not in ("base", "env")}
        combined = self.model_copy(update=taken)
        combined._from_repository = frozenset(taken)
        return combined

    def base_or(self, default_branch: str) -> str:
        return self.base or default_branch

    def placement(self, flock: str | None, machine: str | None) -> tuple[str, str | None]:
        """A flock or a pin that was asked for replaces both of the Project's."""
        return (flock or DEFAULT_FLOCK, machine) if flock or machine else (self.flock, self.machine)


class Tuning(Table):
    model: str | None = None
    """The model, in the Harness's own words."""
    effort: Effort | None = None
    """How hard the model thinks."""


class CredentialSettings(Tuning):
    harness: Annotated[HarnessName, BeforeValidator(fold)] = "claude"
    """`claude`, `codex`, `acp` or `command`."""
    command: Annotated[tuple[str, ...], AfterValidator(_program)] = ()
    """The program and its arguments, for `acp` and `command`."""
    key_env: str | None = None
    """The variable that holds the model key."""
    key_file: FilePath | None = None
    """The file that holds the model key."""
    base_url: Url | None = None
    """The model's endpoint, where it is not its maker's."""
    env: dict[str, str] = Field(default_factory=dict)
    """Variables for the agent program alone."""
    prices: Prices | None = None
    """Dollars a million `input`, `cached` and `output` tokens, in place of the price table's."""
    activities: dict[Annotated[Activity, BeforeValidator(fold)], Tuning] = Field(default_factory=dict)
    """A `model` and `effort` for `implement`, `repair`, `review`, `intake`, `charting` or `ticketing`."""
    fallback: Name | None = None
    """The Credential that serves while this one cannot."""

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if self.harness in ("acp", "command"):
            if not self.command:
                raise ValueError(f'the {self.harness} Harness needs command = ["program", ...]')
        elif not (self.key_env or self.key_file):
            raise ValueError("name the model key with key_env or key_file")
        return self

    def key(self) -> str | None:
        return read_secret(self.key_env, self.key_file)


class MachineSettings(Table):
    max_agents: NonNegativeInt = 2
    """General slots."""
    job_slots: NonNegativeInt = 0
    """More slots, for jobs only."""
    burst: NonNegativeInt = 1
    """More slots, for critical entries only."""
    tags: tuple[Name, ...] = ()
    """What the Machine offers."""
    level: LevelName | None = None
    """The level of entries pinned to it."""


class FlockSettings(Table):
    machines: dict[Name, NonNegativeInt] = Field(default_factory=dict)
    """Its Machines, each with the most Runs that it may have there. Only `default` may name none."""
    level: LevelName | None = None
    """The level of its entries."""
    age_after: AgeAfter | None = None
    """The wait after which its entries rise a level, or `"never"`."""


class JobSettings(Table):
    cron: Annotated[str, AfterValidator(_cron)]
    """When to open the Issue."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """The time zone of `cron`."""
    project: ProjectName
    """Where to open it."""
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
    """The Issue's title."""
    body: str = Field("", max_length=65_000)
    """The Issue's text."""
    level: LevelName | None = None
    """The entry's level."""
    preempt: bool = False
    """Pause a low Run to make room, if the entry settles at critical."""
    flock: Name | None = None
    """The flock to run in."""
    machine: Name | None = None
    """The Machine to run on."""
    tags: tuple[Name, ...] = ()
    """The tags that its Machine needs."""


class EngineSettings(Table):
    address: Address
    """The Temporal server."""
    namespace: str = "default"
    """The Temporal namespace."""
    tls: bool = False
    """Connect over TLS. An API key turns it on too."""
    api_key_env: str | None = None
    """The variable that holds Temporal's API key, on the server and on each worker."""
    api_key_file: FilePath | None = None
    """The file that holds Temporal's API key."""
    silent_after: Duration = 60
    """How long a Machine may be silent before its Runs start elsewhere."""


def _written(table: Table) -> dict[str, object]:
    return {key: getattr(table, key) for key in table.model_fields_set}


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
        own = _written(self.projects[name]) if name in self.projects else {}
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
