"""What a pull request needs next. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass

from dispatch.landing.model import CHECK_NAME, ISSUE_WAITS, FixRequest, Landing
from dispatch.settings import Defaults
from dispatch.wording import is_person
from frontier.github.checks import Check, Result
from frontier.github.pulls import MergeQueue, Pull, Review, ReviewComment
from frontier.rules.issue_status import EndedBy, IssueStatus, Why
from frontier.rules.markdown import legible
from frontier.rules.readiness import FINISHED
from frontier.wording import counted, first_few

QUIET = 120
CATCHING_UP = 120
HOUR = 3600
# GitHub Actions ends a job after six hours.
LONGEST_CHECK = 6 * HOUR


@dataclass(frozen=True, slots=True)
class Feedback:
    """A review, by a writer or a trusted bot, that no repair has answered."""

    review: Review
    remarks: tuple[ReviewComment, ...] = ()

    @property
    def by_person(self) -> bool:
        return is_person(self.review.author)


@dataclass(frozen=True, slots=True)
class PreMergeFacts:
    """Read at the last moment, once nothing else stands in the way of a merge."""

    queue: MergeQueue
    broken_base: Why | None = None


@dataclass(frozen=True, slots=True)
class Facts:
    pull: Pull
    issue: IssueStatus | None
    """None once it has been deleted or transferred."""
    on_hold: bool = False
    checks: tuple[Check, ...] = ()
    """All but Hostler's own."""
    base_checks: tuple[Check, ...] = ()
    """Read only when one of `checks` is red."""
    base_rewritten: bool = False
    feedback: tuple[Feedback, ...] = ()
    objectors: tuple[str, ...] = ()
    """Writers and trusted bots whose request for changes stands."""
    pre_merge: PreMergeFacts | None = None


@dataclass(frozen=True, slots=True)
class Waiting:
    why: Why
    limit: float | None = None
    """Seconds after which the Landing is blocked. Without one, `why` names a person or ends at `until`."""
    until: float | None = None


@dataclass(frozen=True, slots=True)
class Repair:
    red: tuple[Check, ...] = ()
    conflict: bool = False
    feedback: tuple[Feedback, ...] = ()
    requests: tuple[FixRequest, ...] = ()
    moved_to: str | None = None
    """Someone else's commit on the branch, which cannot be merged with work that is not yet pushed."""

    @property
    def counted(self) -> bool:
        return not self.requests and not any(each.by_person for each in self.feedback)

    @property
    def causes(self) -> str:
        causes = [f"the red {checks_named(check.name for check in self.red)}"] if self.red else []
        causes += ["a conflict with the base"] if self.conflict else []
        causes += ["commits that someone else put on the branch"] if self.moved_to else []
        causes += [f"the review by {each.review.author}" for each in self.feedback]
        causes += [f"the request by {request.by or 'the operator'}" for request in self.requests]
        return ", ".join(dict.fromkeys(causes))


@dataclass(frozen=True, slots=True)
class Blocked:
    why: Why


class Update:
    """Have GitHub merge the base into the branch."""


class Proceed:
    """Merge it, or, while the facts have no gate, read that and ask again."""


class Merged:
    pass


Verdict = Waiting | Repair | Blocked | Update | Proceed | Merged
CLOSED = Why("pull_closed", "its pull request was closed without being merged; the work stays on its branch")


def quoted(text: str, limit: int = 100) -> str:
    """Someone else's words, on one short line."""
    return f'"{" ".join(legible(text).split())[:limit]}"'


def checks_named(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    return f"check{'s' * (len(ordered) > 1)} {first_few(list(map(quoted, ordered)), 5)}"


def names_with(checks: Iterable[Check], *results: Result) -> set[str]:
    return {check.name for check in checks if check.result in results}


def conclusion(pull: Pull | None, issue: IssueStatus | None) -> Merged | Blocked | None:
    if pull and not pull.open:
        return Merged() if pull.merged else Blocked(CLOSED)
    return None if issue and issue.open else Blocked(Why("issue_closed", "the Issue was closed"))


def judge(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Verdict:
    verdict = (
        conclusion(facts.pull, facts.issue)
        or _standing_still(facts, landing, now)
        or _mending(facts, landing, settings)
        or _people(facts, landing, settings)
        or _checks(facts, landing, settings, now)
        or _rules(facts, landing, settings)
    )
    return within_limit(verdict, landing, now) if isinstance(verdict, Waiting) else verdict


def within_limit(wait: Waiting, landing: Landing, now: float) -> Waiting | Blocked:
    if wait.limit and landing.has_reason(wait.why.code) and now >= landing.since + wait.limit:
        hours = counted(round(wait.limit / HOUR), "hour")
        return Blocked(Why(wait.why.code, f"gave up after {hours}: {wait.why.text}"))
    return wait


def within_cap(repair: Repair, landing: Landing, settings: Defaults) -> Repair | Blocked:
    if repair.counted and landing.repairs >= settings.max_repairs:
        text = f"its repairs are spent (max_repairs = {settings.max_repairs}), and {repair.causes} remains"
        return Blocked(Why("repairs_spent", text))
    return repair


def _standing_still(facts: Facts, landing: Landing, now: float) -> Verdict | None:
    """Reasons to neither repair nor merge."""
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
    if facts.on_hold:
        return Waiting(Why("hold", "on hold until a writer releases it", EndedBy.WRITER))
    if issue.held == FINISHED:
        text = "it became a plan, and its children are done; its pull request is yours to merge or close"
        return Blocked(Why(FINISHED.code, text))
    if issue.held:
        words = f"the Issue is waiting ({{}}); {landing.person} can merge it sooner"
        return Waiting(issue.held.reworded(ISSUE_WAITS, words.format))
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


def _mending(facts: Facts, landing: Landing, settings: Defaults) -> Verdict | None:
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


def _people(facts: Facts, landing: Landing, settings: Defaults) -> Waiting | None:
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
    if settings.landing == "review":
        return Waiting(Why("review", f"waiting for {landing.person} to review and merge", EndedBy.WRITER))
    return None


def _checks(facts: Facts, landing: Landing, settings: Defaults, now: float) -> Waiting | None:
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


def _rules(facts: Facts, landing: Landing, settings: Defaults) -> Verdict:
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
