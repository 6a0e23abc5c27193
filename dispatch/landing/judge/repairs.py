"""What sends the agent back to a pull request."""

from dispatch.landing.judge.inputs import Facts, names_with
from dispatch.landing.judge.verdicts import Repair, Update, Verdict, Waiting, within_cap
from dispatch.landing.judge.words import checks_named, quoted
from dispatch.landing.model import Landing
from dispatch.settings import Defaults
from frontier.github.checks import Result
from frontier.rules.issue_status import EndedBy, Why


def repair(facts: Facts, landing: Landing, settings: Defaults) -> Verdict | None:
    red = [check for check in facts.checks if check.result is Result.RED]
    was_base_red = landing.has_reason("base_red")
    # While a fix to the base is being checked, the base has not yet been cleared.
    excusing = (Result.RED, Result.PENDING) if was_base_red else (Result.RED,)
    excused = names_with(facts.base_checks, *excusing)
    own = tuple(check for check in red if check.name not in excused)
    conflict = facts.pull.mergeable is False
    if conflict or facts.feedback or landing.requests:
        return within_cap(Repair(own, conflict, facts.feedback, landing.requests), landing, settings)
    if own:
        base_mended = was_base_red and landing.fork != landing.base_tip
        return Update() if base_mended else within_cap(Repair(own), landing, settings)
    if red:
        names, base = checks_named(check.name for check in red), quoted(facts.pull.base)
        return Waiting(
            Why(
                "base_red",
                f"waiting for {landing.person} to mend {base}, where {names} failed too",
                EndedBy.WRITER,
            )
        )
    return None
