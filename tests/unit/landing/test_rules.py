"""Cases of the pure parts of Landing that a story cannot easily reach."""

from dataclasses import replace

import pytest

from dispatch.landing.check_output import LOG_CHARACTERS, excerpt
from dispatch.landing.judge import Facts, PreMergeFacts, Proceed, Repair, judge
from dispatch.landing.model import Landing, LandingPhase
from dispatch.landing.polling import MOST_A_SWEEP, due
from dispatch.settings import Defaults
from frontier.github.checks import Check, Result, Workflow
from frontier.github.pulls import MergeQueue, Pull
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref
from tests.unit.task import samples

NOW = 1_000_000
LANDING = Landing(Ref("acme/app", 1), "writer", LandingPhase.OPEN, head="new")
PULL = Pull(
    2, "PR_2", "", "", True, False, False, "new", "b", "main", frozenset(), None, True, "clean", 1, 1, 0
)
ISSUE = samples.ISSUE
GREEN = Facts(
    PULL,
    ISSUE,
    checks=(Check(1, "ci", Result.PASSED),),
    pre_merge=PreMergeFacts(MergeQueue(False, False, False)),
)
MERGING = Defaults(landing="merge", checks=["ci"])


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"pull": PULL._replace(draft=True)}, "draft"),
        ({"pull": PULL._replace(mergeable=None)}, "computing"),
        ({"issue": replace(ISSUE, approval=None)}, "unapproved"),
        ({"issue": None}, "issue_closed"),
        ({"checks": ()}, "checks_absent"),
    ],
)
def test_one_fact_is_enough_to_stop_a_merge(change, code):
    assert isinstance(judge(GREEN, LANDING, MERGING, NOW), Proceed)
    assert judge(replace(GREEN, **change), LANDING, MERGING, NOW).why.code == code


def test_a_skipped_check_satisfies_its_name_but_is_not_the_one_passed_check():
    skipped = replace(GREEN, checks=(Check(1, "ci", Result.SKIPPED),))
    assert isinstance(judge(skipped, LANDING, MERGING, NOW), Proceed)
    assert judge(skipped, LANDING, Defaults(landing="merge"), NOW).why.code == "no_checks"


def test_the_old_heads_red_check_starts_no_second_repair_while_github_catches_up():
    stale = replace(GREEN, pull=PULL._replace(head="old"), checks=(Check(1, "ci", Result.RED),))
    pushed = replace(LANDING, replaced=("old", NOW))
    assert judge(stale, pushed, MERGING, NOW + 5).why.code == "catching_up"
    assert isinstance(judge(stale, pushed, MERGING, NOW + 500), Repair)


def test_a_fixers_red_check_puts_off_no_repair_that_another_check_needs():
    fixer = Check(
        2, "format", Result.RED, workflow=Workflow(1, "autofix.ci", 1, (7, "pull_request"), "failure")
    )
    assert judge(replace(GREEN, checks=(fixer,)), LANDING, MERGING, NOW).why.code == "own_fix"
    both = replace(GREEN, checks=(fixer, Check(1, "ci", Result.RED)))
    assert isinstance(judge(both, LANDING, MERGING, NOW), Repair)


def test_a_long_log_is_cut_to_the_lines_before_its_last_error():
    log = "building\r\n" * 50_000 + "##[error]it broke\r\n" + "cleaning up\r\n" * 5000
    assert excerpt(log).endswith("building\n##[error]it broke")
    assert len(excerpt(log)) <= LOG_CHARACTERS


def test_a_sweep_takes_the_landings_longest_unseen_and_lets_those_waiting_on_people_rest():
    busy = [replace(LANDING, ref=Ref("acme/app", n), why=Why("checks_pending", "")) for n in range(100)]
    resting = replace(LANDING, ref=Ref("acme/lib", 1), why=Why("review", ""))
    looked = {each.ref: NOW - each.ref.number for each in busy} | {resting.ref: NOW - 500}
    assert due([resting, *busy], looked, NOW, 60) == [each.ref for each in busy[::-1][:MOST_A_SWEEP]]
    assert due([resting], looked, NOW + 100, 60) == [resting.ref]
    assert due(busy, looked, NOW, 3) == [busy[-1].ref, busy[-2].ref]
