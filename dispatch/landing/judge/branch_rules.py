"""Why GitHub calls a pull request blocked. That one word has many causes, and some are the App's own."""

from dispatch.landing.judge.check_names import folded
from dispatch.landing.judge.inputs import Facts, names_with
from dispatch.landing.judge.verdicts import HOUR, Waiting
from dispatch.landing.judge.words import checks_named, quoted
from dispatch.landing.model import Landing
from frontier.github.checks import Result
from frontier.rules.issue_status import EndedBy, Why

# These rules bear on pushes, or have a reason of their own below.
EXPLAINED = (
    "creation",
    "deletion",
    "non_fast_forward",
    "pull_request",
    "required_status_checks",
    "merge_queue",
)


def blocked_by_rules(facts: Facts, landing: Landing) -> Waiting:
    rules, base, person = facts.rules, quoted(facts.pull.base), landing.person

    def to_meet(need: str) -> Waiting:
        return Waiting(
            Why("protected", f"waiting for {person} to meet the rules of {base}: {need}", EndedBy.WRITER)
        )

    def not_by_the_app(cause: str) -> Waiting:
        return Waiting(
            Why("app_blocked", f"waiting for {person} to merge it, since {cause}", EndedBy.WRITER), HOUR
        )

    unpassed = names_with(facts.ignored, Result.RED, Result.PENDING, Result.STALLED)
    if required := [name for name in unpassed if folded(name) in map(folded, rules.checks)]:
        return to_meet(f"{checks_named(required)} must pass, though ignore_checks names it")
    if rules.lacks_review:
        return to_meet("it needs an approving review")
    if facts.changes.workflows:
        return not_by_the_app("the App may not merge a change to a workflow")
    if rules.shuts_out_the_app:
        return not_by_the_app(f"the rules of {base} restrict who may update it, and leave the App out")
    if rules.resolved_threads:
        return to_meet("every conversation must be resolved")
    others = ", ".join(kind for kind in rules.kinds if kind not in EXPLAINED)
    cause = (
        f"one of these rules of {base} is not met: {others}"
        if others
        else "gives no reason that the App can read"
    )
    text = f"GitHub calls it blocked, and {cause}; its merge box tells {person} more"
    return Waiting(Why("merge_blocked", text), HOUR)
