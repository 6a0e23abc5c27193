"""Which tests a change removes from a file that it keeps, or turns off, going by the source text. Pure."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

SOURCE_SUFFIXES = (
    *(".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".go", ".rs"),
    *(".java", ".kt", ".cs", ".rb", ".php", ".swift", ".dart", ".exs", ".cc", ".cpp", ".bats"),
)
LONGEST_LINE = 500
"""Only so much of each line is searched."""
DECLARATION = re.compile(
    # By its name: Python, Ruby, Go, PHP, Swift.
    r"(?:(?:async|public) )?(?:def|func|function) (?:\([^()]*+\) )?(?P<name>[tT]est\w*+)"
    # By a description: Jest, Mocha, Playwright, RSpec, Dart, ExUnit, Catch2, Bats.
    r"|(?:x?it|x?test|TEST_CASE|@test)(?:\.(?!describe|step)\w++)*+[ (] ?"
    r"(?P<quote>[\"'`])(?P<description>.*?)(?P=quote)"
    # GoogleTest.
    r"|TEST(?:_[FP])?\((?P<macro>[^()]*+)\)"
)
ANNOTATION = re.compile(
    r"#\[(?:\w++::)?(?:rs)?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestCase|TestMethod)\b"
)
"""Makes a test of the function that follows: Rust, JUnit, .NET."""
FUNCTION = re.compile(r"(?<![\w@\[.])(\w++|`[^`]++`) ?\(")
GROUP = re.compile(r"(?:(?:public|final) )*+class |(?:test\.|RSpec\.)?x?(?:describe|context)\b")
DECORATOR = re.compile(r"@(?!test )|#\[|\[[A-Z]")
COMMENTS = ("//", "# ", "#\t", "* ")
SKIP = re.compile(
    r"\b(?:mark|pytest|unittest)\.(?:skip|xfail|expectedFailure)|^@(?:skip|Disabled|Ignore|tag :skip)"
    r"|\b(?:skipTest|markTestSkipped|XCTSkip|GTEST_SKIP|t\.Skip\w*+)\(|^#\[ignore|^\[Ignore|^\[\w++\(Skip\b"
    r"|^x(?:it|test|describe|context)\b|^(?:skip|pending)(?:$| [\"'])|\bDISABLED_\w++\) ?\{"
    r"|^(?:it|test|(?:test\.)?describe|context|this)\.(?:skip|todo|fixme|failing)\b"
)
FOR_THE_WHOLE_FILE = ("pytestmark", "pytest.skip(")


class SourceChange(NamedTuple):
    path: str
    before: str
    after: str


class LostTest(NamedTuple):
    path: str
    name: str


@dataclass
class _Block:
    """A test, or with no name a group of them. It holds the lines that are indented further."""

    path: str
    name: str | None = None
    indent: int = -1
    around: "_Block | None" = None
    skipped: bool = False
    body: list[str] = field(default_factory=list)

    @property
    def runs(self) -> bool:
        block: _Block | None = self
        while block and not block.skipped:
            block = block.around
        return block is None


IDENTITIES: tuple[Callable[[_Block], object], ...] = (
    lambda test: (test.path, test.name),
    lambda test: test.name,
    lambda test: tuple(test.body),
)


def lost_tests(changes: Iterable[SourceChange]) -> list[LostTest]:
    """Those that ran before, where none of that name runs now, and no new one has the same body.

    So a test may be edited, renamed or moved to another file, but not edited and renamed at once.
    """
    before, after = [], []
    for change in changes:
        before += _running(change.path, change.before)
        after += _running(change.path, change.after)
    for identity in IDENTITIES:
        before, after = _unmatched(before, after, identity), _unmatched(after, before, identity)
    return [LostTest(test.path, test.name or "") for test in before]


def _unmatched(
    these: Sequence[_Block], those: Sequence[_Block], identity: Callable[[_Block], object]
) -> list[_Block]:
    spare, left = Counter(map(identity, those)), []
    for test in these:
        spare[key := identity(test)] -= 1
        if spare[key] < 0:
            left.append(test)
    return left


def _running(path: str, source: str) -> list[_Block]:
    block, tests = _Block(path), []
    for indent, line, decorators in _statements(source):
        while block.around and indent <= block.indent and not line.startswith(("{", ")")):
            block = block.around
        if (name := _declared(line, decorators)) or GROUP.match(line):
            block = _Block(path, name, indent, block)
            tests += [block] if name else []
        block.body.append(line.replace(name, "") if name else line)
        if block.around or line.startswith(FOR_THE_WHOLE_FILE):
            block.skipped |= any(map(SKIP.search, (*decorators, line)))
    return [test for test in tests if test.runs]


def _statements(source: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each line of code, with its indentation and the lines of its decorators."""
    decorators: list[str] = []
    unclosed = 0
    for whole in source.splitlines():
        line = whole.strip()[:LONGEST_LINE]
        if not line or line.startswith(COMMENTS):
            continue
        # A bracket inside a string can leave the count wrong, so a declaration always ends the decorators.
        if (unclosed > 0 or DECORATOR.match(line)) and not DECLARATION.match(line):
            decorators.append(line)
            unclosed += line.count("(") - line.count(")")
            if not (ANNOTATION.match(line) and line.endswith(("{", "}"))):
                continue
        yield len(whole) - len(whole.lstrip()), line, decorators
        decorators, unclosed = [], 0


def _declared(line: str, decorators: list[str]) -> str | None:
    if found := DECLARATION.match(line):
        return found["name"] or found["description"] or found["macro"]
    function = FUNCTION.search(line) if any(map(ANNOTATION.match, decorators)) else None
    return function[1] if function else None
