"""Carrying out slash commands and a Check's buttons, each through the one control that it stands for."""

import json
import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from bot.commands.parse import COMMANDS, Misuse, SlashCommand, read_attempts
from dispatch.controls.base import Actor, Answer, TryLater, asking_github
from dispatch.controls.panel import Controls
from dispatch.controls.targets import Placement
from dispatch.dispatcher import Dispatcher
from dispatch.refusal import Refusal
from frontier.github.budget import Urgency
from frontier.hints import Hint
from frontier.reports import Comment
from frontier.rules.levels import Level
from frontier.rules.markdown import sentence
from frontier.rules.refs import Ref

DONE, NOT_ALLOWED = "+1", "-1"
ALREADY_SO = frozenset({"not_active", "not_running", "not_paused", "still_active", "already_started"})
"""Refusals that mean the command already ran, as after a crash."""
PATIENCE = 180
"""Seconds for which a command waits for GitHub's rate limit."""


class _Ask(NamedTuple):
    ref: Ref
    by: Actor
    args: list[str]


def _dispatch(do: Controls, ask: _Ask) -> Awaitable[Answer]:
    if "all" in ask.args or "together" in ask.args:
        return do.plans.dispatch(ask.ref, ask.by, together="together" in ask.args, post=True)
    return do.targets.dispatch(ask.ref, ask.by, Placement(anyway="anyway" in ask.args))


_CONTROLS: dict[str, Callable[[Controls, _Ask], Awaitable[Answer]]] = {
    "dispatch": _dispatch,
    "priority": lambda do, ask: do.order.priority(
        ask.ref, Level[ask.args[0].upper()], preempt="preempt" in ask.args, queued_only=False
    ),
    "next": lambda do, ask: do.order.next(ask.ref),
    "hold": lambda do, ask: do.order.hold(ask.ref, held=True),
    "release": lambda do, ask: do.order.hold(ask.ref, held=False),
    "pause": lambda do, ask: do.runs.pause(ask.ref, ask.by),
    "resume": lambda do, ask: do.runs.resume(ask.ref, ask.by),
    "abort": lambda do, ask: do.runs.abort(ask.ref, ask.by),
    "retry": lambda do, ask: do.runs.retry(ask.ref, ask.by),
    "why": lambda do, ask: do.order.why(ask.ref, post=True),
    "fix": lambda do, ask: do.runs.fix(ask.ref, ask.by, "".join(ask.args)),
}


async def run_commands(dispatcher: Dispatcher, comment: Comment) -> bool:
    """Whether the comment held anything meant for Hostler."""
    problems = []
    try:
        if not (attempts := read_attempts(comment.body)):
            return False
        if comment.by_writer:
            problems = await _run_all(dispatcher, comment, attempts)
    except Refusal as refusal:
        problems = [f"Nothing was run. {_reason(dispatcher, refusal)}"]
    if not comment.by_writer:
        await dispatcher.frontier.react(comment, NOT_ALLOWED)
    elif problems:
        dispatcher.frontier.announce(comment.on, f"command-{comment.id}", "\n\n".join(problems))
    else:
        await dispatcher.frontier.react(comment, DONE)
    return True


async def press_button(dispatcher: Dispatcher, hint: Hint) -> None:
    click = json.loads(hint.detail)
    name, sender, key = click["identifier"], click["sender"], f"button-{click['delivery']}"
    # Only the number is taken: the repository is the one that was clicked in, under its name of today.
    number = re.fullmatch(r"[^#]+#([1-9][0-9]{0,9})", click["external_id"])
    if not number or name not in _CONTROLS or not re.fullmatch(COMMANDS[name].arguments, ""):
        return
    ref = Ref(hint.project, int(number[1]))
    if not await dispatcher.frontier.is_writer(ref.project, sender, dispatcher.clock.now(), Urgency.PICK):
        return
    if reason := await _run_once(dispatcher, name, _Ask(ref, Actor(sender, sender, request=key), [])):
        dispatcher.frontier.announce(ref, key, f"@{sender} The {name.title()} button did nothing. {reason}")


