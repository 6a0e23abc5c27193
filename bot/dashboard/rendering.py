"""Templates, the files that they load, and the headers that every page is sent with."""

import hashlib
import mimetypes
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

ASSETS = {path.name: path.read_bytes() for path in (Path(__file__).parent / "static").iterdir()}
VERSION = hashlib.sha256(b"".join(ASSETS[name] for name in sorted(ASSETS))).hexdigest()[:12]
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
)


def headers(*form_targets: str) -> dict[str, str]:
    """`form_targets` are other origins that a form may post to, or be redirected to."""
    return {
        "content-security-policy": " ".join((POLICY, *form_targets)),
        "cache-control": "no-store",
        "x-content-type-options": "nosniff",
        # Not `no-referrer`, under which browsers send our own forms with `Origin: null`.
        "referrer-policy": "same-origin",
        "cross-origin-opener-policy": "same-origin",
        "cross-origin-resource-policy": "same-origin",
    }


def templates(*packages: str) -> Environment:
    """The `templates` folders of these packages, and then the Dashboard's own."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "bot.dashboard")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["asset"] = lambda name: f"/static/{name}?v={VERSION}"
    return environment


def html(text: str, status: int = 200, *form_targets: str) -> HTMLResponse:
    return HTMLResponse(text, status, headers(*form_targets))


async def _asset(request: Request) -> Response:
    if (name := request.path_params["name"]) not in ASSETS:
        return PlainTextResponse("Not Found", 404)
    lasting = {"cache-control": "public, max-age=31536000, immutable"}
    return Response(ASSETS[name], headers=headers() | lasting, media_type=mimetypes.guess_type(name)[0])


STATIC = Route("/static/{name}", _asset)
