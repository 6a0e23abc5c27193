"""Answers one request by GitHub's rules: token, limits, handler, ETag, and the check against the schemas."""

import contextlib
import hashlib
import json
from urllib.parse import unquote

from tests.standin import conformance, shapes
from tests.standin.refusal import Refused, not_found
from tests.standin.schemas import API_VERSIONS
from tests.standin.web import tokens
from tests.standin.web.exchange import Reply


async def answer(request):
    headers = {}
    try:
        if request.route is None:
            raise unknown(request)
        if request.route.family in ("rest", "graphql"):
            return await answer_api(request, headers)
        return await request.route.handler(request)
    except Refused as refusal:
        reply = Reply.of(refusal)
        reply.headers |= headers
        return reply


def unknown(request):
    what = f"{request.method} {request.path}"
    if conformance.describes(request.method, request.path):
        request.github.complain(what, ["the stand-in does not implement this endpoint"])
        return Refused(501, f"The stand-in does not implement {what}")
    if request.access.is_app:
        request.github.complain(what, ["GitHub has no such endpoint"])
    return not_found()


async def answer_api(request, headers):
    if not request.headers.get("user-agent"):
        raise Refused(403, "Request forbidden by administrative rules. A User-Agent header is required.")
    if request.version not in API_VERSIONS:
        raise Refused(400, f"The version {request.version!r} is not a supported version.")
    tokens.authenticate(request)
    with metered(request, headers):
        tokens.authorize(request)
        follow_rename(request)
        if request.route.family == "rest":
            check_request(request)
        result = await request.route.handler(request)
        reply = result if isinstance(result, Reply) else Reply(result)
        if reply.content is None:
            reply.content = shapes.encode(reply.data, request.version, html=request.accepts("full+json"))
            check_reply(request, reply)
        revalidate(request, reply)
    reply.headers |= headers | {"x-github-api-version-selected": request.version}
    return reply


def follow_rename(request):
    repo = request.repo
    if repo and request.path.startswith("/repos/"):
        _, _, owner, name, *rest = request.path.split("/")
        if unquote(f"{owner}/{name}").lower() != repo.full_name.lower():
            raise request.moved(repo, "".join(f"/{part}" for part in rest))


def meter_of(request):
    """Whose quota this request spends, and how many repositories swell it."""
    access = request.access
    if access.installation:
        return access.installation.meter, len(access.installation.repos)
    return (request.github.user(access.login).meter if access.login else None), 0


@contextlib.contextmanager
def metered(request, headers):
    meter, repositories = meter_of(request)
    if meter is None or request.access.kind == "jwt" or request.path == "/rate_limit":
        yield
        return
    resource = "graphql" if request.route.family == "graphql" else "core"
    quota = meter.quota(resource, repositories)
    # People are shown their quota but never held to it: they stand for many people.
    limited = request.access.kind == "installation"
    try:
        if limited and quota.remaining == 0:
            raise exhausted(request, resource)
        if limited:
            meter.admit(resource, request.route.handler, writes=request.writes, creates=request.creates)
        request.charged = True
        yield
    finally:
        quota.used += request.cost * request.charged
        headers |= quota.headers()


def exhausted(request, resource):
    message = f"API rate limit exceeded for installation ID {request.access.installation.id}."
    if resource == "graphql":
        return Refused(200, message, errors=[{"type": "RATE_LIMITED", "message": message}])
    return Refused(403, message)


def check_request(request):
    name = request.route.name
    if name.endswith("{issue_number}/labels") and isinstance(request.json, list):
        request.json = {"labels": request.json}  # an older form, which GitHub still takes
    described = conformance.operation(request.version, name)["body"]
    wrong = conformance.of_body(request.version, name, request.body) if described else []
    if request.github.strict and request.access.is_app:
        extras = conformance.of_extras(request.version, name, request.query, request.json)
        request.github.complain(f"request {name}", wrong + extras)
    if wrong:
        raise Refused(422, "Invalid request.\n\n" + "\n".join(wrong))


def check_reply(request, reply):
    if request.github.strict and request.route.family == "rest":
        name = request.route.name
        wrong = conformance.of_reply(request.version, name, reply.status, json.loads(reply.content))
        request.github.complain(f"reply to {name}", wrong)


def revalidate(request, reply):
    if request.method != "GET" or reply.status != 200:
        return
    # The token is part of the tag, so a new token finds nothing unchanged. The Link header is not.
    tag = hashlib.sha1(request.access.token.encode() + reply.content).hexdigest()
    reply.headers |= {"etag": f'W/"{tag}"', "cache-control": "private, max-age=60, s-maxage=60"}
    reply.headers["vary"] = "Accept, Authorization"
    if f'"{tag}"' in request.headers.get("if-none-match", ""):
        reply.status, reply.content, request.charged = 304, b"", False
        reply.headers.pop("link", None)
