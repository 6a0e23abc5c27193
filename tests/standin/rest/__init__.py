"""The REST endpoints. In a route's name, `~` stands for /repos/{owner}/{repo}."""

from tests.standin.rest import actions, apps, checks, comments, commits, gitdata, issues, links, pulls, repos  # noqa: F401
