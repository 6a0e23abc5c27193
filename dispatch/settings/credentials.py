"""`[credentials]`: which agent program runs, and on whose key."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dispatch.runner.spec import HarnessName, Prices
from dispatch.settings.values import CommandLine, Effort
from frontier.settings import FilePath, Name, Table, Url, fold, read_secret

Activity = Literal["implement", "repair", "review", "intake", "charting", "ticketing"]


class Tuning(Table):
    model: str | None = None
    """The model, in the Harness's own words."""
    effort: Effort | None = None
    """How hard the model thinks."""


class CredentialSettings(Tuning):
    harness: Annotated[HarnessName, BeforeValidator(fold)] = "claude"
    """`claude`, `codex`, `acp` or `command`."""
    command: CommandLine = ()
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
