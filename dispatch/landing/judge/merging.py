"""The conditions for a merge."""

from collections.abc import Sequence

from dispatch.landing.judge.branch_rules import blocked_by_rules
from dispatch.landing.judge.check_names import absent, or_ignoring
from dispatch.landing.judge.inputs import Facts, PreMergeFacts, names_with
from dispatch.landing.judge.verdicts import (
    HOUR,
    Blocked,
    Merged,
    Proceed,
    Repair,
    Update,
    Verdict,
    Verify,
    Waiting,
)
from dispatch.landing.judge.verifying import unverified
from dispatch.landing.judge.words import checks_named, joined, quoted
from dispatch.landing.model import CHECK_NAME, Landing
from dispatch.settings import Defaults
from dispatch.wording import is_person
from frontier.github.checks import Check, Result
from frontier.rules.issue_status import EndedBy, Why
from frontier.wording import first_few

QUIET = 120
# GitHub Actions ends a job after six hours.
LONGEST_CHECK = 6 * HOUR


def _on_a_person(code: str, text: str) -> Waiting:
    return Waiting(Why(code, text, EndedBy.WRITER))


def awaited_review(landing: Landing, checks: Sequence[Check]) -> Why:
    """It names no check, so that only the end of the last one changes it."""
    first = "for its checks to finish, and then " if names_with(checks, Result.PENDING) else ""
    return Why("review", f"waiting {first}for {landing.person} to review and merge", EndedBy.WRITER)


def objection(facts: Facts, landing: Landing) -> Waiting | None:
    """What a person has put in the way of any merge."""
    if facts.objectors:
        names = joined(facts.objectors)
        return _on_a_person(
            "changes_requested", f"waiting for {names} to review again, having asked for changes"
        )
    if facts.pull.draft:
        return _on_a_person("draft", f"a draft until {landing.person} marks it ready for review")
    return stacked(landing) if facts.pull.stacked else None


def stacked(landing: Landing) -> Waiting:
    """Merging one member of a stack merges those below it too, and GitHub refuses to update any."""
    return _on_a_person("stacked", f"waiting for {landing.person} to merge it, since it is in a stack")


def unsettled(facts: Facts, landing: Landing, settings: Defaults) -> Waiting | None:
    """What any merge by Hostler waits for, into a base or not."""
    if facts.issue and facts.issue.veto:
        words = f"not merging while the Issue is taken ({{}}); {landing.person} can merge it, or undo that"
        return Waiting(facts.issue.veto.reworded("taken", words.format))
    if landing.opinion and landing.fails_review:
        text = f"the reviewer {landing.opinion.gist}; {landing.person} can merge it, or type /fix"
        return _on_a_person("second_opinion", text)
    if pending := names_with(facts.checks, Result.PENDING):
        return Waiting(Why("checks_pending", f"waiting for {checks_named(pending)} to finish"), LONGEST_CHECK)
    if stalled := [check for check in facts.checks if check.result is Result.STALLED]:
        names = [check.name for check in stalled]
        cause = (
            f"{quoted(stalled[0].name)} {stalled[0].stall}"
            if len(set(names)) > 1
            else f"it {stalled[0].stall}"
        )
        text = f"waiting for {landing.person} to rerun {checks_named(names)} ({cause})"
        return _on_a_person("checks_stalled", text + or_ignoring(names, settings))
    if landing.work and landing.work.findings:
        text = f"waiting for {landing.person} to review and merge, since the inspection has findings"
        return _on_a_person("findings", text)
    return None


