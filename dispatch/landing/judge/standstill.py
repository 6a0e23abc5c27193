"""Reasons to neither repair nor merge."""

from dispatch.landing.judge.inputs import Facts
from dispatch.landing.judge.verdicts import Blocked, Verdict, Waiting
from dispatch.landing.judge.words import quoted
from dispatch.landing.model import ISSUE_WAITS, Landing
from frontier.rules.issue_status import EndedBy, Why
from frontier.rules.readiness import FINISHED

CATCHING_UP = 120


def standstill(facts: Facts, landing: Landing, now: float) -> Verdict | None:
    issue, pull = facts.issue, facts.pull
    if not issue or not issue.approval:
        return Waiting(
            Why("unapproved", "the Issue is no longer approved; a writer can type /dispatch", EndedBy.WRITER)
        )
    if landing.requests_lost:
        text = "a /fix was not finished when Hostler's store was replaced; type it again"
        return Blocked(Why("fix_lost", text))
    if issue.veto and issue.veto.code == "plan_hold":
        return Waiting(issue.veto.reworded("hold", "{} until a writer releases it there".format))
    if issue.veto and issue.veto.code == "plan_stopped":
        return Waiting(issue.veto)
    if facts.on_hold:
        return Waiting(Why("hold", "on hold until a writer releases it", EndedBy.WRITER))
    if issue.held == FINISHED:
        text = "it became a plan, and its children are done; its pull request is yours to merge or close"
        return Blocked(Why(FINISHED.code, text))
    if issue.work_held:
        words = f"the Issue is waiting ({{}}); {landing.person} can merge it sooner"
        return Waiting(issue.work_held.reworded(ISSUE_WAITS, words.format))
    if landing.replaced and landing.replaced[0] == pull.head and now < landing.replaced[1] + CATCHING_UP:
        why = Why("catching_up", "waiting for GitHub to show the new commits")
        return Waiting(why, until=landing.replaced[1] + CATCHING_UP)
    if facts.base_rewritten:
        text = (
            f"{quoted(pull.base)} was force-pushed, and merging would bring back commits that it dropped; "
            "the work stays on its branch: rebase it and type /fix"
        )
        return Blocked(Why("base_rewritten", text))
    return None
