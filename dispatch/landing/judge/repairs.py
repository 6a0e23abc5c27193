"""What sends the agent back to a pull request, and what is done about a red check that it cannot mend."""

from collections.abc import Sequence

from dispatch.landing.judge.check_names import MATRIX_VALUES, or_ignoring
from dispatch.landing.judge.inputs import Facts, RedCheck, names_with
from dispatch.landing.judge.merging import LONGEST_CHECK
from dispatch.landing.judge.standstill import CATCHING_UP
from dispatch.landing.judge.verdicts import Repair, Rerun, Update, Verdict, Waiting, within_cap
from dispatch.landing.judge.words import checks_named, quoted
from dispatch.landing.model import Landing, ShownFailure
from dispatch.settings import Defaults
from dispatch.wording import is_person
from frontier.github.checks import Result
from frontier.rules.issue_status import EndedBy, Why

FIXERS = ("pre-commit.ci", "autofix.ci")
"""Services that fail a check or a workflow of their name, and then push the fix themselves."""
OWN_FIX = "own_fix"
OWN_FIX_S = 60


def repair(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Verdict | None:
    inherited = landing.base_failures or frozenset()
    # While a fix to the base is being checked, the base has not yet been cleared.
    being_mended = names_with(facts.base_checks, Result.PENDING) & inherited
    excused = names_with(facts.base_checks, Result.RED) | being_mended
    own = [red for red in facts.red if red.check.name not in excused]
    new = tuple(red for red in own if _may_help(red, facts, landing))
    still_red = tuple(red.check.name for red in own if red not in new)
    conflict = facts.pull.mergeable is False
    wanted = Repair(
        new,
        conflict,
        _reviewers(facts, landing, settings),
        landing.requests,
        still_red=still_red,
        words=facts.unheard.pressing,
    )
    if conflict or wanted.reviewers or landing.requests or wanted.words:
        return within_cap(wanted, landing, settings)
    if landing.fork != landing.base_tip and any(red.check.name in inherited for red in own):
        return Update()
    if new:
        return _own_fix(new, landing, now) or within_cap(wanted, landing, settings)
    if own:
        return _rerun(own, landing, now) or _left_to_a_person(own, facts, landing, settings)
    if facts.red:
        names, base = checks_named(red.check.name for red in facts.red), quoted(facts.pull.base)
        text = f"waiting for {landing.person} to mend {base}, where {names} failed too"
        return Waiting(Why("base_red", text, EndedBy.WRITER))
    return None


def _own_fix(new: Sequence[RedCheck], landing: Landing, now: float) -> Waiting | None:
    checks = [red.check for red in new]
    if not all((each.workflow or each).name.startswith(FIXERS) for each in checks):
        return None
    until = (landing.since if landing.has_reason(OWN_FIX) else now) + OWN_FIX_S
    text = f"waiting a minute for {checks_named(each.name for each in checks)} to push its own fix"
    return Waiting(Why(OWN_FIX, text), until=until) if now < until else None


def _reviewers(facts: Facts, landing: Landing, settings: Defaults) -> tuple[str, ...]:
    """A bot that reviews again and again to no effect neither starts more repairs nor blocks the Landing."""
    is_idle = 0 < settings.max_repairs <= landing.idle_repairs
    return tuple(login for login in facts.unheard.reviewers if is_person(login) or not is_idle)


def _may_help(red: RedCheck, facts: Facts, landing: Landing) -> bool:
    if red.output.never_started or any(_is_the_same(red, shown) for shown in landing.unmended):
        return False
    return red.check.name not in facts.futile or bool(landing.requests)


def _is_the_same(red: RedCheck, shown: ShownFailure) -> bool:
    """A job's log is written once, but may be unreadable the next time. Other Apps rewrite their checks."""
    if red.check.has_log and red.check.id == shown.check:
        return True
    same_job = MATRIX_VALUES.sub("", red.check.name) == MATRIX_VALUES.sub("", shown.name)
    return same_job and red.output.fingerprint == shown.fingerprint


def _rerun(unmended: Sequence[RedCheck], landing: Landing, now: float) -> Rerun | Waiting | None:
    """Each job is run again once for each head."""
    jobs = [red.check for red in unmended if red.check.workflow and not red.output.never_started]
    asked = {each.name: each for each in landing.reruns if each.head == landing.head}
    due = [job for job in jobs if job.name not in asked]
    if finished := tuple(job for job in due if job.workflow and job.workflow.conclusion):
        return Rerun(finished)
    if due:  # GitHub reruns nothing of a workflow that is still running
        text = f"waiting for its workflow to finish, to rerun {checks_named(job.name for job in due)}"
        return Waiting(Why("checks_pending", text), LONGEST_CHECK)
    for job in jobs:
        rerun = asked[job.name]
        if rerun.accepted and rerun.check == job.id and now < rerun.at + CATCHING_UP:
            why = Why("rerunning", f"waiting for GitHub to rerun {checks_named([job.name])}")
            return Waiting(why, until=rerun.at + CATCHING_UP)
    return None


def _left_to_a_person(
    unmended: Sequence[RedCheck], facts: Facts, landing: Landing, settings: Defaults
) -> Waiting:
    names, code = {red.check.name for red in unmended}, "check_unmended"
    if refused := [red for red in unmended if red.output.never_started]:
        jobs, reason = checks_named(red.check.name for red in refused), refused[0].output.never_started
        code, cause = "check_not_started", f"{jobs} did not start ({quoted(reason, 300)})"
    elif names <= facts.futile:
        cause = f"{checks_named(names)} failed, as on earlier pull requests where no repair helped"
    else:
        cause = f"{checks_named(names)} failed, and a repair changed nothing"
    act = "rerun it" if refused else "do what it asks or rerun it"  # it may want a label, or a signature
    text = f"{cause}; {landing.person} can {act}{or_ignoring(names, settings)}"
    return Waiting(Why(code, text, EndedBy.WRITER))
