"""From the bytes of a `.github/hostler.toml` to its keys, or to one line that says what is wrong."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bot.config.parse import decode, refuse_if_any, toml
from bot.config.problems import Problem, nearest
from bot.config.schema import TABLES
from bot.config.written import rejected, secrets_in
from dispatch.settings import REPOSITORY_KEYS, ProjectSettings
from frontier.reports import SETTINGS_FILE

PATH = Path(SETTINGS_FILE)
OPERATOR_KEYS = frozenset(key for model in TABLES.values() for key in model.model_fields)


def parse_repository_file(content: bytes) -> dict[str, Any]:
    """The keys as written, once they are known to be valid. Raises a Refusal."""
    text = decode(content, PATH)
    keys = toml(text, PATH)
    refuse_if_any(_not_allowed(keys), PATH, text)
    try:
        ProjectSettings.model_validate(keys)
    except ValidationError as error:
        refuse_if_any(rejected(error), PATH, text)
    refuse_if_any(secrets_in(keys), PATH, text)
    refuse_if_any(_under_env(keys.get("env", {})), PATH, text)
    return keys


def _not_allowed(keys: dict[str, Any]) -> Iterator[Problem]:
    for key in keys:
        if key in REPOSITORY_KEYS:
            continue
        if key in ("defaults", "projects"):
            advice = "this file has no such table; write its keys at the top, with no heading"
        elif key.lower().replace("-", "_") in OPERATOR_KEYS.difference(REPOSITORY_KEYS):
            advice = "a repository cannot set this; it belongs in the operator's config"
        elif close := nearest(key, REPOSITORY_KEYS):
            advice = f'unknown key; did you mean "{close}"?'
        else:
            advice = f"unknown key; those known here are {', '.join(REPOSITORY_KEYS)}"
        yield Problem((key,), advice)


def _under_env(env: dict[str, str]) -> Iterator[Problem]:
    """A key that is added at the end of the file falls under `[env]`, where it would do nothing."""
    for name in env:
        if name in REPOSITORY_KEYS:
            yield Problem(
                ("env", name), "below [env] this is only a variable; move the line above that heading"
            )
