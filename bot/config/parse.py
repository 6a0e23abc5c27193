"""From the bytes of a config file to settings, or to one line that says what is wrong."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from bot.config.problems import Problem, described, walk
from bot.config.references import broken_references
from bot.config.written import rejected, secrets_in, twins_in
from dispatch.refusal import Refusal
from dispatch.settings import Settings

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 20
SYNTAX_ADVICE = {
    "Invalid value": 'text goes in straight double quotes, such as "30m", and true and false in lower case',
    "Expected ']'": 'a name with / or . in it needs quotes, as in [projects."acme/app"]',
    "Cannot overwrite": "a key is set twice",
    "Unescaped '\\'": "put text that holds a backslash in 'single quotes'",
}


class ParsedConfig(NamedTuple):
    settings: Settings
    warnings: list[str]


def invalid(message: str) -> Refusal:
    return Refusal("config_invalid", message)


def decode(content: bytes, path: Path) -> str:
    if len(content) > MAX_BYTES:
        raise invalid(f"{path} is over the limit of 1 MB; check that it is the right file")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise invalid(f"{path} is not UTF-8 text; save it as UTF-8") from None


def toml(text: str, path: Path) -> dict[str, Any]:
    try:
        data = tomllib.loads(text)
        if any(len(key) > MAX_DEPTH for key, _ in walk(data)):
            raise RecursionError
        return data
    except RecursionError:
        raise invalid(f"{path} is nested too deeply to be a config") from None
    except ValueError as error:
        raise invalid(f"{path}, {_syntax(str(error), text)}") from None


def _syntax(error: str, text: str) -> str:
    what, _, where = error.partition(" (at ")
    advice = next((f"; {advice}" for start, advice in SYNTAX_ADVICE.items() if what.startswith(start)), "")
    if not (place := re.match(r"line (\d+), column (\d+)", where)):
        return f"last line: not TOML ({what}){advice}"
    line = text.replace("\r\n", "\n").split("\n")[int(place[1]) - 1]
    # What a word processor or a web page slips in often cannot be seen in an editor.
    if odd := re.match(r"[^\t -_a-~]", line[int(place[2]) - 1 :]):
        name = unicodedata.name(odd[0], ascii(odd[0])).lower()
        advice = f"; column {place[2]} holds a {name}, which does not belong there"
    return f"line {place[1]}: not TOML ({what}){advice}"


def refuse_if_any(problems: Iterable[Problem], path: Path, text: str) -> None:
    if found := list(problems):
        (first,) = described(found[:1], str(path), text)
        raise invalid(first + (f" (and {len(found) - 1} more)" if found[1:] else "")) from None


def parse(content: bytes, path: Path) -> ParsedConfig:
    """Raises a Refusal."""
    text = decode(content, path)
    data = toml(text, path)
    refuse_if_any(twins_in(data), path, text)
    try:
        settings = Settings.model_validate(data, context={"folder": path.parent})
    except ValidationError as error:
        refuse_if_any(rejected(error), path, text)
    refuse_if_any(secrets_in(data), path, text)
    problems = list(broken_references(settings))
    refuse_if_any((problem for problem in problems if problem.fatal), path, text)
    return ParsedConfig(_without_missing_fallbacks(settings), described(problems, str(path), text))


def _without_missing_fallbacks(settings: Settings) -> Settings:
    credentials = {
        name: one if one.fallback in settings.credentials else one.model_copy(update={"fallback": None})
        for name, one in settings.credentials.items()
    }
    return settings.model_copy(update={"credentials": credentials})
