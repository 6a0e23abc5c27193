"""The secrets that the config names."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bot.doctor.finding import Finding, fault, warning
from dispatch.settings import Settings
from frontier.settings import Table, read_secret

OF_OTHERS = 0o077


class Named(NamedTuple):
    key: str
    env: str | None
    file: Path | None

    @property
    def value(self) -> str | None:
        return read_secret(self.env, self.file)

    def absent(self, check: str) -> Finding:
        if self.file:
            text = f"{self.key}: {self.file} is missing, empty or unreadable"
            return fault(check, text, "put the secret in that file, readable by Hostler's user alone")
        text = f"{self.key}: the variable {self.env} is not set"
        return fault(check, text, "set it, for the server and for this command")


def named_secrets(settings: Settings) -> Iterator[Named]:
    tables: dict[str, Table | None] = {
        "github": settings.github,
        "fleet": settings.fleet,
        "engine": settings.engine,
    }
    tables |= {f"credentials.{name}": credential for name, credential in settings.credentials.items()}
    for name, table in tables.items():
        values = dict(table or ())
        for secret in (key.removesuffix("_env") for key in values if key.endswith("_env")):
            env, file = values[f"{secret}_env"], values[f"{secret}_file"]
            if env or file:
                yield Named(f"{name}.{secret}", env, file)


def check_keys(settings: Settings) -> Iterator[Finding]:
    """The App's key and the model keys are missed by their own checks."""
    for secret in named_secrets(settings):
        if secret.value is None:
            if not secret.key.startswith(("github.private_key", "credentials.")):
                yield secret.absent("keys")
        elif secret.file and _is_exposed(secret.file.resolve()):
            yield warning(
                "keys", f"other users can read {secret.file}", f"chmod 600 {shlex.quote(str(secret.file))}"
            )


def _is_exposed(file: Path) -> bool:
    return all(path.stat().st_mode & OF_OTHERS for path in (file, *file.parents))
