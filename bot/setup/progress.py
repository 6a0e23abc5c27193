"""How far set-up has come. It is on disk before each answer, so a restart goes on from there."""

import secrets
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from bot.setup.answers import AppChoice, ModelChoice
from dispatch.files import replacing
from dispatch.refusal import Refusal
from frontier.github.registration import Registration

DRAFT = "setup.json"


class SetupProgress(BaseModel):
    browser: str = ""
    """The hash of the cookie that the link was exchanged for."""
    state: str = Field(default_factory=secrets.token_urlsafe)
    """Ties what GitHub sends back to what was sent there."""
    name: str = Field(default_factory=lambda: f"hostler-{secrets.token_hex(3)}")
    """Kept, since GitHub refuses a second App of one name."""
    plan: AppChoice | None = None
    code: str | None = None
    """GitHub has made the App, and this has yet to be exchanged for its keys."""
    app: Registration | None = None
    model: ModelChoice | None = None

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / DRAFT).read_bytes())
        except FileNotFoundError:
            return cls()
        except (OSError, ValidationError):
            message = (
                f"{folder / DRAFT} cannot be read; it may hold the App's key, so move it away to start again"
            )
            raise Refusal("setup_damaged", message) from None

    def save(self, folder: Path) -> None:
        """The draft first, so that the App's id and its keys are stored in one step."""
        write_private(folder / DRAFT, self.model_dump_json())
        for name, secret in self.key_files().items():
            write_private(folder / name, f"{secret.strip()}\n")

    def key_files(self) -> dict[str, str]:
        keys = {"model.key": self.model.key if self.model else None}
        if app := self.app:
            keys |= {"app.pem": app.private_key, "client-secret": app.client_secret}
            keys |= {"webhook-secret": app.webhook_secret}
        return {name: secret for name, secret in keys.items() if secret}


def write_private(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
