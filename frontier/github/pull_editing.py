"""Changing a pull request's text, base, state and reviewers."""

from typing import Any, NamedTuple

from frontier.github.budget import Urgency
from frontier.github.pulls import Pull
from frontier.github.repository import Repository

TEXT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      title body author { __typename }
      userContentEdits(first: 100) { nodes { editor { __typename } } }
      timelineItems(last: 100, itemTypes: [RENAMED_TITLE_EVENT]) {
        nodes { ... on RenamedTitleEvent { actor { __typename } } }
      }
    }
  }
}"""


class PullText(NamedTuple):
    title: str
    body: str
    title_by_person: bool
    """A person wrote it or has edited it."""
    body_by_person: bool


async def text(repo: Repository, number: int) -> PullText:
    pull = (await repo.query(TEXT, number=number))["pullRequest"]

    def by_person(connection: str, role: str) -> bool:
        actors = [pull["author"], *(node[role] for node in (pull[connection] or {}).get("nodes", ()) if node)]
        return any(actor is None or actor["__typename"] != "Bot" for actor in actors)

    return PullText(
        pull["title"],
        pull["body"],
        by_person("timelineItems", "actor"),
        by_person("userContentEdits", "editor"),
    )


async def edit(repo: Repository, number: int, **changes: Any) -> None:
    """Change its `title`, `body`, `base` or `state`."""
    await repo.api.rest.pulls.async_update(repo.owner, repo.name, number, **changes)


async def set_draft(repo: Repository, pull: Pull, *, draft: bool) -> None:
    name = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
    mutation = f"mutation($id: ID!) {{ {name}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
    await repo.client.graphql(mutation, {"id": pull.node_id}, urgency=Urgency.LANDING)


async def request_review(repo: Repository, number: int, reviewer: str) -> None:
    """Ask a login, or a team written as `org/team`."""
    _, is_team, team = reviewer.partition("/")
    asked: dict[str, Any] = {"team_reviewers": [team]} if is_team else {"reviewers": [reviewer]}
    await repo.api.rest.pulls.async_request_reviewers(repo.owner, repo.name, number, **asked)
