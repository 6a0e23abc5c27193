"""The kinds of value that keys take, each with its check and the advice for a wrong one."""

import re
import shutil
from datetime import UTC, datetime
from functools import cache
from itertools import starmap
from math import inf
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, PositiveInt, StringConstraints, ValidationInfo

from dispatch.runner.gateway.hosts import Host
from dispatch.runner.scripts import is_file, is_script
from frontier.rules.levels import Level
from frontier.settings import Name, beside_the_config, fold, seconds

PATH_GROUPS = (AGENT_FILES, DELETED_TESTS) = ("@agent-files", "@deleted-tests")
NOT_A_BRANCH = re.compile(r"^(@|HEAD)?$|^[-/]|[/.]$|(^|/)\.|\.lock(/|$)|\.\.|//|@\{|[ ~^:?*[\\]")
"""What `git check-ref-format --branch` refuses."""


def _level(value: object) -> Level:
    try:
        return Level[str(value).strip().upper()]
    except KeyError:
        raise ValueError("the levels are low, normal, high and critical") from None


def _below_critical(level: Level) -> Level:
    if level is Level.CRITICAL:
        raise ValueError("ageing never reaches critical; write low, normal or high")
    return level


def _cron(text: str) -> str:
    try:
        CronSim(text, CRON_EPOCH)
    except CronSimError as error:
        raise ValueError(f'not a cron schedule such as "0 6 * * 1": {error}') from None
    return text


def _zone(name: str) -> str:
    if zone := _zones().get(name.strip().lower()):
        return zone
    raise ValueError('not a time zone such as "Europe/Paris"')


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones()}


def _program(command: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    """A relative path names a script beside the config if there is one, and else a file in the checkout."""

    def placed(position: int, word: str) -> str:
        try:
            beside = beside_the_config(Path(word), info)
        except RuntimeError:  # it begins with ~, yet names nobody's home
            return word
        if position:
            return str(beside) if is_script(beside) else word
        return str(beside) if is_file(beside) and ("/" in word or not shutil.which(word)) else word

    return tuple(starmap(placed, enumerate(command)))


def _host(text: str) -> str:
    Host.parse(text)
    return text


def _repository_path(text: str) -> str:
    path = text.strip().replace("\\", "/").removeprefix("./").strip("/")
    if not path or ".." in path.split("/") or "\0" in path:
        raise ValueError('write a path inside the repository, such as "package.json" or "**/*.lock"')
    return path


def _protected_path(text: str) -> str:
    pattern = text.strip().replace("\\", "/")
    if pattern.startswith("@") and "/" not in pattern:
        if pattern.lower() not in PATH_GROUPS:
            raise ValueError(f"the groups are {' and '.join(PATH_GROUPS)}")
        return pattern.lower()
    if not pattern.strip("!./") or pattern.startswith("#") or ".." in pattern.split("/"):
        raise ValueError('write a pattern as in .gitignore, such as "migrations/" or "*.lock"')
    return re.sub(r"^(!?)\./", r"\1/", pattern)


def _branch_name(text: str) -> str:
    name = text.strip().removeprefix("refs/heads/")
    if not name.isprintable() or len(name) > 250 or NOT_A_BRANCH.search(name):
        raise ValueError('write the name of a branch, such as "develop"')
    return name


def _branch_prefix(text: str) -> str:
    try:
        return _branch_name(f"{text.strip()}issue-1").removesuffix("issue-1")
    except ValueError:
        raise ValueError('write the start of a branch\'s name, such as "agent/"') from None


def _requested_reviewer(text: str) -> str:
    name = text.strip().removeprefix("@")
    if not re.fullmatch(r"[\w-]+(\[bot\]|/[\w.-]+)?", name, re.ASCII):
        raise ValueError('write a login or a team, such as "octocat" or "acme/backend"')
    return name


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("this cannot hold a NUL character")
    return text


def _variable_name(name: str) -> str:
    if not name or "=" in name or not name.isprintable():
        raise ValueError("this cannot be the name of a variable")
    return name


def _address(text: str) -> str:
    host, _, port = text.strip().rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError('write a host and a port, such as "127.0.0.1:8477"')
    return text.strip()


CRON_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
LevelName = Annotated[Level, BeforeValidator(_level)]
AgeAfter = Annotated[float, BeforeValidator(lambda value: inf if fold(value) == "never" else seconds(value))]
Pacing = Annotated[PositiveInt | None, BeforeValidator(lambda value: None if fold(value) == "off" else value)]
Effort = Annotated[Literal["minimal", "low", "medium", "high", "xhigh", "max"], BeforeValidator(fold)]
ProjectName = Annotated[Name, StringConstraints(pattern=r"^[\w.-]+/[\w.-]+$")]
RepositoryPath = Annotated[str, AfterValidator(_repository_path)]
ProtectedPath = Annotated[str, AfterValidator(_protected_path)]
BranchName = Annotated[str, AfterValidator(_branch_name)]
ShellText = Annotated[str, AfterValidator(_without_nul)]
Variables = dict[Annotated[str, AfterValidator(_variable_name)], ShellText]
Address = Annotated[str, AfterValidator(_address)]
BranchPrefix = Annotated[str, AfterValidator(_branch_prefix)]
RequestedReviewer = Annotated[str, AfterValidator(_requested_reviewer)]
AgeLimit = Annotated[LevelName, AfterValidator(_below_critical)]
HostPattern = Annotated[Name, AfterValidator(_host)]
CommandLine = Annotated[tuple[str, ...], AfterValidator(_program)]
Cron = Annotated[str, AfterValidator(_cron)]
TimeZone = Annotated[str, AfterValidator(_zone)]
