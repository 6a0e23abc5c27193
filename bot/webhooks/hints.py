"""Turns a webhook's payload into Hints: the Issues and Projects to reread."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.json import Decoder

from bot.webhooks import payloads
from frontier.hints import Hint

# Listed by what cannot matter, so that an action which GitHub adds later is looked at.
IDLE_ISSUE_ACTIONS = {"pinned", "unpinned", "milestoned", "demilestoned", "typed", "untyped"}
IDLE_PULL_ACTIONS = {"assigned", "unassigned", "milestoned", "demilestoned", "review_requested"}


class WebhookHeaders(NamedTuple):
    event: str
    id: str
    app_id: int
    login: str | None
    """With `app_id`, Hostler's own: the echo of a label, a comment or a Check of its own tells it nothing."""


class Malformed(Exception):
    pass


def hints_for(delivery: WebhookHeaders, body: bytes) -> list[Hint]:
    """Raises Malformed if the event is one that Hostler reads and the body is not its payload."""
    if delivery.event not in EVENTS:
        return []
    decoder, read = EVENTS[delivery.event]
    try:
        payload = decoder.decode(body)
    except (ValueError, RecursionError) as error:
        raise Malformed(f"not a payload of the {delivery.event} event: {error}") from None
    return read(payload, delivery)


def _is_by_hostler(event: payloads.EventPayload, delivery: WebhookHeaders) -> bool:
    return event.sender is not None and event.sender.login == delivery.login


def _is_echo(event: payloads.EventPayload, delivery: WebhookHeaders) -> bool:
    return _is_by_hostler(event, delivery) and event.action in ("labeled", "unlabeled", "created")


def _issues(event: payloads.IssuesPayload, delivery: WebhookHeaders) -> list[Hint]:
    if event.action in IDLE_ISSUE_ACTIONS or _is_echo(event, delivery):
        return []
    hints = [Hint("issue", event.project(), event.issue.number)]
    if (moved := event.changes) and moved.new_issue and moved.new_repository:
        hints.append(Hint("issue", event.project(moved.new_repository), moved.new_issue.number))
    return hints


def _comment(event: payloads.IssuesPayload, delivery: WebhookHeaders) -> list[Hint]:
    if _is_by_hostler(event, delivery):
        return []
    return [Hint("comment", event.project(), event.issue.number)]


def _linked(
    event: payloads.EventPayload, issue: payloads.Numbered | None, home: payloads.RepositoryPayload | None
) -> list[Hint]:
    """GitHub does not promise to name both ends of a link."""
    return [Hint("issue", event.project(home), issue.number)] if issue else []


def _dependencies(event: payloads.Dependencies, _: WebhookHeaders) -> list[Hint]:
    return _linked(event, event.blocked_issue, event.blocked_issue_repo)


def _sub_issues(event: payloads.SubIssues, _: WebhookHeaders) -> list[Hint]:
    return [
        *_linked(event, event.parent_issue, event.parent_issue_repo),
        *_linked(event, event.sub_issue, event.sub_issue_repo),
    ]


def _pull(event: payloads.PullPayload, delivery: WebhookHeaders) -> list[Hint]:
    hint = Hint("pull", event.project(), event.pull_request.number)
    if event.action in IDLE_PULL_ACTIONS:
        return []
    # GitHub may name Hostler as the cause of a new target that it has chosen itself.
    if not _is_by_hostler(event, delivery) or (event.changes and event.changes.base):
        return [hint]
    if event.action in ("opened", "edited"):
        return []
    return [hint._replace(detail="closed" if event.action == "closed" else event.after)]


def _is_own(check: payloads.CheckPayload, delivery: WebhookHeaders) -> bool:
    return check.app is not None and check.app.id == delivery.app_id


def _checked(
    event: payloads.EventPayload, check: payloads.CheckPayload, delivery: WebhookHeaders
) -> list[Hint]:
    if _is_own(check, delivery) and event.action != "rerequested":
        return []
    return [Hint("commit", event.project(), detail=check.head_sha)]


def _check_run(event: payloads.CheckRun, delivery: WebhookHeaders) -> list[Hint]:
    check = event.check_run
    if event.action != "requested_action":
        return _checked(event, check, delivery)
    if not (event.requested_action and event.sender and _is_own(check, delivery)):
        return []
    click = {
        "identifier": event.requested_action.identifier,
        "external_id": check.external_id or "",
        "sender": event.sender.login,
        "delivery": delivery.id,
    }
    return [Hint("button", event.project(), check.id, json.dumps(click))]


def _check_suite(event: payloads.CheckSuite, delivery: WebhookHeaders) -> list[Hint]:
    return _checked(event, event.check_suite, delivery)


def _status(event: payloads.StatusPayload, _: WebhookHeaders) -> list[Hint]:
    return [Hint("commit", event.project(), detail=event.sha)]


def _push(event: payloads.Push, _: WebhookHeaders) -> list[Hint]:
    branch = event.ref.removeprefix("refs/heads/")
    return [] if branch == event.ref else [Hint("push", event.project(), detail=branch)]


def _projects(_event: payloads.Anything, _: WebhookHeaders) -> list[Hint]:
    return [Hint("projects")]


EVENTS: dict[str, tuple[Decoder[Any], Callable[[Any, WebhookHeaders], list[Hint]]]] = {
    "issues": (Decoder(payloads.IssuesPayload), _issues),
    "issue_comment": (Decoder(payloads.IssuesPayload), _comment),
    "issue_dependencies": (Decoder(payloads.Dependencies), _dependencies),
    "sub_issues": (Decoder(payloads.SubIssues), _sub_issues),
    "pull_request": (Decoder(payloads.PullPayload), _pull),
    "pull_request_review": (Decoder(payloads.PullPayload), _pull),
    "check_run": (Decoder(payloads.CheckRun), _check_run),
    "check_suite": (Decoder(payloads.CheckSuite), _check_suite),
    "status": (Decoder(payloads.StatusPayload), _status),
    "push": (Decoder(payloads.Push), _push),
    "repository": (Decoder(payloads.Anything), _projects),
    "installation": (Decoder(payloads.Anything), _projects),
    "installation_repositories": (Decoder(payloads.Anything), _projects),
}
