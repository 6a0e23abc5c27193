"""The folder and address of a new Hostler, and the check that a missing config is not a mistyped path."""

import os
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from bot import data_folder
from bot.setup.progress import PROGRESS_FILE
from dispatch.refusal import Refusal, complaint_in
from dispatch.settings import ServerSettings

USUAL_NAME = "hostler.toml"
VARIABLES = {"listen": "HOSTLER_LISTEN", "public_url": "HOSTLER_PUBLIC_URL"}


@dataclass(frozen=True)
class InstallLocation:
    config: Path
    server: ServerSettings

    @classmethod
    def at(cls, config: Path) -> Self:
        """Raises a Refusal where setting up would hide a mistyped path, or overwrite a key."""
        config = config.absolute()
        given = {key: value for key, name in VARIABLES.items() if (value := os.environ.get(name, "").strip())}
        try:
            server = ServerSettings.model_validate(given, context={"folder": config.parent})
        except ValidationError as error:
            detail = error.errors()[0]
            advice = complaint_in(detail)
            raise Refusal("config_invalid", f"{VARIABLES[str(detail['loc'][0])]}: {advice}") from None
        if reason := _reason_to_refuse(config, server.data_dir):
            raise Refusal("config_missing", f"there is no config at {config}, and {reason}")
        return cls(config, server)


def _reason_to_refuse(config: Path, data_dir: Path) -> str | None:
    folder = config.parent
    if not folder.is_dir():
        return "no such folder; correct the path, or make the folder to set Hostler up there"
    if config.name != USUAL_NAME:
        names = [path.name for path in folder.glob("*.toml")]
        if close := [USUAL_NAME] if USUAL_NAME in names else get_close_matches(config.name, names, 1, 0.85):
            return f"{close[0]} is beside it; name that one, or set up in another folder"
    if not os.access(folder, os.W_OK):
        return "none can be written there; name one with --config, or set up in a folder of your own"
    # The data folder is made private and given key files, so it must not be one that holds other things.
    if (data_dir / data_folder.STORE).exists():
        return f"{data_dir} holds an earlier Hostler's store; restore its config, or move that folder away"
    if not (data_dir / PROGRESS_FILE).exists() and any(
        path.name != data_folder.LOCK for path in data_dir.glob("[!.]*")
    ):
        return f"{data_dir} already holds files; write the config by hand, or set up in an empty folder"
    return None
