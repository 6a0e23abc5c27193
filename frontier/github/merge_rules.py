"""What GitHub wants before a merge: the branch's rules, and the reviews that were asked for."""

import asyncio
from typing import Any, NamedTuple
from urllib.parse import quote

from frontier.github.errors import Forbidden, NotFound
from frontier.github.pulls import Pull
from frontier.github.repository import Repository

DECISION = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewDecision } }
}"""
CLASSIC = """query($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) {
    ref(qualifiedName: $ref) {
      refUpdateRule {
        requiredStatusCheckContexts requiresConversationResolution requiresSignatures viewerCanPush
        pattern requiredApprovingReviewCount requiresLinearHistory blocksCreations
      }
    }
  }
}"""


class MergeRules(NamedTuple):
    """Rulesets and classic protection together, as they bear on one pull request."""

    checks: tuple[str, ...] = ()
    lacks_review: bool = False
    resolved_threads: bool = False
    shuts_out_the_app: bool = False
    kinds: tuple[str, ...] = ()
    """GitHub's names for the rules, such as `required_deployments`."""


class ReviewRequest(NamedTuple):
    by: str
    of: str


async def read(repo: Repository, pull: Pull) -> MergeRules:
    rules, protection, found = await asyncio.gather(
        rulesets(repo, pull.base), classic(repo, pull.base), repo.query(DECISION, number=pull.number)
    )
    kinds = [kind for kind, _ in rules] + ["required_signatures"] * bool(protection.get("requiresSignatures"))
    checks = [check["context"] for _, given in rules for check in given.get("required_status_checks", ())]
    return MergeRules(
        checks=tuple(
            dict.fromkeys([*checks, *filter(None, protection.get("requiredStatusCheckContexts") or ())])
        ),
        lacks_review=found["pullRequest"]["reviewDecision"] not in (None, "APPROVED"),
        resolved_threads=bool(protection.get("requiresConversationResolution"))
        or any(given.get("required_review_thread_resolution") for _, given in rules),
        shuts_out_the_app="update" in kinds or protection.get("viewerCanPush") is False,
        kinds=tuple(dict.fromkeys(kinds)),
    )


async def rulesets(repo: Repository, branch: str) -> tuple[tuple[str, dict[str, Any]], ...]:
    """The type and the parameters of each rule that applies to a branch."""
    try:
        return await repo.all(f"/rules/branches/{quote(branch)}", _rule)
    except (Forbidden, NotFound):  # a plan that has no rulesets
        return ()


def _rule(data: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    return data["type"], data.get("parameters") or {}


async def classic(repo: Repository, branch: str) -> dict[str, Any]:
    """The branch's classic protection, which rulesets do not show."""
    try:
        found = await repo.query(CLASSIC, ref=f"refs/heads/{branch}")
    except Forbidden:  # no document says which permission this needs
        return {}
    return (found["ref"] or {}).get("refUpdateRule") or {}


async def review_requests(repo: Repository, pull: Pull) -> tuple[ReviewRequest, ...]:
    """List the requests that still stand, each with whoever made it last."""
    if not pull.reviewers:
        return ()
    made = filter(None, await repo.all(f"/issues/{pull.number}/events", _review_request))
    return tuple({each.of: each for each in made if each.of in pull.reviewers}.values())


def _review_request(event: dict[str, Any]) -> ReviewRequest | None:
    if event["event"] != "review_requested":
        return None
    by, user = event.get("review_requester") or event["actor"] or {}, event.get("requested_reviewer") or {}
    return ReviewRequest(
        by.get("login", ""), user.get("login") or event.get("requested_team", {}).get("slug", "")
    )
