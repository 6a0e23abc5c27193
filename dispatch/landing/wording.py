"""The pull request's title and description, and the Check. No I/O."""

from collections.abc import Sequence
from typing import Any

from dispatch.landing.closing_lines import without_closing
from dispatch.landing.model import CHECK_NAME, Landing, LandingPhase, Work
from dispatch.runner.gateway.hosts import allowing_line
from dispatch.runner.git.messages import runs_ci, subject
from dispatch.runner.spec import EnvironmentReport, Opinion
from dispatch.wording import SOURCES, abridged, code, headline
from frontier.rules.issue_status import Why
from frontier.rules.markdown import defused, sentence
from frontier.rules.refs import Ref
from frontier.wording import counted, dollars, first_few

TITLE_CHARACTERS = 200
MOST_LISTED = 20
BUTTONS = {
    "hold": "Do not merge or repair this",
    "release": "Lift the hold",
    "fix": "Have the agent go over it again",
    "retry": "Approve the Issue, with fresh attempts",
    "abort": "Stop, and leave it to a person",
}
HEADLINES = {
    LandingPhase.DELIVERING: "Delivered",
    LandingPhase.MERGED: "Merged",
    LandingPhase.ENDED: "Hostler no longer follows this pull request",
}


def title(ref: Ref, text: str) -> str:
    return subject(text, ref.number) or f"Issue {ref.number}"


def account(ref: Ref, work: Work, may_close: int | None = None) -> str:
    """The agent's description of the whole change."""
    return _posted(without_closing(abridged(work.text), ref), may_close)


def _posted(text: str, may_close: int | None = None) -> str:
    # A squash merge may make a commit's message of it.
    return defused(runs_ci(abridged(text)), may_close).strip()


def description(ref: Ref, work: Work) -> str:
    # First, so that a code block which the agent left open cannot swallow it.
    return f"Closes #{ref.number}\n\n{account(ref, work, ref.number)}".strip()


def second_opinion(opinion: Opinion) -> str:
    lead = f"The reviewer, {code(opinion.credential)}, {opinion.gist}, so Hostler will not merge this itself."
    advice = "Merge it if you are content. `/fix` sends the agent back, and has the result reviewed again."
    return f"{lead} {advice}\n\n{defused(opinion.text)}".strip()


def repairing(causes: str, wait: Why | None) -> Why:
    """`wait` is what keeps the repair from running. Its private detail stays off GitHub."""
    if wait is None:
        return Why("repairing", f"the agent is working on {causes}")
    return Why("repair_waits", f"a repair for {causes} is waiting: {wait.text}", wait.ended_by)


def repair_report(work: Work, changed: bool, causes: str) -> str:
    unchanged = (
        "gave a new title, and changed no file" if work.retitles else "looked again and changed nothing"
    )
    done = "updated this pull request" if changed else unchanged
    lead = f"After {sentence(causes)}, the agent {done}." if causes else f"The agent {done}."
    return f"{lead}\n\n{_posted(work.text)}".strip()


def check_run(
    landing: Landing, on_hold: bool, unblocks: Sequence[Ref], hosts: Sequence[str]
) -> dict[str, Any]:
    reason = HEADLINES.get(landing.phase) or (landing.why.full if landing.why else "Delivered")
    state = f"Blocked: {reason}" if landing.phase is LandingPhase.BLOCKED else reason[0].upper() + reason[1:]
    lines = [f"**Issue:** #{landing.ref.number}", *_what_was_done(landing, hosts)]
    if landing.unheard and not landing.phase.concluded:
        names = sentence(first_few(landing.unheard, MOST_LISTED))
        lines.append(
            f"**Not yet heard by the agent:** {names}. That waits for the next repair, and Hostler does not "
            "merge before it. Fix passes it on now."
        )
    if unblocks and not landing.phase.concluded:
        lines.append(f"**Merging unblocks:** {first_few(sorted(unblocks), MOST_LISTED)}")
    return {
        "name": CHECK_NAME,
        "external_id": str(landing.ref),
        "status": "completed",
        "conclusion": {True: "success", False: "failure", None: "neutral"}[landing.verified],
        "output": {
            "title": state[:TITLE_CHARACTERS],
            "summary": "\n".join([f"{sentence(state)}.\n", *(f"- {line}" for line in lines)]),
        },
        "actions": [
            {"identifier": name, "label": name.title(), "description": BUTTONS[name]}
            for name in _buttons(landing, on_hold)
        ],
    }


