"""app-manifest.yml: what the App is registered with, and so what it must still have."""

from pathlib import Path
from typing import Any

import yaml

NAME = "app-manifest.yml"


def read_manifest() -> dict[str, Any]:
    package = Path(__file__).parent
    # A wheel carries it in the package, and a checkout at its root.
    path = package / NAME if (package / NAME).exists() else package.parent / NAME
    manifest: dict[str, Any] = yaml.safe_load(path.read_text(encoding="utf-8"))
    return manifest
