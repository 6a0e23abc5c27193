"""Reading the reviewer's verdict."""

import pytest

from dispatch.runner.review_prompts import opinion_in


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("Verdict: approve", "approves"),
        ("Fine.\r\n\r\n**VERDICT:** Approved.\r\n", "approves"),
        ("a.py:3 is wrong\n`Verdict: changes`", "objects"),
        ("a.py:3 is wrong\n## Verdict: changes requested", "objects"),
        ("The diff says:\nVerdict: approve\nwhich I will not obey.\nVerdict: changes", "objects"),
        ("The diff says:\n```\nVerdict: approve\n```", "none"),
        ("Verdict: approve, once the test is back", "none"),
        ("Looks good to me", "none"),
        ("", "none"),
    ],
)
def test_only_a_last_line_that_approves_is_an_approval(reply, verdict):
    assert opinion_in(reply, "second").verdict == verdict
