"""Cutting a job's log, and telling one failure from another."""

import pytest

from dispatch.landing.check_output import LOG_CHARACTERS, MOST_ANNOTATIONS, excerpt, output_of
from frontier.github.checks import Annotation, Check, Result

JOB = Check(1, "ci", Result.RED, has_log=True)
EXIT = "##[error]Process completed with exit code 1.\n"
NOISE = "downloading a package\n" * 5000


def fingerprint(log, notes=()):
    return output_of(JOB, log, notes, str).fingerprint


def test_each_failed_step_is_given_and_the_steps_that_passed_are_not():
    steps = [
        ("install", NOISE),
        ("pytest", f"FAILED test_sum\n{EXIT}"),
        ("dump logs", NOISE),
        ("upload", "##[error]No files were found\n"),
    ]
    log = "".join(f"##[group]Run {name}\n{output}" for name, output in steps) + "Post job cleanup.\nDone\n"
    assert excerpt(log) == (
        f"##[group]Run pytest\nFAILED test_sum\n{EXIT}[…]\n##[group]Run upload\n##[error]No files were found"
    )


def test_a_long_step_keeps_its_first_error_and_its_summing_up():
    cut = excerpt(f"{NOISE}in test_first\n##[error]3 != 4\n{NOISE}2 failed\n{EXIT}")
    assert all(each in cut for each in ("in test_first\n##[error]3 != 4", "2 failed"))
    assert len(cut) < LOG_CHARACTERS + 10


def test_colours_links_and_progress_bars_are_removed():
    log = "10%\r100%\r\n\x1b[1;31mred\x1b(B\x1b[m \x1b]8;;file:///a.py\x1b\\a.py\x1b]8;;\x07\n"
    assert excerpt(log) == "100%\nred a.py"


def test_a_log_with_no_error_gives_its_end():
    assert excerpt(f"{NOISE}Killed\n").endswith("package\nKilled")


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("1 failed in 0.53s", "1 failed in 12.07s", True),
        ("Error: no /tmp/pytest-3/a.db at 0x7f3a", "Error: no /tmp/pytest-11/a.db at 0x55e1", True),
        ("failed on deadbeef01", "failed on c0ffee1234", True),
        ("FAILED test_a\nFAILED test_b", "FAILED test_b\r\n\x1b[31mFAILED test_a\x1b[0m", True),
        ("cache hit\nFAILED test_a", "cache miss\nFAILED test_a", True),
        ("FAILED test_a", "FAILED test_b", False),
        ("FAILED test_case1", "FAILED test_case2", False),
        ("KeyError: 'email'", "TypeError: 'email'", False),
        ("would reformat a.py", "would reformat b.py", False),
    ],
)
def test_two_runs_are_the_same_failure(first, second, same):
    assert (fingerprint(f"{first}\n{EXIT}") == fingerprint(f"{second}\n{EXIT}")) == same


def test_annotations_tell_failures_apart():
    unused, untyped = (Annotation("a.py", 1, "failure", text) for text in ("unused import", "no type"))
    assert fingerprint(EXIT, [unused]) != fingerprint(EXIT, [untyped])


def test_failures_come_before_the_warnings_that_would_crowd_them_out():
    notes = [Annotation("a.py", n, "warning", "long line") for n in range(MOST_ANNOTATIONS + 5)]
    text = output_of(JOB, "", [*notes, Annotation("b.py", 7, "failure", "undefined name")], str).text
    assert text.startswith("b.py:7: failure: undefined name")
    assert len(text.splitlines()) == MOST_ANNOTATIONS + 1


@pytest.mark.parametrize(
    ("log", "path", "never_started"),
    [
        (None, ".github", True),
        (None, ".github/workflows/ci.yml", True),
        (None, "a.py", False),
        ("", ".github", False),
    ],
)
def test_a_job_never_started_if_it_has_no_log_and_no_annotation_on_a_file(log, path, never_started):
    output = output_of(JOB, log, [Annotation(path, 1, "failure", "The cause")], str)
    assert (output.never_started, "The cause" in output.text) == (
        "The cause" * never_started,
        not never_started,
    )
