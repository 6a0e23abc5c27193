import pytest

from frontier.rules.dependencies import read_links
from frontier.rules.ordering import MOST_PRECEDENCES
from frontier.rules.refs import Ref

ISSUE = Ref("acme/app", 1)
# A body, and what is read from it: 5>3 puts #5 after #3, and 5> puts it last.
ORDERS = [
    ("README section. Do this last, when the rest is done.", "1>"),
    ("Do this **last**.", "1>"),
    ("This one goes last.", "1>"),
    ("Should be done last", "1>"),
    ("Cut the release once everything else has landed.", "1>"),
    ("Don't start until the other issues are merged.", "1>"),
    ("Blocked by: all the other tasks", "1>"),
    ("The final step of the plan.", "1>"),
    ("Builds on #3, but do it last.", "1> 3>"),
    ("The docs are in #7, which should be done last.", "7>"),
    ("- #3 (after #4)\n- #2 The scanner, once #5 and #6 are in", "3>4 2>5 2>6"),
    ("- #3 (needs #4)\n- #2 Scanner \u2014 depends on #5", "3>4 2>5"),
    ("No need to do this last.", ""),
    ("Print the last step of the build, after everything else.", ""),
    ("Return null when the rest is in quotes.", ""),
    ("It depends on the rest of the line.", ""),
    ("> Do this last.\n\n`do this last` <!-- do this last -->", ""),
    ("- [ ] #2\n- [ ] #3\n- [ ] #4, #5 and #6", ""),
    ("- [ ] #5 (after #3, #4)\n- [ ] #7 docs (last)", "5>3 5>4 7>"),
    ("1. Throw in strict mode (#3), needs #5", "3>5"),
    ("#4 and #5 depend on #6. #7 goes last.", "4>6 5>6 7>"),
    ("#5 must land before #3.", "3>5"),
    ("#5 blocks #3", "3>5"),
    ("#2 first, then #3 and #4, then #5.", "3>2 4>2 5>3 5>4"),
    ("Order: #4 -> #2 \u2192 #3", "2>4 3>2"),
    ("| Issue | What | Needs |\n|---|---|---|\n| #2 | Scan | |\n| #4 | Find | #2, #3 |", "4>2 4>3"),
    ("- #4 (independent of #3)\n- #5, not blocked by #3", ""),
    ("Once #5 is in, #3 can start.", "3>5"),
    ("After #2: #3, #4", "3>2 4>2"),
    ("Blocked by #5, which replaces #3", ""),
    ("- #4 after acme/lib#3\n- acme/lib#5 after #3", ""),
]


@pytest.mark.parametrize(("body", "expected"), ORDERS)
def test_the_order_that_a_text_gives(body, expected):
    for variant in (body, body.upper(), body.replace("\n", " \r\n")):
        found = {f"{later}>{earlier or ''}" for later, earlier in read_links(variant, ISSUE).order}
        assert found == set(expected.split()), variant


def test_ranges_cannot_make_an_order_of_any_size():
    assert len(read_links("#2-#400 then #401-#800", ISSUE).order) == MOST_PRECEDENCES
