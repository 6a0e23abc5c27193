"""The roots of a query, accounts and repositories."""

import shlex

from tests.standin.graph.planning import find_node, home_of
from tests.standin.graph.resolving import always, fields
from tests.standin.refusal import Refused
from tests.standin.rest.issues import ORDERS
from tests.standin.shapes.base import unstamp
from tests.standin.web.api import meter_of

QUALIFIERS = {
    "repo": lambda issue: [issue.repo.full_name],
    "label": lambda issue: issue.labels,
    "author": lambda issue: [issue.author],
    "assignee": lambda issue: issue.assignees,
    **dict.fromkeys(["is", "type", "state"], lambda issue: ["pr" if issue.is_pull else "issue", issue.state]),
}


def repository(_, request, owner, name, follow_renames=True):
    github, whole = request.github, f"{owner}/{name}"
    repo = github.repo_or_none(whole) if follow_renames else github.repos.get(whole.lower())
    if repo is None or not request.access.sees(repo):
        raise Refused(404, f"Could not resolve to a Repository with the name '{whole}'.")
    return repo


def node_or_error(request, node_id):
    home, (head, _, name) = home_of(request.github, node_id), node_id.partition(":")
    node = find_node(request.github, head)
    if name and home:
        node = ref(home, request, name) or home.bare.commit(name)
    absent = node is None or getattr(node, "gone", False) or request.lags(getattr(node, "created_at", 0))
    if absent or (home and not request.access.sees(home)):
        return Refused(404, f"Could not resolve to a node with the global id of '{node_id}'")
    return node


def node(request, node_id):
    if isinstance(found := node_or_error(request, node_id), Refused):
        raise found
    return found


def rate_limit(_, request):
    meter, repositories = meter_of(request)
    quota = meter.quota("graphql", repositories)
    spent = {"used": quota.used + request.cost, "remaining": max(quota.remaining - request.cost, 0)}
    return spent | {
        "limit": quota.limit,
        "cost": request.cost,
        "resetAt": quota.reset,
        "nodeCount": request.plan.nodes,
    }


def numbered(words, wanted):
    def look_up(repo, request, number):
        issue = repo.numbered.get(number)
        if issue is None or issue.gone or issue.is_pull not in wanted or request.lags(issue.created_at):
            raise Refused(404, f"Could not resolve to {words} with the number of {number}.")
        request.access.require(repo, "pull_requests" if issue.is_pull else "issues", "read")
        return issue

    return look_up


def graph_state(issue):
    return "MERGED" if issue.is_pull and issue.merged else issue.state.upper()


def narrowed(issues, states, labels, order_by):
    """Unlike REST, several labels mean any of them."""
    if states:
        issues = [issue for issue in issues if graph_state(issue) in states]
    if labels is not None:
        wanted = {name.lower() for name in labels}
        issues = [
            issue for issue in issues if any(label.name.lower() in wanted for label in issue.label_list)
        ]
    if not order_by:
        return issues
    key = ORDERS[order_by["field"].lower().removesuffix("_at")]
    return sorted(issues, key=key, reverse=order_by["direction"] == "DESC")


def issues(repo, request, states=None, labels=None, order_by=None, filter_by=None):
    request.access.require(repo, "issues", "read")
    filters = {key: value for key, value in (filter_by or {}).items() if value}
    if others := filters.keys() - {"since", "states", "labels", "createdBy", "assignee"}:
        raise NotImplementedError(f"the stand-in does not filter Issues by {others}")
    found = narrowed(repo.issues, filters.get("states", states), filters.get("labels", labels), order_by)
    if "since" in filters:
        since = unstamp(filters["since"])
        found = [issue for issue in found if issue.updated_at >= since]
    if "assignee" in filters:
        found = [issue for issue in found if filters["assignee"] in issue.assignees]
    return [issue for issue in found if filters.get("createdBy", issue.author) == issue.author]


def pull_requests(
    repo, request, states=None, labels=None, order_by=None, head_ref_name=None, base_ref_name=None
):
    request.access.require(repo, "pull_requests", "read")
    pulls = [p for p in repo.pulls if head_ref_name in (None, p.head) and base_ref_name in (None, p.base)]
    return narrowed(pulls, states, labels, order_by)


def search(_, request, query, **args):
    """Only the qualifiers that `gh issue list` and `gh pr list` send, and with none of an index's delay."""
    terms = [term.partition(":")[::2] for term in shlex.split(query)]
    if unknown := [term for term in terms if term[0] not in QUALIFIERS]:
        raise NotImplementedError(f"the stand-in does not search by {unknown}")
    repo = repository(None, request, *dict(terms)["repo"].split("/"))
    found = [i for i in repo.listed()[::-1] if all(value in QUALIFIERS[key](i) for key, value in terms)]
    return {"items": found, "issueCount": len(found)}


