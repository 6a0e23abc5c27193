"""The agent's final message, and the titles and commit messages that are made of it."""

from functools import reduce

import pytest

from dispatch.runner.git.messages import subject
from dispatch.runner.harness.message import FinalMessage, parse, updated


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("fix(#1): round the total", "fix(#1): round the total"),
        ("feat(@acme/ui): tell @admin", "feat(@acme/ui): tell `@admin`"),
        ("Fixes #1", "Fixes #1"),
        ("Fixes #12", "Fixes issue #12"),
        ("fix: #2", "fix: issue #2"),
        ("CLOSES\u00a0GH-2", "CLOSES issue GH-2"),
        ("Resolves acme/lib#1", "Resolves issue acme/lib#1"),
        ("Closed https://github.com/acme/app/issues/2", "Closed issue https://github.com/acme/app/issues/2"),
        ("Fi\u200bxes #2", "Fixes issue #2"),
        ("Prefixes #2", "Prefixes #2"),
        ("Docs [CI Skip] [no ci] ***NO_CI***", "Docs (CI Skip) (no ci) (NO_CI)"),
        ("skip-checks: true", "skip checks: true"),
        (" Two\r\nlines\u202e ", "Two lines"),
    ],
)
def test_a_subject_is_only_text_to_github(said, written):
    assert subject(said, 1) == written


@pytest.mark.parametrize(
    ("said", "read"),
    [
        ("Commit: fix: a\n\nText", FinalMessage("Text", commit="fix: a")),
        ("**Commit message:** `fix: a`\r\nTITLE: B\r\nText", FinalMessage("Text", "B", commit="fix: a")),
        ("Title: B\n\ncommit: a\n\nText", FinalMessage("Text", "B", commit="a")),
        ("Title: B\nText\nCommit: `3f2a9c1` has it", FinalMessage("Text\nCommit: `3f2a9c1` has it", "B")),
        ("```\nCommit: a\n```", FinalMessage("```\nCommit: a\n```")),
        ("Commit: a\nQuestion: Which?", FinalMessage("Which?", asks=True, commit="a")),
    ],
)
def test_commit_names_the_commit_and_only_title_retitles(said, read):
    assert parse(said) == read


@pytest.mark.parametrize(
    ("replies", "together"),
    [
        (["Title: A\nWhy", "Mended."], FinalMessage("Why", "A")),
        (["Title: A\nWhy", "Title: B\nBetter"], FinalMessage("Better", "B")),
        (["Title: A\nWhy", "Title: B"], FinalMessage("Why", "B")),
        (["Title: A\nWhy", "Commit: a\nRenamed."], FinalMessage("Why", "A", commit="a")),
        (["Question: Which?", "Neither is needed."], FinalMessage("Neither is needed.")),
        (["Done.\nReply to 12:\nYes.", "Title: A\nWhy"], FinalMessage("Why\n\nReply to 12:\nYes.", "A")),
        (
            [
                "Commit: a\nWhy\n1. Reply to thread 1: Yes.\nReply to 2: Renamed.",
                "Mended.\nReply to 2: Kept.",
            ],
            FinalMessage("Why\n\nReply to 1:\nYes.\n\nReply to 2:\nKept.", commit="a"),
        ),
    ],
)
def test_a_later_reply_replaces_only_what_it_says_anew(replies, together):
    assert reduce(updated, map(parse, replies)) == together
