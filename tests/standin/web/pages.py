"""What a browser meets: making an App from a manifest, installing it, and signing in through it."""

import base64
import hashlib
import json
import re
import secrets
from html import escape
from urllib.parse import urlencode, urlsplit

from tests.standin.model.accounts import EVENTS, Access, covers
from tests.standin.refusal import Refused, found
from tests.standin.shapes.base import shape
from tests.standin.web.exchange import Reply, created
from tests.standin.web.routes import route
from tests.standin.webhooks import LOOPBACK

MANIFEST_KEYS = {
    *(
        "url",
        "name",
        "description",
        "redirect_url",
        "callback_urls",
        "setup_url",
        "public",
        "hook_attributes",
    ),
    *("default_permissions", "default_events", "request_oauth_on_install", "setup_on_update"),
}


def page(title, body, status=200):
    html = f"<!doctype html><html lang=en><title>{escape(title)}</title><h1>{escape(title)}</h1>{body}</html>"
    return Reply.raw(html, "text/html; charset=utf-8", status)


def form(action, name, choices):
    buttons = (
        f'<button name={name} value="{escape(value)}">{escape(text)}</button>' for value, text in choices
    )
    return f'<form method=post action="{escape(action)}">{" ".join(buttons)}</form>'


def issue_code(github, purpose, seconds, value):
    code = secrets.token_hex(10)
    github.codes[purpose, code] = github.now() + seconds, value
    return code


def redeem(github, purpose, code):
    expires_at, value = github.codes.pop((purpose, code), (0, None))
    return value if github.now() < expires_at else None


def manifest_faults(manifest):
    events, permissions = manifest.get("default_events") or [], manifest.get("default_permissions") or {}
    hook_url = (manifest.get("hook_attributes") or {}).get("url")
    yield from (f'"{key}" is not a permitted key' for key in manifest.keys() - MANIFEST_KEYS)
    if not manifest.get("url"):
        yield '"url" wasn\'t supplied'
    if len(manifest.get("name", "")) > 34:
        yield "Name cannot be longer than 34 characters"
    if (events or "hook_attributes" in manifest) and not hook_url:
        yield "Hook url cannot be blank"
    if hook_url and urlsplit(hook_url).hostname in LOOPBACK:
        yield "Hook url is not supported because it isn't reachable over the public Internet"
    for event in events:
        if event not in EVENTS:
            yield f"Default events unsupported: {event}"
        elif not covers({"metadata": "read"} | permissions, EVENTS[event], "read"):
            yield f"Default events are not supported by permissions: {event}"


@route("POST /settings/apps/new", family="page")
@route("POST /organizations/{org}/settings/apps/new", family="page")
async def offer_app(request):
    try:
        manifest = dict(json.loads(request.form.get("manifest", "")))
    except (ValueError, TypeError):
        return page("Invalid GitHub App configuration", "<p>The manifest is not a JSON object", 422)
    if faults := list(manifest_faults(manifest)):
        return page("Invalid GitHub App configuration", "".join(f"<p>{escape(f)}" for f in faults), 422)
    owner = request.params.get("org", "admin")
    draft = issue_code(request.github, "draft", 3600, (manifest, owner, request.form.get("state")))
    return page(
        "Create GitHub App", form("/settings/apps", "draft", [(draft, f"Create GitHub App for {owner}")])
    )


@route("POST /settings/apps", family="page")
async def create_app(request):
    """There is one App, so a manifest gives it new settings and leaves its id and key."""
    github, app = request.github, request.github.app
    manifest, owner, state = found(redeem(github, "draft", request.form.get("draft")))
    hook = manifest.get("hook_attributes") or {}
    app.name, app.owner = manifest.get("name", app.name), github.account(owner, "Organization").login
    app.slug = re.sub("[^a-z0-9]+", "-", app.name.lower()).strip("-")
    app.permissions = {"metadata": "read"} | (manifest.get("default_permissions") or {})
    app.events, app.callback_urls = manifest.get("default_events") or [], manifest.get("callback_urls") or []
    app.setup_url, app.hook_url = (
        manifest.get("setup_url"),
        hook.get("url") if hook.get("active", True) else None,
    )
    app.webhook_secret = secrets.token_hex(20) if hook else None
    github.account(app.login, "Bot")
    code = issue_code(github, "manifest", 3600, app)
    return Reply.redirect(manifest.get("redirect_url") or f"/apps/{app.slug}", code=code, state=state)


