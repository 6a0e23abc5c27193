"""Accounts, Apps, installations and repositories."""

from tests.standin.model.accounts import App, Installation, User
from tests.standin.model.repos import Repo
from tests.standin.shapes.base import identity, links, shape, stamp, times

LONG_AGO = "2020-01-01T00:00:00Z"
USER_LINKS = (
    "avatar followers following gists starred subscriptions organizations repos events received_events"
)
REPO_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents contributors "
    "deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events "
    "issues keys labels languages merges milestones notifications pulls releases stargazers statuses "
    "subscribers subscription tags teams trees git ssh svn"
)
REPO_COUNTS = (
    "forks forks_count watchers watchers_count stargazers_count size network_count subscribers_count"
)
REPO_BASICS = {
    **dict.fromkeys(REPO_COUNTS.split(), 0),
    **dict.fromkeys(["description", "homepage", "language", "license", "mirror_url"]),
    **dict.fromkeys(["fork", "disabled", "is_template", "allow_auto_merge"], False),
    **dict.fromkeys(["has_projects", "has_wiki", "has_pages", "has_downloads", "has_discussions"], False),
    "topics": [],
}


@shape.register
def user(user: User):
    url = f"{user.github.url}/users/{user.login}"
    return {
        "login": user.login,
        **identity(user),
        "type": user.type,
        "site_admin": False,
        "gravatar_id": "",
        "url": url,
        "html_url": f"{user.github.url}/{user.login}",
        **links(url, USER_LINKS),
    }


def profile(account):
    return {
        **user(account),
        **dict.fromkeys(["name", "company", "blog", "location", "email", "hireable", "bio"]),
        **dict.fromkeys(["public_repos", "public_gists", "followers", "following"], 0),
        **dict.fromkeys(["created_at", "updated_at"], LONG_AGO),
    }


def organization(account):
    url = f"{account.github.url}/orgs/{account.login}"
    named = {"login": account.login, "url": url, "description": None}
    return named | identity(account) | links(url, "repos events hooks issues members public_members avatar")


@shape.register
def app(app: App):
    return {
        **identity(app),
        "slug": app.slug,
        "name": app.name,
        "client_id": app.client_id,
        "owner": app.github.user(app.owner),
        "description": "",
        "external_url": app.github.url,
        "html_url": f"{app.github.url}/apps/{app.slug}",
        "permissions": app.permissions,
        "events": app.events,
        **dict.fromkeys(["created_at", "updated_at"], LONG_AGO),
    }


@shape.register
def installation(installation: Installation):
    account, github = installation.account, installation.account.github
    return {
        "id": installation.id,
        "account": account,
        "target_id": account.id,
        "target_type": account.type,
        "app_id": github.app.id,
        "app_slug": github.app.slug,
        "repository_selection": "selected",
        "permissions": installation.permissions,
        "events": github.app.events,
        "access_tokens_url": f"{github.url}/app/installations/{installation.id}/access_tokens",
        "repositories_url": f"{github.url}/installation/repositories",
        "html_url": f"{github.url}/settings/installations/{installation.id}",
        "single_file_name": None,
        "suspended_at": stamp(installation.suspended_at),
        "suspended_by": github.user("admin") if installation.suspended_at else None,
        **times(installation),
    }


@shape.register
def repository(repo: Repo):
    open_issues = len([issue for issue in repo.numbered.values() if issue.state == "open" and not issue.gone])
    return {
        **repo.mention(),
        "owner": repo.owner,
        "url": repo.api_url,
        "html_url": repo.url,
        "clone_url": repo.clone_url,
        "default_branch": repo.default_branch,
        "visibility": "private" if repo.private else "public",
        "archived": repo.archived,
        "has_issues": repo.has_issues,
        "open_issues": open_issues,
        "open_issues_count": open_issues,
        "allow_merge_commit": "merge" in repo.merge_methods,
        "allow_squash_merge": "squash" in repo.merge_methods,
        "allow_rebase_merge": "rebase" in repo.merge_methods,
        "delete_branch_on_merge": repo.delete_branch_on_merge,
        "pushed_at": stamp(repo.pushed_at),
        **times(repo),
        **REPO_BASICS,
        **links(repo.api_url, REPO_LINKS),
    }
