"""Which checks count, by their workflows and by their names, and which paths are protected."""

import pytest

from dispatch.landing.judge.check_names import is_ignored, or_ignoring
from dispatch.landing.judge.protected_paths import FileChange, touched
from dispatch.settings import Defaults
from frontier.github.checks import Check, Result, Workflow, current

PASSED, SKIPPED, PENDING, RED, STALLED = Result


def run(number, conclusion, event="pull_request"):
    return Workflow(number, "CI", number, (7, event), conclusion)


def job(number, result, name="test"):
    return Check(number * 10 + len(name), name, result, app=1, has_log=True, suite=number)


@pytest.mark.parametrize(
    ("jobs", "runs", "counted"),
    [
        ([], [run(1, None)], [("CI", PENDING)]),
        ([job(1, PASSED)], [run(1, None)], [("test", PASSED), ("CI", PENDING)]),
        ([job(1, PENDING)], [run(1, None)], [("test", PENDING)]),
        ([], [run(1, "startup_failure")], [("CI", STALLED)]),
        ([], [run(1, "action_required")], [("CI", STALLED)]),
        ([], [run(1, "skipped")], []),
        ([job(2, PASSED)], [run(1, "cancelled"), run(2, "success")], [("test", PASSED)]),
        ([job(1, RED)], [run(1, "cancelled")], [("test", STALLED)]),
        ([job(1, RED)], [run(1, "failure"), run(2, None)], [("CI", PENDING)]),
        ([job(1, RED), job(2, PASSED)], [run(1, "failure"), run(2, "success")], [("test", PASSED)]),
        (
            [job(1, RED), job(2, SKIPPED)],
            [run(1, "failure"), run(2, "success")],
            [("test", RED), ("test", SKIPPED)],
        ),
        (
            [job(1, RED), job(2, PASSED)],
            [run(1, "failure"), run(2, "success", "push")],
            [("test", RED), ("test", PASSED)],
        ),
        (
            [job(1, STALLED, "test (${{ os }})"), job(2, PASSED)],
            [run(1, "cancelled"), run(2, "success")],
            [("test", PASSED)],
        ),
        ([job(1, RED), job(2, PASSED)], [], [("test", RED), ("test", PASSED)]),
    ],
)
def test_workflow_runs_decide_which_jobs_count(jobs, runs, counted):
    assert [(check.name, check.result) for check in current(jobs, runs)] == counted


@pytest.mark.parametrize(
    ("pattern", "name", "ignored"),
    [
        ("Vercel*", "vercel - docs", True),
        (" codecov/patch ", "Codecov/Patch", True),
        ("test [3.12]", "test [3.12]", True),
        ("test [3.12]", "test 3", False),
        ("ready?", "ready!", False),
        ("lint", "lint-docs", False),
        ("*", "CI", False),
    ],
)
def test_ignore_checks_matches_whole_names_and_never_one_in_checks(pattern, name, ignored):
    assert is_ignored(name, Defaults(checks=["ci"], ignore_checks=[pattern])) == ignored


def test_the_offered_line_keeps_what_is_ignored_already_and_is_not_offered_where_it_cannot_work():
    settings = Defaults(checks=["ci"], ignore_checks=["docs"])
    assert or_ignoring(['say "hi"'], settings) == r', or set ignore_checks = ["docs", "say \"hi\""]'
    assert or_ignoring([f"e2e ({n})" for n in range(200)], settings).endswith('["docs", "e2e (*)"]')
    assert or_ignoring(["CI"], settings) == ""


@pytest.mark.parametrize(
    ("before", "after", "protected"),
    [
        (None, ".github/CODEOWNERS", True),
        (".github/dependabot.yml", "old.yml", True),
        (None, "web/claude.md", True),
        (None, ".claude", True),
        ("AGENTS.md", "AGENTS.md", True),
        (None, ".mcp.json", True),
        ("tests/data.json", None, True),
        ("src/sum_test.go", None, True),
        ("src/Sum.spec.ts", None, True),
        ("src/SumTest.java", None, True),
        ("tests/test_sum.py", "tests/sum.py", True),
        ("tests/test_sum.py", "attic/test_sum.py", True),
        ("tests/test_sum.py", "tests/test_sum.py.bak", True),
        ("tests/test_sum.py", "tests/unit/test_total.py", False),
        ("tests/test_sum.py", "tests/test_sum.py", False),
        (None, "tests/test_new.py", False),
        ("src/Latest.java", None, False),
        ("src/contest.py", None, False),
        ("docs/agents.txt", None, False),
    ],
)
def test_the_default_protects_what_judges_the_work(before, after, protected):
    assert bool(touched([FileChange(before, after)], Defaults().protected_paths)) == protected


def test_written_patterns_replace_the_default_and_can_make_exceptions():
    patterns = Defaults(protected_paths=["./Migrations/", "@deleted-tests", "!*.snap"]).protected_paths
    deleted = ["migrations/1.sql", "app/migrations/1.sql", "tests/a.py", "tests/a.snap", "AGENTS.md"]
    assert touched([FileChange(path, None) for path in deleted], patterns) == [
        "migrations/1.sql",
        "tests/a.py",
    ]
