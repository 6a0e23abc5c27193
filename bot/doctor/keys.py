"""The secrets that the config names."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from bot.doctor.finding import Finding, fault, warning
from dispatch.runner.spec import Secret
from dispatch.settings import Settings
from frontier.settings import why_no_secret

OF_OTHERS = 0o077


def absent(check: str, key: str, secret: Secret) -> Finding:
    text = f"{key}: {why_no_secret(secret.env, secret.file)}"
    if secret.file:
        return fault(check, text, "put the secret in that file, as UTF-8, readable by Hostler's user alone")
    return fault(check, text, "set it, for the server and for this command")


def check_keys(settings: Settings) -> Iterator[Finding]:
    """The App's key and the model keys are missed by their own checks."""
    for key, secret in settings.secrets().items():
        if secret.read() is None:
            if not key.startswith(("github.private_key", "credentials.")):
                yield absent("keys", key, secret)
        elif secret.file and _is_exposed(secret.file.resolve()):
            yield warning(
                "keys", f"other users can read {secret.file}", f"chmod 600 {shlex.quote(str(secret.file))}"
            )


def _is_exposed(file: Path) -> bool:
    return all(path.stat().st_mode & OF_OTHERS for path in (file, *file.parents))
