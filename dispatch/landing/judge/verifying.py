"""When `verify` must run again before a merge, and what follows from its result."""

from dispatch.landing.judge.check_names import needs_verify
from dispatch.landing.judge.verdicts import Repair, Verdict, Verify, Waiting, within_cap
from dispatch.landing.judge.words import quoted
from dispatch.landing.model import Landing
from dispatch.settings import Defaults
from frontier.rules.issue_status import EndedBy, Why


def may_have_verify(landing: Landing, settings: Defaults) -> bool:
    """Whether one is written, or may have been found."""
    if settings.verify is not None:
        return bool(settings.verify)
    return landing.work is None or landing.work.verified is not None or needs_verify(settings)


def unverified(landing: Landing, settings: Defaults, *, behind: bool) -> Verdict | None:
    """None once `verify`, if there is one, has passed on the very files that a merge would give.

    `behind` says that GitHub wants the target merged into the branch first.
    """
    result = landing.verification
    if landing.base_tip and may_have_verify(landing, settings):
        if result is None or (behind and result.passed and landing.fork != landing.base_tip):
            return Verify(push=behind)
        if result.conflicts:
            return within_cap(Repair(conflict=True), landing, settings)
        if result.fails_on_target:
            target = quoted(landing.base or "")
            text = f"verify fails, as it does on {target} alone; {landing.person} can mend that, or merge it"
            return Waiting(Why("target_unverified", text, EndedBy.WRITER))
        if result.passed is False:
            return within_cap(Repair(unverified=result), landing, settings)
    if needs_verify(settings) and not (result and result.passed):
        text = f"checks names Hostler, but the Project has no verify; {landing.person} can merge it"
        return Waiting(Why("unverified", text, EndedBy.WRITER))
    return None
