"""What a Machine is asked to do, and what it answers. Secrets are named here, never held."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat

from frontier.settings import read_secret

MAX_PROCESSES = 4096
HarnessName = Literal["claude", "codex", "acp", "command"]
Sha = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]
SandboxMode = Literal["auto", "none"]
WrittenBy = Literal["operator", "repository"]
CommandSource = Literal[WrittenBy, "found"]
FindingKind = Literal[
    "stash",
    "branch",
    "tag",
    "detached",
    "worktree",
    "submodule",
    "ignored",
    "made_by_setup",
    "nested",
    "too_large",
    "lfs",
    "workflow",
    "dropped",
    "hook",
]
FailureCode = Literal[
    # The Credential cannot serve.
    "usage_limit",
    "key_refused",
    "provider_down",
    # The Project or the Machine cannot.
    "setup_failed",
    "sandbox_unavailable",
    "harness_missing",
    "checkout_failed",
    "disk_full",
    # Nobody's fault.
    "network",
    "fetch_failed",
    "machine_lost",
    # The attempt failed.
    "model_error",
    "agent_failed",
    "agent_killed",
    "timeout",
    "over_limit",
    "memory_short",
    "disk_short",
    "verify_failed",
    "conflict_left",
    "budget_spent",
    "secret_in_diff",
    "host_refused",
    "internal_error",
]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Secret(Message):
    """Where a Machine looks for its own copy of a key."""

    env: str | None = None
    file: Path | None = None

    def read(self) -> str | None:
        return read_secret(self.env, self.file)


class Prices(Message):
    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None


class AgentSpec(Message):
    credential: str
    harness: HarnessName
    command: tuple[str, ...] = ()
    key_env: str | None = None
    key_file: Path | None = None
    base_url: str | None = None
    env: dict[str, str] = Field(default_factory=dict)
    model: str | None = None
    effort: str | None = None
    prices: Prices | None = None


class EnvironmentSpec(Message):
    """The Project's keys of the same names."""

    setup: str | None = None
    """None has one found, and "" runs none. So for `verify`."""
    setup_from: WrittenBy = "operator"
    setup_files: tuple[str, ...] | None = None
    setup_secrets: tuple[str, ...] = ()
    verify: str | None = None
    verify_from: WrittenBy = "operator"
    sandbox: SandboxMode = "auto"
    hosts: tuple[str, ...] = ()
    downloads: tuple[str, ...] | None = None
    private_downloads: bool = False
    agent_settings: bool = True
    env: dict[str, str] = Field(default_factory=dict)
    mounts: tuple[Path, ...] = ()
    services: tuple[str, ...] = ()
    memory_mb: int | None = None
    disk_mb: int | None = None
    max_processes: int = MAX_PROCESSES

    @property
    def learns_downloads(self) -> bool:
        """False where the operator wrote `setup`: then only `downloads` names download hosts."""
        return self.setup is None or self.setup_from == "repository"


class Attachment(Message):
    """A file in the AttachmentStore. The model is shown an image, and told where to read any other file."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$")]
    """What the text that it goes with calls it."""
    digest: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class RunMessage(Message):
    """Words for a Run's agent. A Thread is given each id once, however often it is sent."""

    id: str
    text: str = ""
    """Empty where the prompt has the words already, and the sender only wants to know that they arrived."""
    attachments: tuple[Attachment, ...] = ()


class InspectionFinding(Message):
    """Something in a checkout that the commit cannot hold, or a hook that objects to the commit."""

    kind: FindingKind
    name: str = ""
    """The stash, branch, tag, commit, folder or hook."""
    paths: tuple[str, ...] = ()
    kept: Sha | None = None
    """A commit in the mirror that adds the left-out work to the Run's."""
    output: str = ""
    """What a hook printed, or a workflow's patch."""

    @property
    def key(self) -> str:
        """The same for a finding that is made again."""
        return " ".join((self.kind, self.name, *self.paths))


class Rewording(Message):
    """A new message for a commit that Hostler has pushed."""

    commit: str
    """The start of its hash. Empty for all of Hostler's commits on the branch."""
    message: str


class Opinion(Message):
    """What the Project's `reviewer` made of the work."""

    credential: str
    verdict: Literal["approves", "objects", "none"]
    text: str = ""
    """Its findings, or why it gave no verdict."""

    @property
    def gist(self) -> str:
        words = {"approves": "has no objection", "objects": "objects to the work", "none": "gave no verdict"}
        return words[self.verdict]


