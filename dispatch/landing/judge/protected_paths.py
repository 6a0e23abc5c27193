"""Which of a pull request's changes only a person may merge."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from dispatch.landing.judge.lost_tests import SOURCE_SUFFIXES
from dispatch.settings import AGENT_FILES, DELETED_TESTS

# With no slash at the end, so that a link in a folder's place counts too.
AGENT_PATTERNS = (
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"),
    *(".agents", ".claude", ".codex", ".cursor", ".gemini", ".opencode"),
    *(".cursorrules", ".mcp.json", "opencode.json", "opencode.jsonc"),
)
TEST_FOLDERS = GitIgnoreSpec.from_lines(
    ["test/", "tests/", "__tests__/", "spec/", "e2e/", "*.tests/", "*_tests/", "*-tests/"]
)
TEST_NAMES = GitIgnoreSpec.from_lines(
    [
        *("test_*.*", "test-*.*", "test.*", "tests.*", "conftest.py", "*.feature", "*.bats", "*.t"),
        *("*[._-]test.*", "*[._-]tests.*", "*[._-]spec.*", "*.cy.*"),
    ]
)
# Case tells FooTest.java from Latest.java.
TEST_CLASSES = ("Test", "Tests", "Spec")


class FileChange(NamedTuple):
    before: str | None
    """None for a new file."""
    after: str | None
    """None for a deleted one."""
    emptied: bool = False
    loses_a_test: bool = False
    """A test in it was removed or turned off."""


def touched(changes: Iterable[FileChange], patterns: Sequence[str]) -> list[str]:
    """The protected paths among the changes, in any letter case. A move counts under both names."""
    found = []
    for change in changes:
        spec = _spec(tuple(patterns), deletes_a_test(change))
        paths = filter(None, (change.before, change.after))
        found += [path for path in paths if spec.match_file(path.lower())][:1]
    return found


def deletes_a_test(change: FileChange) -> bool:
    """Also true of a test file that is emptied, or moved to where a test runner may not find it."""
    if change.loses_a_test:
        return True
    if change.before is None or not any(marks := _test_marks(change.before)):
        return False
    if change.after is None or change.emptied:
        return True
    lost = any(was and not is_now for was, is_now in zip(marks, _test_marks(change.after), strict=True))
    return lost or PurePosixPath(change.before).suffix != PurePosixPath(change.after).suffix


def may_hold_tests(path: str) -> bool:
    """Rust keeps tests beside the code."""
    return path.endswith(SOURCE_SUFFIXES) and (path.endswith(".rs") or any(_test_marks(path)))


def _test_marks(path: str) -> tuple[bool, bool]:
    """Whether its folder, and whether its name, makes it a test."""
    file = PurePosixPath(path)
    by_name = TEST_NAMES.match_file(file.name.lower()) or file.stem.endswith(TEST_CLASSES)
    return TEST_FOLDERS.match_file(path.lower()), by_name


@lru_cache(maxsize=64)
def _spec(patterns: tuple[str, ...], for_a_deleted_test: bool) -> GitIgnoreSpec:
    groups = {AGENT_FILES: AGENT_PATTERNS, DELETED_TESTS: ("*",) if for_a_deleted_test else ()}
    return GitIgnoreSpec.from_lines(line.lower() for each in patterns for line in groups.get(each, (each,)))
