"""The documents that set-up writes: the App's manifest, and the config."""

import json
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from bot.dashboard.signin_routes import CALLBACK
from bot.manifest import read_manifest
from bot.setup.answers import AppChoice
from bot.setup.progress import SetupProgress

CREATED = "/setup/created"


def manifest_for(choice: AppChoice) -> dict[str, Any]:
    addresses = list(dict.fromkeys(filter(None, (choice.public_url, choice.origin))))
    manifest = read_manifest() | {
        "name": choice.name,
        "url": addresses[0],
        "redirect_url": f"{choice.origin}{CREATED}",
        "callback_urls": [f"{address}{CALLBACK}" for address in addresses],
        # The root, which is the Dashboard by the time of any later installation.
        "setup_url": f"{choice.origin}/",
    }
    if choice.public_url:
        return manifest | {"hook_attributes": {"url": f"{choice.public_url}/webhook"}}
    del manifest["default_events"]  # GitHub refuses events that have nowhere to go
    return manifest


def manifest_json(choice: AppChoice) -> str:
    return json.dumps(manifest_for(choice))


def config_text(progress: SetupProgress, listen: str, admin: str | None) -> str:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
    template = files("bot.setup").joinpath("templates/hostler.toml.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(dict(progress), listen=listen, admin=admin)
