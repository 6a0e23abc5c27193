"""The tables that are about the server and its Machines, and not about one Project."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, StringConstraints

from dispatch.settings.values import Address, AgeAfter, Cron, LevelName, ProjectName, TimeZone
from frontier.settings import Duration, FilePath, Name, Table, Url

LOCAL = "local"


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
    cron: Cron
    """When to open the Issue."""
    timezone: TimeZone = "UTC"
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
