"""`[defaults]` and `[projects]`, and how a repository's own file goes under them."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from dispatch.runner.spec import MAX_PROCESSES, SandboxMode, WrittenBy
from dispatch.settings.values import (
    PATH_GROUPS,
    AgeAfter,
    AgeLimit,
    BranchName,
    BranchPrefix,
    HostPattern,
    LevelName,
    Pacing,
    ProtectedPath,
    RepositoryPath,
    RequestedReviewer,
    ShellText,
    Variables,
)
from frontier.rules.branch_names import BRANCH_PREFIX
from frontier.rules.levels import Level
from frontier.settings import Duration, FilePath, Name, Table, fold

DEFAULT_FLOCK = "default"
REPOSITORY_KEYS = (
    *("base", "setup", "setup_files", "verify", "services", "env", "instructions", "ignore_checks"),
    *("plans", "draft", "reviewers", "branch_prefix", "sign_off"),
)
"""What `.github/hostler.toml` may set. None sets a budget, opens the sandbox or lets Hostler merge."""


class Defaults(Table):
    credential: Name = "main"
    """The Credential that new Threads take."""
    base: BranchName | None = None
    """The branch that work starts from and lands on. Without it, the default branch."""
    branch_prefix: BranchPrefix = BRANCH_PREFIX
    """What the names of Hostler's branches start with."""
    sign_off: bool = False
    """End each commit's message with the App's `Signed-off-by` line."""
    draft: bool = False
    """Open pull requests as drafts."""
    reviewers: tuple[RequestedReviewer, ...] = ()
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
    age_limit: AgeLimit = Level.NORMAL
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
    hosts: tuple[HostPattern, ...] = ()
    """Hosts that the agent may reach besides the model's: `host`, `host:port` or `*.domain`."""
    downloads: tuple[HostPattern, ...] | None = None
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
        taken = {key: value for key, value in written_keys(file).items() if key not in written}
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


def written_keys(table: Table) -> dict[str, object]:
    return {key: getattr(table, key) for key in table.model_fields_set}