class RunSpec(Message):
    run: str
    """The Run's id, safe as a file name and in a git ref."""
    kind: Literal["work", "turn", "trial", "prepare", "verify"] = "work"
    """A `turn` only reads and replies. A `trial` runs `setup` and `verify` with no agent.

    A `prepare` has the Project's Environment ready ahead of its Runs.
    A `verify` has no agent and keeps no checkout: it runs that command on `start`.
    """
    workspace: str
    """Names the checkout and the agent's home, which outlive the Run. Safe as a file name."""
    project: str
    project_id: int
    """Names the mirror, since a Project can be renamed."""
    issue: str = ""
    branch: str
    base_branch: str
    base: str
    """The head of `base_branch`, which is the target."""
    setup_commit: str | None = None
    """The head of the Project's base, on which `setup` runs, where `base` is another branch's."""
    start: str | None = None
    """Saved commits, from which a Machine with no checkout starts in place of `base`."""
    fork: str | None = None
    """The target's commit that `start` was built on."""
    pushed: str | None = None
    """The tip of the branch, if it has an open pull request."""
    merge: tuple[str, ...] = ()
    """Commits to merge in first. Conflicts are left for the agent, and named in its prompt."""
    prompt: str = ""
    """The whole task, for a new Thread."""
    thread: str | None = None
    followup: str = ""
    """What the Thread is told. Where it cannot be resumed, a new one gets `prompt` and then this."""
    attachments: tuple[Attachment, ...] = ()
    """Those of `prompt`."""
    messages: tuple[RunMessage, ...] = ()
    """What the agent has not heard yet. They follow `prompt` and `followup`."""
    commit_message: str = ""
    """For a commit that the agent gives no name."""
    sign_off: bool = False
    may_push_workflows: bool = True
    findings: tuple[InspectionFinding, ...] = ()
    """What earlier Runs left out of `start`."""
    author: tuple[str, str] = ("Hostler", "hostler@localhost")
    agent: AgentSpec | None = None
    reviewer: AgentSpec | None = None
    """Judges the work once `verify` has passed."""
    reviewed: str | None = None
    """A commit whose files the reviewer need not judge."""
    environment: EnvironmentSpec = EnvironmentSpec()
    timeout: float
    budget_usd: float

    @property
    def commits(self) -> tuple[str, ...]:
        """Those that a Machine needs before it can begin."""
        return tuple(filter(None, (self.base, self.start, self.pushed, *self.merge, self.setup_commit)))

    @property
    def is_stored(self) -> bool:
        """Whether the server keeps a record of it. The other kinds have no agent, and make no commit."""
        return self.kind not in ("trial", "prepare", "verify")

    @property
    def number(self) -> int | None:
        """The Issue's."""
        return int(self.issue.rpartition("#")[2]) if "#" in self.issue else None

    @property
    def all_attachments(self) -> tuple[Attachment, ...]:
        return self.attachments + tuple(each for message in self.messages for each in message.attachments)


class RunEvent(Message):
    """A line of the transcript, with known secrets removed."""

    kind: Literal["step", "prompt", "text", "delta", "tool", "output", "thread", "cost", "preparing", "heard"]
    """`delta` is part of a `text` still to come. `thread` gives the Thread's id once it can be resumed.

    `preparing` names what the Environment is busy with, and is empty when that is over.
    `heard` gives the id of a RunMessage, once the Thread has it.
    """
    text: str = ""
    cost_usd: float = 0
    """For `cost`: what this Run has spent so far."""


class Failure(Message):
    code: FailureCode
    message: str
    resets_at: float | None = None


class CommandReport(Message):
    text: str
    source: CommandSource
    failure: str | None = None
    """For a found command: why `setup` failed, or why `verify` is not in use."""


class EnvironmentReport(Message):
    setup: CommandReport | None = None
    verify: CommandReport | None = None


class Outcome(Message):
    kind: Literal["done", "question", "failed", "interrupted"]
    head: Sha | None = None
    """The work so far, now in the server's mirror; None when there is nothing to push."""
    fork: Sha | None = None
    """The newest commit of the target branch that the work holds."""
    findings: tuple[InspectionFinding, ...] = ()
    """What the inspection still objects to."""
    leftovers: tuple[str, ...] = ()
    """The files that the work adds to its target branch, and that look like leftovers."""
    title: str = ""
    """The agent's title for the pull request, if it gave one."""
    rewordings: tuple[Rewording, ...] = ()
    text: str = ""
    """The agent's description, report, question or reply."""
    thread: str | None = None
    cost_usd: float = 0
    """This Run's share alone."""
    heard: tuple[str, ...] = ()
    """The ids of this Run's messages that the Thread has. Any other came too late, and must be sent again."""
    verified: bool | None = None
    """Whether `verify` passed; None when it was not run."""
    verify_command: str | None = None
    fails_on_target: bool = False
    """`verify` is a found command, and fails without the work too."""
    opinion: Opinion | None = None
    failure: Failure | None = None
    environment: EnvironmentReport | None = None
    refused_hosts: tuple[str, ...] = ()
    private_hosts: tuple[str, ...] = ()
    """Those of `refused_hosts` that `private_downloads` would allow."""

    @property
    def commits(self) -> tuple[str, ...]:
        """Those that the server's mirror must have."""
        return tuple(filter(None, (self.head, *(each.kept for each in self.findings))))
