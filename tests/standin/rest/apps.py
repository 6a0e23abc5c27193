"""The App, its installations, tokens and deliveries, and the people who sign in through it."""

import dataclasses
import secrets

from tests.standin.model.accounts import Access, Installation, covers
from tests.standin.refusal import Refused, found
from tests.standin.rest.repos import rights
from tests.standin.schemas import API_VERSIONS
from tests.standin.shapes import accounts
from tests.standin.shapes.base import shape, stamp
from tests.standin.web.api import meter_of
from tests.standin.web.exchange import Reply, created, no_content
from tests.standin.web.routes import route


def installation_of(request):
    return found(request.github.find(Installation, request["installation_id"]))


@route("GET /app", "jwt")
async def app(request):
    return shape(request.github.app) | {"installations_count": len(request.github.installations)}


@route("GET /apps/{app_slug}")
async def app_by_slug(request):
    return found(request.github.app if request["app_slug"] == request.github.app.slug else None)


@route("GET /app/installations", "jwt")
async def installations(request):
    return request.page(request.github.installations.values())


@route("GET /app/installations/{installation_id}", "jwt")
async def installation(request):
    return installation_of(request)


@route("GET ~/installation", "jwt")
async def repo_installation(request):
    return found(request.repo.installation)


@route("GET /orgs/{org}/installation", "jwt")
@route("GET /users/{username}/installation", "jwt")
async def owner_installation(request):
    (owner,) = request.params.values()
    return found(request.github.installations.get(owner.lower()))


def narrowed_repos(installation, body):
    by_name = {repo.name.lower(): repo.id for repo in installation.repos.values()}
    ids = {
        *body.get("repository_ids", ()),
        *(by_name.get(name.lower()) for name in body.get("repositories", ())),
    }
    if len(ids) > 500 or not ids <= installation.repos.keys():
        raise Refused(
            422, "There is at least one repository that is not accessible to the parent installation."
        )
    return ids or None


@route("POST /app/installations/{installation_id}/access_tokens", "jwt")
async def mint_token(request):
    github, installation = request.github, installation_of(request)
    if installation.suspended_at:
        raise Refused(403, "This installation has been suspended")
    permissions = {"metadata": "read"} | (request.body.get("permissions") or installation.permissions)
    if not all(covers(installation.permissions, name, level) for name, level in permissions.items()):
        raise Refused(422, "The permissions requested are not granted to this installation.")
    ids = narrowed_repos(installation, request.body)
    access = Access("installation", github.app.login, "", github.now() + 3600, installation, ids, permissions)
    # Long and dotted, as GitHub's now are.
    github.grant(f"ghs_{github.app.id}_eyJ{secrets.token_urlsafe(30)}.{secrets.token_urlsafe(120)}.", access)
    token = {"token": access.token, "expires_at": stamp(access.expires_at), "permissions": permissions}
    narrowed = {"repositories": [installation.repos[id_] for id_ in ids]} if ids else {}
    return created(token | narrowed | {"repository_selection": "selected"})


@route("DELETE /installation/token", "installation")
async def revoke_token(request):
    request.access.expires_at = 0
    return no_content()


@route("GET /installation/repositories", "installation")
async def installed_repos(request):
    repos = filter(request.access.reaches, request.access.installation.repos.values())
    return request.page(repos, key="repositories", repository_selection="selected")


@route("GET /app/hook/config", "jwt")
async def hook_config(request):
    app = request.github.app
    secret = {"secret": "********"} if app.webhook_secret else {}
    return {"url": found(app.hook_url), "content_type": "json", "insecure_ssl": "0"} | secret


@route("PATCH /app/hook/config", "jwt")
async def change_hook_config(request):
    app = request.github.app
    app.hook_url = request.body.get("url", app.hook_url)
    app.webhook_secret = request.body.get("secret", app.webhook_secret)
    return await hook_config(request)


def delivery_item(delivery):
    same = {key: getattr(delivery, key) for key in ("id", "guid", "event", "action", "redelivery")}
    words = "OK" if 200 <= delivery.status < 300 else f"Invalid HTTP Response: {delivery.status}"
    return same | {
        "installation_id": delivery.installation_id,
        "repository_id": delivery.repository_id,
        "delivered_at": stamp(delivery.at),
        "duration": 0.0,
        "status_code": delivery.status,
        "status": words if delivery.status else "failed to connect to host",
    }


def kept_deliveries(github):
    return [delivery for delivery in reversed(github.deliveries) if delivery.at > github.now() - 3 * 86400]


def delivery_of(request):
    return found(next((d for d in kept_deliveries(request.github) if d.id == request["delivery_id"]), None))


@route("GET /app/hook/deliveries", "jwt")
async def deliveries(request):
    # A delivery that got no answer is neither a success nor a failure.
    codes = {"success": range(200, 400), "failure": range(400, 600)}.get(
        request.query.get("status"), range(600)
    )
    before, size = request.number("cursor", float("inf")), min(request.number("per_page", 30), 100)
    matching = [d for d in kept_deliveries(request.github) if d.status in codes and d.id < before]
    more = {"link": f'<{request.link(cursor=matching[size - 1].id)}>; rel="next"'} if matching[size:] else {}
    return Reply([delivery_item(delivery) for delivery in matching[:size]], headers=more)


@route("GET /app/hook/deliveries/{delivery_id}", "jwt")
async def delivery(request):
    delivery = delivery_of(request)
    sent = {"headers": request.github.webhooks.headers(delivery), "payload": delivery.payload}
    return delivery_item(delivery) | {"request": sent, "response": {"headers": None, "payload": None}}


@route("POST /app/hook/deliveries/{delivery_id}/attempts", "jwt")
async def redeliver(request):
    github = request.github
    again = {"id": github.new_id(), "at": github.now(), "redelivery": True, "status": 0}
    github.webhooks.send(dataclasses.replace(delivery_of(request), **again))
    return Reply({}, 202)


@route("GET /", family="page")
async def root(request):
    return Reply({"current_user_url": f"{request.base}/user"})


@route("GET /user", "user")
async def me(request):
    return accounts.profile(request.github.user(request.by))


@route("GET /users/{username}")
async def user(request):
    return accounts.profile(found(request.github.users.get(request["username"].lower())))


def shared_repos(request, installation):
    return [repo for repo in installation.repos.values() if request.access.reaches(repo)]


@route("GET /user/installations", "user")
async def my_installations(request):
    reached = [each for each in request.github.installations.values() if shared_repos(request, each)]
    return request.page(reached, key="installations")


@route("GET /user/installations/{installation_id}/repositories", "user")
async def my_repos(request):
    def with_rights(repo):
        return shape(repo) | {"permissions": rights(repo.role(request.by))}

    repos = shared_repos(request, installation_of(request))
    return request.page(
        found(repos or None), with_rights, key="repositories", repository_selection="selected"
    )


@route("GET /rate_limit", "token")
async def rate_limit(request):
    meter, repositories = meter_of(request)
    resources = {name: meter.quota(name, repositories).figures() for name in meter.quotas}
    resources["search"] = {"limit": 30, "used": 0, "remaining": 30, "reset": request.github.now() + 60}
    return {"resources": resources} | (
        {"rate": resources["core"]} if request.version == API_VERSIONS[0] else {}
    )
