"""The config file and the secrets that point Hostler at the stand-ins."""

import hashlib

import tomlkit

from bot.config.problems import walk
from tests.model import PUPPET

MODEL_KEY = "made-up-model-key-0123456789"


def write_secret(folder, name, value):
    """Returns its path as the config names it."""
    path = folder / "secrets" / name
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.write_text(value)
    path.chmod(0o600)
    return f"secrets/{name}"


def credential(folder, model, key, harness):
    name = "model-key" if key == MODEL_KEY else f"key-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
    return {
        "harness": harness,
        "command": PUPPET if harness == "command" else None,
        "key_file": write_secret(folder, name, key),
        "base_url": model.url,
    }


def write_config(path, url, github, owners, main):
    tables = {
        "server": {"listen": url.removeprefix("http://"), "public_url": url, "data_dir": "data"},
        "github": {
            "app_id": github.app.id,
            "private_key_file": write_secret(path.parent, "app.pem", github.app.pem),
            "webhook_secret_file": write_secret(path.parent, "webhook-secret", github.app.webhook_secret),
            "client_id": github.app.client_id,
            "client_secret_file": write_secret(path.parent, "client-secret", github.app.client_secret),
            "owners": owners,
            "api_url": github.url,
        },
        "credentials": {"main": {key: value for key, value in main.items() if value is not None}},
    }
    path.write_text(f"# GitHub and the model are stood in for.\n\n{tomlkit.dumps(tables)}")


def changes_from(tables):
    """Nested tables as the keys and values that `ConfigFile.edit` takes."""
    return {key: value for key, value in walk(tables) if not (isinstance(value, dict) and value)}
