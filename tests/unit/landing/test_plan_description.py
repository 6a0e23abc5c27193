"""A plan's description holds what its children's agents said, within GitHub's limit."""

import pytest

from dispatch.landing.plan_description import MergedChild, description
from frontier.rules.markdown import defused
from frontier.rules.refs import Ref


def described(accounts):
    children = [
        MergedChild(Ref("acme/app", number), "Step", number + 500, None, 0, False, (), defused(account))
        for number, account in enumerate(accounts, 2)
    ]
    return description(Ref("acme/app", 1), children, [], [])


def test_long_accounts_keep_their_ends_and_code_that_is_cut_open_calls_nobody():
    long = "It begins.\n\n```\n" + "@admin wrote this line\n" * 700 + "```\n\nI could not test it."
    text = described([*[long] * 5, "Short and whole.\n\n\t@admin"])
    assert len(text) < 65_536
    assert text.count("> It begins.") == text.count("> I could not test it.") == 5
    assert text.endswith("> Short and whole.\n>\n> \t@\u200badmin")
    quotes = text.partition("Closes #2")[2].partition("\n")[2]
    assert defused(quotes) == quotes


@pytest.mark.parametrize("count", [100, 400])
def test_the_largest_plans_still_fit(count):
    text = described(["A caveat. " * 100] * count)
    assert len(text) < 65_536
    assert ("There is no room" in text) == (count == 400)
