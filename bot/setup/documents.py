"""What set-up writes: the manifest for GitHub, and the config."""

import json
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from bot.dashboard.signin_routes import CALLBACK
from bot.manifest import read_manifest
from bot.setup.answers import AppChoice
from bot.setup.progress import SetupProgress

CREATED = "/setup/created"


def manifest_for(plan: AppChoice) -> dict[str, Any]:
    addresses = list(dict.fromkeys(filter(None, (plan.public_url, plan.origin))))
    manifest = read_manifest() | {
        "name": plan.name,
        "url": addresses[0],
        "redirect_url": f"{plan.origin}{CREATED}",
        "callback_urls": [f"{address}{CALLBACK}" for address in addresses],
        # The root, which is the Dashboard by the time of any later installation.
        "setup_url": f"{plan.origin}/",
    }
    if plan.public_url:
        return manifest | {"hook_attributes": {"url": f"{plan.public_url}/webhook"}}
    del manifest["default_events"]  # GitHub refuses events that have nowhere to go
    return manifest


def config_text(draft: SetupProgress, listen: str, admin: str | None) -> str:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
    template = files("bot.setup").joinpath("templates/hostler.toml.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(dict(draft), listen=listen, admin=admin)
