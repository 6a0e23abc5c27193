"""Who a request is from, and whether they may use the endpoint."""

import base64
import time

import jwt

from tests.standin.model.accounts import Access, app_key
from tests.standin.refusal import Refused, not_found

KINDS = {
    "jwt": {"jwt"},
    "installation": {"installation"},
    "user": {"person", "signed_in"},
    "token": {"person", "signed_in", "installation"},
    "anyone": {"anonymous", "person", "signed_in", "installation"},
}


def bearer(request):
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        name, _, password = base64.b64decode(token).decode().partition(":")
        token = password or name
    if not token:
        return Access("anonymous")
    if token.startswith("ey"):
        return Access("jwt", request.github.app.login, token)
    return request.github.accesses.get(token) or Access("person", token=token, expires_at=0)


def check_jwt(app, token):
    """By the wall clock, which is the one that libraries sign with."""
    options = {"require": ["iat", "exp", "iss"], "verify_iss": False}
    try:
        claims = jwt.decode(token, app_key().public_key(), ["RS256"], options=options)
    except jwt.InvalidTokenError:
        raise Refused(401, "A JSON web token could not be decoded") from None
    if claims["exp"] > time.time() + 600:
        raise Refused(401, "'Expiration time' claim ('exp') is too far in the future")
    if str(claims["iss"]) not in (str(app.id), app.client_id):
        raise Refused(404, "Integration not found")


def authenticate(request):
    access, github = request.access, request.github
    if access.kind == "jwt":
        check_jwt(github.app, access.token)
    elif access.expires_at <= github.now() or (
        access.installation and request.lags(access.expires_at - 3600)
    ):
        raise Refused(401, "Bad credentials")
    elif access.installation and access.installation.suspended_at:
        raise Refused(403, "This installation has been suspended")


def authorize(request):
    access, repo, needs = request.access, request.repo, request.route.needs
    if access.kind not in KINDS.get(needs, KINDS["anyone"]):
        if needs == "jwt":
            raise Refused(401, "A JSON web token could not be decoded")
        if access.kind in ("anonymous", "jwt"):
            raise Refused(401, "Requires authentication" if access.kind == "anonymous" else "Bad credentials")
        raise Refused(403, "Resource not accessible by integration")
    if "repo" not in request.params:
        return
    if repo is None or repo.deleted or not (needs == "jwt" or access.sees(repo)):
        raise not_found()
    if ":" in needs:
        access.require(repo, *needs.split(":"))
