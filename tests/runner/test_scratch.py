"""An agent is asked once about new files that look like its leftovers."""

import pytest

from dispatch.runner.git.scratch import looks_like_scratch
from tests.runner.test_inspection import sent_back
from tests.runner.yard import commit

LEFTOVERS = [
    "index.js.bak",
    "src/a.py.orig",
    "src/a.py.rej",
    "a.c~",
    "src/.a.py.swp",
    "nohup.out",
    "test/Run.LOG",
    "app-2.0.0.tgz",
    "fix.patch",
    "repro.py",
    "tmp_check.js",
    "debug_parser.py",
    "debug.mjs",
    "PR_DESCRIPTION.md",
    "IMPLEMENTATION_SUMMARY.md",
    "NOTES.md",
    "plan.md",
    "SUMMARY.txt",
    "try_it.py",
    "verify_fix.js",
    "test-output.txt",
    "report.xml",
    "web/.env",
    ".env.test.local",
]
WORK = [
    "src/log.py",
    "template.html",
    "tests/fixtures/access.log",
    "pkg/testdata/a.orig",
    "patches/left-pad.patch",
    "docs/output.md",
    "src/debug_view.py",
    "debug.go",
    "layout.md",
    ".env.example",
    "reproducible.md",
    "CHANGELOG.md",
    "RELEASE_NOTES.md",
    "docs/SUMMARY.md",
    "test_fixtures.py",
]


@pytest.mark.parametrize("path", LEFTOVERS + WORK)
def test_leftovers_are_told_from_work(path):
    assert looks_like_scratch(path) == (path in LEFTOVERS)


async def test_what_the_agent_keeps_after_being_asked_is_delivered(yard):
    commit(yard.origin, {"tracked.log": "one\n"})
    first = "touch ~/once work work.bak wanted.log; echo two >>tracked.log"

    outcome = await yard.done(f"if test -e ~/once; then rm work.bak; else {first}; fi")

    [told] = sent_back(yard)
    assert [name in told for name in ("work.bak", "wanted.log", "tracked.log")] == [True, True, False]
    assert await yard.changed(outcome) == {"work", "wanted.log", "tracked.log"}
    assert not outcome.findings
