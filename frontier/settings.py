"""The settings that the Frontier reads, and the value types that all settings share."""

import os
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    model_validator,
)

UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
SPAN = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|d)")


def fold(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def seconds(value: object) -> float:
    text = "".join(str(value).lower().split())
    if not text or SPAN.sub("", text):
        raise ValueError('write a length of time with its unit, such as "90s", "30m" or "1h30m"')
    total = sum(float(amount) * UNITS[unit] for amount, unit in SPAN.findall(text))
    if total <= 0:
        raise ValueError("a length of time must be more than zero")
    return total


def beside_the_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def _web_address(url: str) -> str:
    if not re.fullmatch(r"(?i)https?://[^\s/]+(/\S*)?", url.strip()):
        raise ValueError("write an address that starts with http:// or https://")
    return url.strip().rstrip("/")


Duration = Annotated[float, BeforeValidator(seconds)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
FilePath = Annotated[Path, AfterValidator(beside_the_config)]
Url = Annotated[str, AfterValidator(_web_address)]
LabelName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="after")
    def _one_source_for_each_secret(self) -> Self:
        for key in self.model_fields_set:
            secret = key.removesuffix("_env")
            if key != secret and getattr(self, key) and getattr(self, f"{secret}_file", None):
                raise ValueError(f"set {secret}_env or {secret}_file, not both")
        return self


def read_secret(env: str | None, file: Path | None) -> str | None:
    """A named secret's present value. Read at each use, so that a rotated key takes effect."""
    if file is None:
        return os.environ.get(env or "", "").strip() or None
    try:
        return _secret_in(file)
    except (OSError, ValueError):
        return None


def why_no_secret(env: str | None, file: Path | None) -> str:
    """Why `read_secret` gave nothing."""
    if file is None:
        return f"the variable {env} is not set"
    try:
        _secret_in(file)
    except FileNotFoundError:
        return f"{file} is missing"
    except OSError as error:
        return f"{file} cannot be read ({error.strerror})"
    except ValueError:
        return f"{file} is not saved as UTF-8 (PowerShell's > and Notepad's Unicode write UTF-16)"
    return f"{file} is empty"


def _secret_in(file: Path) -> str | None:
    text = file.read_text(encoding="utf-8-sig")
    if "\0" in text:
        raise ValueError("UTF-16 with no byte order mark is also valid UTF-8, but no secret holds a NUL")
    return text.strip() or None


class GitHubSettings(Table):
    app_id: int
    """The App's id."""
    private_key_file: FilePath | None = None
    """The file that holds the App's private key."""
    private_key_env: str | None = None
    """The variable that holds the App's private key."""
    webhook_secret_file: FilePath | None = None
    """The file that holds the webhook secret. With no secret, every delivery is refused."""
    webhook_secret_env: str | None = None
    """The variable that holds the webhook secret."""
    client_id: str | None = None
    """The App's client id, for signing in to the Dashboard with GitHub."""
    client_secret_file: FilePath | None = None
    """The file that holds the App's client secret."""
    client_secret_env: str | None = None
    """The variable that holds the App's client secret."""
    owners: tuple[Name, ...] = Field(min_length=1)
    """Accounts whose installed repositories are watched."""
    trusted_bots: tuple[Name, ...] = ()
    """Bots that may approve Issues and ask for repairs, such as `renovate[bot]`."""
    api_url: Url = "https://api.github.com"
    """The REST API; on an Enterprise server, `https://HOST/api/v3`."""

    @model_validator(mode="after")
    def _has_a_key(self) -> Self:
        if not (self.private_key_file or self.private_key_env):
            raise ValueError("name the App's key with private_key_file or private_key_env")
        return self

    def private_key(self) -> str | None:
        return read_secret(self.private_key_env, self.private_key_file)

    def webhook_secret(self) -> str | None:
        return read_secret(self.webhook_secret_env, self.webhook_secret_file)

    def client_secret(self) -> str | None:
        return read_secret(self.client_secret_env, self.client_secret_file)


class LabelSettings(Table):
    ready: LabelName = "ready-for-agent"
    """On the Frontier."""
    blocked: LabelName = "agent-blocked"
    """Approved, and waiting for other Issues."""
    in_progress: LabelName = "agent-in-progress"
    """Claimed."""
    in_review: LabelName = "agent-in-review"
    """Its pull request is Landing."""
    needs_info: LabelName = "needs-info"
    """The agent asked a question."""
    ready_for_human: LabelName = "ready-for-human"
    """Hostler has stopped."""
    next: LabelName = "priority-next"
    """Ahead of the Project's other fresh Issues."""
    low: LabelName = "priority:low"
    """The low level."""
    high: LabelName = "priority:high"
    """The high level."""
    critical: LabelName = "priority:critical"
    """The critical level."""
    hold: LabelName = "agent-hold"
    """Never started and never merged."""
    decision: LabelName = "needs-decision"
    """A question for a person to settle. A session puts it on each decision that it opens."""

    @model_validator(mode="after")
    def _all_differ(self) -> Self:
        names = [name.casefold() for _, name in self]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two labels are both named {twice!r}")
        return self


class FrontierSettings(Table):
    github: GitHubSettings
    labels: LabelSettings = LabelSettings()
