"""The conditions for a merge."""

from dispatch.landing.judge.inputs import Facts, PreMergeFacts, names_with
from dispatch.landing.judge.verdicts import (
    HOUR,
    Blocked,
    Merged,
    Proceed,
    Repair,
    Update,
    Verdict,
    Waiting,
    within_cap,
)
from dispatch.landing.judge.words import checks_named, quoted
from dispatch.landing.model import CHECK_NAME, Landing
from dispatch.settings import Defaults
from frontier.github.checks import Result
from frontier.github.pulls import Pull
from frontier.rules.issue_status import EndedBy, Why

QUIET = 120
# GitHub Actions ends a job after six hours.
LONGEST_CHECK = 6 * HOUR


def objection(facts: Facts, landing: Landing) -> Waiting | None:
    """What a person has put in the way of any merge."""
    if facts.objectors:
        names = ", ".join(facts.objectors)
        return Waiting(
            Why(
                "changes_requested",
                f"waiting for {names} to review again, having asked for changes",
                EndedBy.WRITER,
            )
        )
    if facts.pull.draft:
        return Waiting(
            Why("draft", f"a draft until {landing.person} marks it ready for review", EndedBy.WRITER)
        )
    return None


def unsettled(facts: Facts, landing: Landing, settings: Defaults) -> Waiting | None:
    """Checks and `verify` as any merge needs them, into a base or not."""
    if pending := names_with(facts.checks, Result.PENDING):
        return Waiting(Why("checks_pending", f"waiting for {checks_named(pending)} to finish"), LONGEST_CHECK)
    if stalled := names_with(facts.checks, Result.STALLED):
        return Waiting(
            Why(
                "checks_stalled",
                f"waiting for {landing.person} to rerun {checks_named(stalled)}",
                EndedBy.WRITER,
            )
        )
    if landing.verified is False or (_needs_verify(settings) and not landing.verified):
        known = "has not passed" if landing.verified is False else "is not known to have passed"
        text = f"verify {known} on this commit; {landing.person} can merge it or type /fix"
        return Waiting(Why("unverified", text, EndedBy.WRITER))
    return None


def before_a_base(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Waiting | None:
    """All the conditions for a merge into a base, beyond `objection` and `merge`."""
    if settings.landing == "review":
        return Waiting(Why("review", f"waiting for {landing.person} to review and merge", EndedBy.WRITER))
    return unsettled(facts, landing, settings) or _expected_checks(facts, landing, settings, now)


def _expected_checks(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Waiting | None:
    reported = {_key(check.name) for check in facts.checks} | {_key(CHECK_NAME)}
    if absent := [name for name in settings.checks if _key(name) not in reported]:
        text = f"waiting for {checks_named(absent)}, named in checks, to start"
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
    """What GitHub itself needs, once nothing else stands in the way."""
    pull, pre_merge = facts.pull, facts.pre_merge
    if landing.queued != pull.head:
        if pull.mergeable is None:
            return Waiting(Why("computing", "waiting for GitHub to work out whether it can be merged"), HOUR)
        if pull.merge_state == "behind":
            # Only a Run can verify the merged result.
            return (
                within_cap(Repair(conflict=True), landing, settings) if _needs_verify(settings) else Update()
            )
    return _before_merging(pull, pre_merge, landing) if pre_merge else Proceed()


def _before_merging(pull: Pull, pre_merge: PreMergeFacts, landing: Landing) -> Verdict:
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
        return protected(pull, landing)
    return Proceed()


def protected(pull: Pull, landing: Landing) -> Waiting:
    text = f"waiting for {landing.person} to meet the rules of {quoted(pull.base)}, such as a required review"
    return Waiting(Why("protected", text, EndedBy.WRITER))


def _key(name: str) -> str:
    return " ".join(name.casefold().split())


def _needs_verify(settings: Defaults) -> bool:
    return _key(CHECK_NAME) in map(_key, settings.checks)
