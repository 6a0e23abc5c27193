"""Matching checks against the names that people write in `checks` and `ignore_checks`."""

import json
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from dispatch.landing.model import CHECK_NAME
from dispatch.settings import Defaults
from frontier.github.checks import Check

MATRIX_VALUES = re.compile(r" \(.*\)$")
MOST_OFFERED = 10


def folded(name: str) -> str:
    return " ".join(name.casefold().split())


def is_named(name: str, settings: Defaults) -> bool:
    return folded(name) in map(folded, settings.checks)


def needs_verify(settings: Defaults) -> bool:
    return is_named(CHECK_NAME, settings)


def is_ignored(name: str, settings: Defaults) -> bool:
    """A check that `checks` names is never ignored. Only `*` is special in a pattern."""
    patterns = (re.sub(r"[\[?]", r"[\g<0>]", folded(pattern)) for pattern in settings.ignore_checks)
    return any(fnmatchcase(folded(name), pattern) for pattern in patterns) and not is_named(name, settings)


def heeded(checks: Iterable[Check], settings: Defaults) -> tuple[Check, ...]:
    return tuple(check for check in checks if not is_ignored(check.name, settings))


def of_the_base(checks: Iterable[Check], settings: Defaults) -> tuple[Check, ...]:
    """Those that can turn a base red. Others, such as a nightly job, say nothing of its last commit."""
    return heeded((check for check in checks if check.from_a_push), settings)


def absent(names: Iterable[str], checks: Iterable[Check]) -> list[str]:
    reported = {folded(check.name) for check in checks} | {folded(CHECK_NAME)}
    return [name for name in names if folded(name) not in reported]


def or_ignoring(names: Iterable[str], settings: Defaults) -> str:
    """The end of a reason, with the line that would end a wait for these checks. Empty if none would."""
    names = sorted(set(names))
    if any(is_named(name, settings) for name in names):
        return ""
    if len(names) > MOST_OFFERED:
        names = sorted({MATRIX_VALUES.sub(" (*)", name) for name in names})[:MOST_OFFERED]
    line = json.dumps([*settings.ignore_checks, *names], ensure_ascii=False)
    return f", or set ignore_checks = {line}"