def _buttons(landing: Landing, on_hold: bool) -> tuple[str, ...]:
    toggle = "release" if on_hold else "hold"
    return {
        LandingPhase.DELIVERING: (toggle, "fix", "abort"),
        LandingPhase.OPEN: (toggle, "fix", "abort"),
        LandingPhase.REPAIRING: (toggle, "abort"),
        LandingPhase.BLOCKED: ("fix", "retry") if landing.pull_open else ("retry",),
        LandingPhase.ENDED: ("retry",),
        LandingPhase.MERGED: (),
    }[landing.phase]


def _what_was_done(landing: Landing, hosts: Sequence[str]) -> list[str]:
    lines = []
    if landing.size:
        files, added, removed = landing.size
        lines.append(f"**Changed:** {counted(files, 'file')}, +{added} -{removed}")
    if not (work := landing.work):
        return [*lines, f"**Verify:** {_verify(landing, None)}", *_leftovers(landing)]
    minutes, seconds = divmod(round(work.seconds), 60)
    lines += [
        *_setup(work.environment),
        f"**Verify:** {_verify(landing, work)}{_about_verify(work.environment)}",
        f"**Attempts:** {work.attempts}" + (f", repairs: {landing.repairs}" if landing.repairs else ""),
        f"**Model:** {code(work.model) if work.model else 'not named in the config'}",
        f"**{'Cost of repairs' if landing.plan else 'Cost'}:** {dollars(work.cost_usd)}",
        f"**Time:** {f'{minutes}m ' * bool(minutes)}{seconds}s",
    ]
    if opinion := landing.opinion:
        lines.append(f"**Second opinion:** {code(opinion.credential)} {opinion.gist}")
    if work.findings:
        lines.append(f"**Inspection:** {counted(len(work.findings), 'finding')}, named in a comment")
    lines += _leftovers(landing)
    if work.refused_hosts:
        allowing = allowing_line(hosts, work.refused_hosts[:MOST_LISTED], work.private_hosts)
        lines_needed = " and ".join(code(line, 4000) for line in allowing.splitlines())
        lines.append(f"**Refused hosts:** the Project would allow them with {lines_needed}")
    return lines


def _leftovers(landing: Landing) -> list[str]:
    source = landing.plan or landing.work
    if not (source and source.leftovers):
        return []
    names = first_few([code(path, 200) for path in source.leftovers], MOST_LISTED)
    return [f"**Possible leftovers:** {names}, which {'an' if landing.plan else 'the'} agent kept"]


def _setup(report: EnvironmentReport | None) -> list[str]:
    if not (setup := report and report.setup):
        return []
    # What the operator wrote may name private hosts, and anyone can read a public repository's Check.
    text = "" if setup.source == "operator" else f"{code('; '.join(setup.text.strip().splitlines()), 500)}, "
    failed = (
        f". It failed, and the agent was told: {code(headline(setup.failure), 300)}" if setup.failure else ""
    )
    return [f"**Setup:** {text}{SOURCES[setup.source]}{failed}"]


def _about_verify(report: EnvironmentReport | None) -> str:
    if not (verify := report and report.verify):
        return ""
    if verify.failure:
        return f". {code(verify.text)} was found, but is not in use: {code(headline(verify.failure), 300)}"
    return f" ({SOURCES[verify.source]})"


def _verify(landing: Landing, work: Work | None) -> str:
    again = landing.reverified
    if again and again.head == landing.head and again.passed is not None:
        merged = f", merged with {code(landing.base or '')} at {again.target[:7]}"
        return _result(again.command, again.passed, again.fails_on_target, merged)
    if work is None and landing.plan:
        return "none has run on this commit" if landing.plan.ready else "not until every child is in"
    if work is None:
        return "not known, since Hostler has no record of the Run"
    if work.verified is None:
        return "none ran"
    is_current = landing.head == work.head or landing.verified is not None
    where = "" if is_current else " on an earlier commit"
    return _result(work.verify_command, work.verified, work.fails_on_target, where)


def _result(command: str | None, passed: bool, fails_on_target: bool, where: str) -> str:
    excuse = ". It fails on the target branch too, so the agent was not sent after it" * fails_on_target
    return f"{code(command or 'verify')} {'passed' if passed else 'failed'}{where}{excuse}"