async def _run_all(
    dispatcher: Dispatcher, comment: Comment, attempts: list[SlashCommand | Misuse]
) -> list[str]:
    """Returns what to reply about those that did not run, or will not do what they seem to."""
    ref = await _issue(dispatcher, comment)
    problems, caveats = [], []
    for index, attempt in enumerate(attempts):
        if isinstance(attempt, Misuse):
            problems.append(f"`/{attempt.name}` was not run. {attempt.advice}")
            continue
        by = Actor(
            comment.author, comment.author, at=comment.created, request=f"command {comment.id} {index}"
        )
        if reason := await _run_once(dispatcher, attempt.name, _Ask(ref, by, attempt.args)):
            problems.append(f"`/{attempt.name}` was not run. {reason}")
        elif attempt.name == "dispatch" and "anyway" in attempt.args:
            caveats += _still_waiting(dispatcher, ref)
        elif attempt.name == "dispatch" and "all" in attempt.args:
            caveats += _still_together(dispatcher, ref)
    if 0 < len(problems) < len(attempts):
        problems.append("The rest of the comment was run.")
    return problems + caveats


def _still_waiting(dispatcher: Dispatcher, ref: Ref) -> list[str]:
    issue = dispatcher.frontier.issue_status(ref)
    if not (why := issue and (issue.held or issue.veto)):
        return []
    lead = "`anyway` overrides only Pacing, so this is approved but does not start yet"
    return [f"{lead}: {sentence(why.text)}. It starts by itself once that is over."]


def _still_together(dispatcher: Dispatcher, ref: Ref) -> list[str]:
    issue = dispatcher.frontier.issue_status(ref)
    if not (issue and issue.together):
        return []
    plan = issue.together.plan
    text = (
        f"These Issues still land together, in the pull request of {plan}. To have each land on its own, "
        f"close that pull request once it is open, and comment `/dispatch all` on {plan}."
    )
    return [text]


async def _run_once(dispatcher: Dispatcher, name: str, ask: _Ask) -> str:
    """Returns why it was refused, if it was. A comment or a click comes again if it was not seen through."""
    facts, key, reason = dispatcher.facts, ask.by.request, ""
    earlier = facts.get("once", key)
    if earlier:
        return str(earlier["reason"])
    facts.put("once", key)
    dispatcher.reload_config()
    try:
        # One that was cut short is tried again, since it may not have taken effect.
        await _outlasting_rate_limits(dispatcher, name, ask)
    except Refusal as refusal:
        if earlier is None or refusal.code not in ALREADY_SO:
            reason = _reason(dispatcher, refusal)
    facts.put("once", key, {"reason": reason})
    return reason


async def _outlasting_rate_limits(dispatcher: Dispatcher, name: str, ask: _Ask) -> Answer:
    """Whoever typed the command may have left, so a limit that ends soon is waited out."""
    clock = dispatcher.clock
    deadline = clock.now() + PATIENCE
    while True:
        try:
            return await _CONTROLS[name](dispatcher.controls, ask)
        except TryLater as refusal:
            if refusal.retry_at > deadline or clock.now() > deadline:
                raise
            await clock.sleep(max(refusal.retry_at - clock.now(), 1))


async def _issue(dispatcher: Dispatcher, comment: Comment) -> Ref:
    if not comment.on_pull:
        return comment.on
    with asking_github(comment.on):
        ref = await dispatcher.views.tasks.issue_of(comment.on)
    if ref is None:
        raise Refusal("not_hostlers", "Hostler did not open this pull request; comment on the Issue")
    return ref


def _reason(dispatcher: Dispatcher, refusal: Refusal) -> str:
    # Its private detail names other repositories, which this one's readers may not know of.
    message = dispatcher.secrets.scrub(refusal.why.text)
    return f"`{refusal.code}`: {sentence(message)}."