def before_a_base(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Waiting | None:
    """All the conditions for a merge into a base, beyond `objection` and `merge`."""
    if landing.plan and landing.plan.dropped:
        names = first_few([f"#{number}" for number, _ in landing.plan.dropped], 3)
        text = f"{awaited_review(landing, facts.checks).text}; {names} left the plan after its merge"
        return _on_a_person("plan_dropped", text)
    if settings.landing == "review":
        return Waiting(awaited_review(landing, facts.checks))
    return (
        _protected_paths(facts, landing)
        or unsettled(facts, landing, settings)
        or _expected_checks(facts, landing, settings, now)
        or _asked_reviews(facts)
    )


def are_green(checks: Sequence[Check], settings: Defaults) -> bool:
    if names_with(checks, Result.RED, Result.PENDING, Result.STALLED) or absent(settings.checks, checks):
        return False
    return bool(settings.checks or names_with(checks, Result.PASSED))


def _protected_paths(facts: Facts, landing: Landing) -> Waiting | None:
    if not (paths := facts.changes.protected):
        return None
    listed = first_few([quoted(path, 200) for path in paths], 3)
    text = f"{awaited_review(landing, facts.checks).text}, since protected_paths covers {listed}"
    if lost := facts.changes.lost_tests:
        names = first_few(list(map(quoted, lost)), 3)
        text += f", where {names} {'are' if len(lost) > 1 else 'is'} removed or skipped"
    return _on_a_person("protected_paths", text)


def _asked_reviews(facts: Facts) -> Waiting | None:
    """Hostler's own requests, and those of CODEOWNERS, which GitHub makes in its name, hold nothing."""
    requests = (
        [each for each in facts.pre_merge.review_requests if is_person(each.by)] if facts.pre_merge else []
    )
    if not requests:
        return None
    of, by = joined(each.of for each in requests), joined(each.by for each in requests)
    return _on_a_person("review_requested", f"waiting for {of} to review it, as {by} asked")


def _expected_checks(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Waiting | None:
    required = f"required by the rules of {quoted(facts.pull.base)}"
    for names, source in ((settings.checks, "named in checks"), (facts.rules.checks, required)):
        if missing := absent(names, (*facts.checks, *facts.ignored)):
            text = f"waiting for {checks_named(missing)}, {source}, to start"
            return Waiting(Why("checks_absent", text), LONGEST_CHECK)
    if settings.checks:
        return None
    if not names_with(facts.checks, Result.PASSED):
        text = f'waiting for a check to pass; with no CI, checks = ["{CHECK_NAME}"] merges on verify'
        return Waiting(Why("no_checks", text), HOUR)
    if now < landing.checks_changed + QUIET:
        why = Why("quiet", "waiting two quiet minutes, in case slower checks appear")
        return Waiting(why, until=landing.checks_changed + QUIET)
    return None


def merge(facts: Facts, landing: Landing, settings: Defaults) -> Verdict:
    """Once nothing else stands in the way: the agent hears what it has not, and GitHub gets what it needs."""
    pull, pre_merge = facts.pull, facts.pre_merge
    if facts.unheard.waiting and not (pre_merge and pre_merge.queue.merged):
        return Repair(words=facts.unheard.waiting)
    if landing.queued != pull.head:
        behind = pull.merge_state == "behind"
        verdict = unverified(landing, settings, behind=behind) or (Update() if behind else None)
        if pull.mergeable is None and not (facts.hurried and isinstance(verdict, Verify)):
            return Waiting(Why("computing", "waiting for GitHub to work out whether it can be merged"), HOUR)
        if verdict:
            return verdict
    return _before_merging(facts, pre_merge, landing) if pre_merge else Proceed()


def _before_merging(facts: Facts, pre_merge: PreMergeFacts, landing: Landing) -> Verdict:
    pull = facts.pull
    if pre_merge.queue.merged:
        return Merged()
    if pre_merge.broken_base:
        return Waiting(pre_merge.broken_base)
    if pre_merge.queue.holds_it:
        return Waiting(Why("merge_queue", "waiting in the merge queue"), 24 * HOUR)
    if landing.queued == pull.head:
        return Blocked(
            Why("dequeued", "the merge queue dropped its pull request; the timeline there says why")
        )
    # An App may be allowed to bypass the rules, so a merge is not even tried. A queue enforces them itself.
    if pull.merge_state == "blocked" and not pre_merge.queue.required:
        return blocked_by_rules(facts, landing)
    return Proceed()
