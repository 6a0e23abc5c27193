"""Repositories, their collaborators, labels, branches and rules."""

from tests.standin.model.repos import ROLES
from tests.standin.refusal import Refused, found, invalid
from tests.standin.shapes import commits
from tests.standin.shapes.base import shape
from tests.standin.web.exchange import created, no_content
from tests.standin.web.routes import route

READ, WRITE = "issues|pull_requests:read", "issues|pull_requests:write"


def rights(role):
    names = ("pull", "triage", "push", "maintain", "admin")
    return {name: ROLES.index(role) > rank for rank, name in enumerate(names)}


def collaborator(repo, login):
    role = repo.role(login)
    return shape(repo.github.user(login)) | {"role_name": role, "permissions": rights(role)}


@route("GET ~", "metadata:read")
async def repository(request):
    repo = request.repo
    if request.access.kind in ("person", "signed_in"):
        return shape(repo) | {"permissions": rights(repo.role(request.by))}
    return repo


def require_reach(request):
    """Who has access is not public, even where the repository is."""
    if not request.access.reaches(request.repo):
        raise Refused(403, "Must have push access to view collaborator permission.")


@route("GET ~/collaborators", "metadata:read")
async def collaborators(request):
    require_reach(request)
    return request.page(request.repo.roles, lambda login: collaborator(request.repo, login))


@route("GET ~/collaborators/{username}/permission", "metadata:read")
async def permission(request):
    require_reach(request)
    login = request.github.user(request["username"]).login
    role = request.repo.role(login)
    return {
        "permission": {"maintain": "write", "triage": "read"}.get(role, role),
        "role_name": "" if role == "none" else role,
        "user": collaborator(request.repo, login),
    }


@route("GET ~/labels", READ)
async def labels(request):
    return request.page(label for _, label in sorted(request.repo.label_by_name.items()))


@route("POST ~/labels", WRITE)
async def create_label(request):
    body = request.body
    request.repo.require(request.by, "write")
    if request.access.is_app and not request.repo.has_issues:
        raise Refused(403, "Resource not accessible by integration")
    return created(
        request.repo.create_label(body["name"], body.get("color", "ededed"), body.get("description"))
    )


@route("GET ~/labels/{name}", READ)
async def label(request):
    return found(request.repo.label_by_name.get(request["name"].lower()))


@route("PATCH ~/labels/{name}", WRITE)
async def change_label(request):
    request.repo.require(request.by, "write")
    changed, names = await label(request), request.repo.label_by_name
    name = request.body.get("new_name", changed.name)
    if names.get(name.lower(), changed) is not changed:
        raise invalid("Label", "name", "already exists", "already_exists")
    names[name.lower()] = names.pop(changed.name.lower())
    changed.name, changed.color = name, request.body.get("color", changed.color)
    changed.description = request.body.get("description", changed.description)
    return changed


@route("DELETE ~/labels/{name}", WRITE)
async def delete_label(request):
    await request.repo.delete_label(request["name"], request.by)
    return no_content()


@route("GET ~/branches", "contents:read")
async def branches(request):
    return request.page(sorted(request.repo.tips()), lambda name: commits.branch(request.repo, name))


def classic(request):
    return [rules for rules in request.repo.protection(request["branch"]) if rules.classic]


def required_checks(protections):
    names = [name for rules in protections for name in rules.checks]
    return {
        "enforcement_level": "non_admins" if names else "off",
        "contexts": names,
        "checks": [{"context": name, "app_id": None} for name in names],
    }


@route("GET ~/branches/{branch}", "contents:read")
async def branch(request):
    repo, name = request.repo, request["branch"]
    if not repo.tip(name):
        raise Refused(404, "Branch not found")
    url = f"{repo.api_url}/branches/{name}"
    return commits.branch(repo, name) | {
        "commit": repo.bare.commit(repo.tip(name)),
        "protection": {
            "enabled": bool(classic(request)),
            "required_status_checks": required_checks(classic(request)),
        },
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": f"{repo.url}/tree/{name}"},
    }


@route("GET ~/branches/{branch}/protection", "administration:read")
async def protection(request):
    if not (protections := classic(request)):
        raise Refused(404, "Branch not protected")
    reviews = {"dismiss_stale_reviews": False, "require_code_owner_reviews": False}
    return {
        "required_status_checks": required_checks(protections) | {"strict": protections[0].up_to_date},
        "required_pull_request_reviews": reviews
        | {"required_approving_review_count": protections[0].reviews},
        "required_signatures": {"url": request.link(), "enabled": protections[0].signed},
    }


def ruleset(repo, rules):
    """Each rule's type and parameters."""
    yield "deletion", None
    yield "non_fast_forward", None
    if rules.pushers is not None:
        yield "creation", None
        yield "update", {"update_allows_fetch_and_merge": False}
    if rules.signed:
        yield "required_signatures", None
    if rules.pull_request:
        off = ("dismiss_stale_reviews_on_push", "require_code_owner_review", "require_last_push_approval")
        reviews = dict.fromkeys([*off, "required_review_thread_resolution"], False)
        yield "pull_request", reviews | {"required_approving_review_count": rules.reviews}
    if rules.checks:
        checks = {"required_status_checks": [{"context": name} for name in rules.checks]}
        yield "required_status_checks", checks | {"strict_required_status_checks_policy": rules.up_to_date}
    if rules.merge_queue:
        sizes = dict.fromkeys(["max_entries_to_build", "max_entries_to_merge", "min_entries_to_merge"], 1)
        waits = {"check_response_timeout_minutes": 60, "min_entries_to_merge_wait_minutes": 0}
        method = {"grouping_strategy": "ALLGREEN", "merge_method": min(repo.merge_methods).upper()}
        yield "merge_queue", sizes | waits | method


@route("GET ~/rules/branches/{branch}", "metadata:read")
async def branch_rules(request):
    repo = request.repo
    source = {"ruleset_source_type": "Repository", "ruleset_source": repo.full_name}
    return request.page(
        {"type": kind, "ruleset_id": repo.protections.index(rules) + 1}
        | source
        | ({"parameters": parameters} if parameters else {})
        for rules in repo.protection(request["branch"])
        if not rules.classic
        for kind, parameters in ruleset(repo, rules)
    )


@route("GET ~/rulesets/{ruleset_id}", "metadata:read")
async def get_ruleset(request):
    number = int(request["ruleset_id"])
    rules = found(dict(enumerate(request.repo.protections, 1)).get(number))
    bypasses = rules.pushers is not None and not rules.shuts_out(request.by)
    return {
        "id": number,
        "name": rules.pattern,
        "source": request.repo.full_name,
        "enforcement": "active",
        "current_user_can_bypass": "always" if bypasses else "never",
    }
