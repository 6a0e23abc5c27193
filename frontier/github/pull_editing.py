"""Opening a pull request, and changing its text, its base and its reviewers."""

from typing import Any, NamedTuple

from frontier.github.repository import Repository


class PullText(NamedTuple):
    title: str
    body: str


async def text(repo: Repository, number: int) -> PullText:
    pull = (await repo.api.rest.pulls.async_get(repo.owner, repo.name, number)).json()
    return PullText(pull["title"], pull["body"] or "")


async def edit(repo: Repository, number: int, **changes: Any) -> None:
    """Change its `title`, `body`, `base` or `state`."""
    await repo.api.rest.pulls.async_update(repo.owner, repo.name, number, **changes)


async def request_review(repo: Repository, number: int, reviewer: str) -> None:
    """Ask a login, or a team written as `org/team`."""
    _, is_team, team = reviewer.partition("/")
    asked: dict[str, Any] = {"team_reviewers": [team]} if is_team else {"reviewers": [reviewer]}
    await repo.api.rest.pulls.async_request_reviewers(repo.owner, repo.name, number, **asked)