@route("POST /app-manifests/{code}/conversions")
async def convert_manifest(request):
    app = found(redeem(request.github, "manifest", request["code"]))
    keys = {"pem": app.pem, "client_secret": app.client_secret, "webhook_secret": app.webhook_secret}
    return created(shape(app) | keys)


@route("GET /apps/{slug}/installations/new", family="page")
async def offer_installation(request):
    github = request.github
    found(github.app if request["slug"] == github.app.slug else None)
    owners = sorted({repo.owner.login for repo in github.repos.values()})
    action = f"/apps/{github.app.slug}/installations?{urlencode(request.query)}"
    return page(f"Install {github.app.name}", form(action, "owner", [(o, f"Install on {o}") for o in owners]))


@route("POST /apps/{slug}/installations", family="page")
async def install(request):
    github = request.github
    account = github.user(request.form.get("owner", ""))
    repos = [repo for repo in github.repos.values() if repo.owner is account and not repo.installation]
    installation = github.install(account, repos)
    if not github.app.setup_url:
        return page(f"{github.app.name} was installed on {account.login}", "")
    state = request.form.get("state")
    return Reply.redirect(
        github.app.setup_url, installation_id=installation.id, setup_action="install", state=state
    )


@route("GET /login/oauth/authorize", family="page")
@route("POST /login/oauth/authorize", family="page")
async def authorize(request):
    github, app, asked = request.github, request.github.app, request.form
    found(app if asked.get("client_id") == app.client_id else None)
    target = asked.get("redirect_uri") or next(iter(app.callback_urls), None)
    if target not in app.callback_urls:
        return page("Be careful!", "<p>The redirect_uri is not associated with this application.", 400)
    if "code_challenge" in asked and asked.get("code_challenge_method") != "S256":
        raise Refused(400, "When using PKCE, code_challenge_method must be S256.")
    if request.method == "GET":
        choices = [(login, login) for login in github.tokens] + [("", "Cancel")]
        return page(f"Sign in to {app.name}", form(f"?{urlencode(request.query)}", "user", choices))
    if not asked.get("user"):
        return Reply.redirect(target, error="access_denied", state=asked.get("state"))
    grant = github.user(asked["user"]).login, target, asked.get("code_challenge")
    return Reply.redirect(target, code=issue_code(github, "sign-in", 600, grant), state=asked.get("state"))


def challenge_of(verifier):
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


def exchange(github, asked):
    app = github.app
    if (asked.get("client_id"), asked.get("client_secret")) != (app.client_id, app.client_secret):
        return {"error": "incorrect_client_credentials"}
    if asked.get("grant_type") == "refresh_token":
        login = redeem(github, "refresh", asked.get("refresh_token", "").removeprefix("ghr_"))
        return user_token(github, login) if login else {"error": "bad_refresh_token"}
    login, target, challenge = redeem(github, "sign-in", asked.get("code")) or (None, None, None)
    if not login or (challenge and challenge != challenge_of(asked.get("code_verifier", ""))):
        return {"error": "bad_verification_code", "error_description": "The code is incorrect or expired."}
    if (asked.get("redirect_uri") or target) != target:
        return {"error": "redirect_uri_mismatch"}
    return user_token(github, login)


def user_token(github, login):
    lasts, renewable = 8 * 3600, 184 * 86400
    access = Access("signed_in", login, expires_at=github.now() + lasts, permissions=github.app.permissions)
    return {
        "access_token": github.grant("ghu_", access).token,
        "expires_in": lasts,
        "refresh_token": "ghr_" + issue_code(github, "refresh", renewable, login),
        "refresh_token_expires_in": renewable,
        "scope": "",
        "token_type": "bearer",
    }


@route("POST /login/oauth/access_token", family="page")
async def access_token(request):
    """Even a refusal is a 200, and it is JSON only on request."""
    answer = exchange(request.github, request.form)
    if request.accepts("application/json"):
        return Reply(answer)
    return Reply.raw(urlencode(answer), "application/x-www-form-urlencoded")
