"""Finding the data folder, without the server's imports and however broken the rest of the config is."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path

from bot.cli.command import config_path
from dispatch.refusal import Refusal

MAX_BYTES = 2**20


def data_dir() -> Path:
    path = config_path()
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES).decode("utf-8-sig", "replace")
    except FileNotFoundError:
        advice = "name one with --config or HOSTLER_CONFIG, set HOSTLER_URL, or set up with `hostler serve`"
        raise Refusal("config_missing", f"there is no config at {path.absolute()}; {advice}") from None
    except OSError as error:
        raise Refusal("config_invalid", f"{path} cannot be read ({error.strerror})") from None
    return path.absolute().parent / Path(_written(text)).expanduser()


def _written(text: str) -> str:
    # A server keeps its last good config, and `status` has to reach it to say so: hence the second try.
    line = re.search(r"(?m)^\s*(?:server\.)?(data_dir\s*=.*?)\r?$", text)
    for toml in (text, f"[server]\n{line[1] if line else ''}"):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            if isinstance(written := tomllib.loads(toml)["server"]["data_dir"], str):
                return written
    return "data"
