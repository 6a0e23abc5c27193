"""The repositories of one installation, read by conditional requests."""

from typing import NamedTuple

from frontier.github.budget import Urgency
from frontier.github.installation import InstallationClient
from frontier.github.issues_shapes import seconds


class InstalledRepository(NamedTuple):
    """A repository that the App is installed on."""

    id: int
    name: str
    url: str
    clone_url: str
    default_branch: str
    private: bool
    archived: bool
    has_issues: bool
    pushed_at: float
    """The time of the last push to any branch, in whole seconds. Zero if there was none."""


class RepositoryPage(NamedTuple):
    etag: str | None
    repositories: list[InstalledRepository]
    next_url: str | None


class Installed:
    def __init__(self, client: InstallationClient) -> None:
        self._client = client
        self._pages: dict[str, RepositoryPage] = {}

    async def repositories(self, urgency: Urgency) -> tuple[list[InstalledRepository], float | None]:
        """List the repositories, and give GitHub's time of the answer."""
        found: list[InstalledRepository] = []
        url: str | None = "/installation/repositories?per_page=100"
        date = None
        while url:
            known = self._pages.get(url)
            reply = await self._client.request(
                "GET", url, urgency=urgency, etag=known.etag if known else None
            )
            if reply.status != 304:
                repositories = [
                    InstalledRepository(
                        each["id"],
                        each["full_name"].lower(),
                        each["html_url"],
                        each["clone_url"],
                        each["default_branch"],
                        each["private"],
                        each["archived"],
                        each["has_issues"],
                        seconds(each["pushed_at"]) if each["pushed_at"] else 0,
                    )
                    for each in reply.data["repositories"]
                ]
                self._pages[url] = RepositoryPage(reply.etag, repositories, reply.next_url)
            found += self._pages[url].repositories
            url, date = self._pages[url].next_url, reply.date
        return found, date
