"""Set-up's saved progress. It is written before each answer, so a restart goes on from the same step."""

import secrets
from enum import StrEnum, auto
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from bot.setup.answers import AppChoice, ModelChoice
from dispatch.files import replacing
from dispatch.refusal import Refusal
from frontier.github.registration import Registration

PROGRESS_FILE = "setup.json"


class SetupStep(StrEnum):
    """The pages of set-up, each named as its template is."""

    APP = auto()
    CREATE = auto()
    SENT = auto()
    FETCH = auto()
    MODEL = auto()
    INSTALL = auto()
    GONE = auto()
    """GitHub no longer accepts the App's key."""


class RefusedForm(BaseModel):
    """What was typed into a form that had mistakes, so that the form can be shown again."""

    step: SetupStep
    values: dict[str, str]
    mistakes: dict[str, str]


def new_app_name() -> str:
    return f"hostler-{secrets.token_hex(3)}"


class SetupProgress(BaseModel):
    browser: str = ""
    """The hash of the cookie that the link was exchanged for."""
    state: str = Field(default_factory=secrets.token_urlsafe)
    """OAuth's `state`, which ties what GitHub sends back to what was sent there."""
    verifier: str = Field(default_factory=lambda: secrets.token_urlsafe(48))
    """PKCE's secret, for the admin's sign-in."""
    name: str = Field(default_factory=new_app_name)
    """The App's name. It is kept, so that GitHub refuses to make the App twice."""
    plan: AppChoice | None = None
    sent: AppChoice | None = None
    """The choice whose manifest last went to GitHub, which may have made an App from it."""
    code: str | None = None
    """GitHub has made the App, and this code has yet to be exchanged for the App's keys."""
    app: Registration | None = None
    model: ModelChoice | None = None
    refused: RefusedForm | None = None

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / PROGRESS_FILE
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except (OSError, ValidationError):
            message = f"{path} cannot be read; it may hold the App's key, so move it away to start again"
            raise Refusal("setup_damaged", message) from None

    @property
    def step(self) -> SetupStep:
        """The step that is due, as far as the disk can tell."""
        if self.app:
            return SetupStep.INSTALL if self.model else SetupStep.MODEL
        if self.code:
            return SetupStep.FETCH
        if self.plan:
            return SetupStep.SENT if self.sent == self.plan else SetupStep.CREATE
        return SetupStep.APP

    @property
    def model_key(self) -> str:
        """The last key that was typed. No page shows it, so an empty field stands for it."""
        typed = self.refused.values.get("key") if self.refused else None
        return typed or (self.model.key if self.model else "")

    def save(self, folder: Path) -> None:
        """Writes the progress file first, so that the App's id and its keys are stored in one step."""
        write_private(folder / PROGRESS_FILE, self.model_dump_json())
        for name, secret in self._key_files().items():
            if secret:
                write_private(folder / name, f"{secret.strip()}\n")
            else:
                (folder / name).unlink(missing_ok=True)

    def _key_files(self) -> dict[str, str | None]:
        app = self.app
        return {
            "model.key": self.model.key if self.model else None,
            "app.pem": app.private_key if app else None,
            "client-secret": app.client_secret if app else None,
            "webhook-secret": app.webhook_secret if app else None,
        }


def write_private(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
