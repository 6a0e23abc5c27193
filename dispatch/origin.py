"""Where a Project's code comes from."""

from dispatch.runner.git.mirror import Remote
from frontier.github.errors import NotFound
from frontier.service import Frontier


async def remote_of(frontier: Frontier, project: str) -> Remote:
    watched = frontier.projects().get(project)
    if watched is None:
        raise NotFound(404, f"{project} is no longer watched")
    return Remote(watched.clone_url, await frontier.github.of(project).token())