def ref(repo, request, qualified_name):
    request.access.require(repo, "contents", "read")
    names = (qualified_name, f"refs/heads/{qualified_name}", f"refs/tags/{qualified_name}")
    return next((Ref(repo, name) for name in names if name in repo.bare.refs), None)


def refs(repo, request, ref_prefix):
    """Each is named by what follows the prefix."""
    request.access.require(repo, "contents", "read")
    found = [Ref(repo, path) for path in sorted(repo.bare.refs) if path.startswith(ref_prefix)]
    for each in found:
        each.name, each.prefix = each.path.removeprefix(ref_prefix), ref_prefix
    return found


class Ref:
    def __init__(self, repo, path):
        self.repo, self.path = repo, path
        self.name = path.split("/", 2)[2]
        self.prefix = path.removesuffix(self.name)
        self.node_id = f"{repo.node_id}:{path}"
        self.target = repo.bare.commit(repo.bare.refs[path])


def git_object(repo, request, oid=None, expression=None):
    request.access.require(repo, "contents", "read")
    name, colon, path = (oid or expression).partition(":")
    commit = repo.resolve(name)
    if not (commit and colon):
        return commit
    entry = repo.bare.entry(commit.tree, path)
    if entry is None:
        return None
    data = repo.bare.read(entry[1], "blob")
    if data is None:
        return {"__typename": "Tree", "oid": entry[1]}
    text = None if b"\0" in data else data.decode(errors="replace")
    return {
        "__typename": "Blob",
        "oid": entry[1],
        "text": text,
        "byteSize": len(data),
        "isBinary": text is None,
    }


def viewer_permission(repo, request):
    role = repo.role(request.by)
    return None if role == "none" else role


def labels(repo, request, order_by=None, query=""):
    found = [label for name, label in repo.label_by_name.items() if query.lower() in name]
    if order_by:
        by_name, descending = order_by["field"] == "NAME", order_by["direction"] == "DESC"
        found.sort(key=lambda label: label.name.lower() if by_name else label.id, reverse=descending)
    return found


fields(
    "Query",
    repository=repository,
    node=lambda _, request, **args: node(request, args["id"]),
    nodes=lambda _, request, ids: [node_or_error(request, each) for each in ids],
    search=search,
    rateLimit=rate_limit,
    viewer=lambda _, request: request.by,
    user=lambda _, request, login: login,
)
fields(
    "User Bot Organization",
    id="node_id",
    databaseId="id",
    # A bot's login has no "[bot]" here, unlike in REST and webhooks.
    login=lambda user, _: user.login.removesuffix("[bot]"),
    url=lambda user, request: f"{request.github.url}/{user.login}",
    resourcePath=lambda user, _: f"/{'apps/' * (user.type == 'Bot')}{user.login.removesuffix('[bot]')}",
)
fields("User Organization", name=always(None))
fields("App", id="node_id", databaseId="id", slug="slug", name="name")
fields("Label", id="node_id", name="name", color="color", description="description")
fields(
    "Repository",
    id="node_id",
    databaseId="id",
    name="name",
    nameWithOwner="full_name",
    owner="owner",
    url="url",
    description=always(None),
    parent=always(None),
    isFork=always(False),
    isDisabled=always(False),
    isPrivate="private",
    isArchived="archived",
    isEmpty=lambda repo, _: not repo.bare.refs,
    visibility=lambda repo, _: "private" if repo.private else "public",
    hasIssuesEnabled="has_issues",
    hasWikiEnabled=always(False),
    viewerPermission=viewer_permission,
    mergeCommitAllowed=lambda repo, _: "merge" in repo.merge_methods,
    squashMergeAllowed=lambda repo, _: "squash" in repo.merge_methods,
    rebaseMergeAllowed=lambda repo, _: "rebase" in repo.merge_methods,
    deleteBranchOnMerge="delete_branch_on_merge",
    issue=numbered("an Issue", {False}),
    pullRequest=numbered("a PullRequest", {True}),
    issueOrPullRequest=numbered("an issue or pull request", {False, True}),
    issues=issues,
    pullRequests=pull_requests,
    assignableUsers=lambda repo, request: [request.github.user(login) for login in repo.roles],
    label=lambda repo, _, name: repo.label_by_name.get(name.lower()),
    labels=labels,
    ref=ref,
    refs=refs,
    defaultBranchRef=lambda repo, request: ref(repo, request, f"refs/heads/{repo.default_branch}"),
    object=git_object,
)
