"""Every operation, and the routes that serve them."""

from functools import cache, partial
from typing import TYPE_CHECKING

from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route

from bot import metrics
from bot.api import backup, fleet, logs, queue, report, tasks, tokens, worker
from bot.api.openapi import describe
from bot.api.operation import ApiCall, Operation, operation
from bot.api.serving import authenticate, perform, refused
from bot.dashboard import link
from dispatch.refusal import Refusal

if TYPE_CHECKING:
    from bot.app import App

MODULES = (fleet, report, queue, tasks, logs, tokens, backup, worker, link, metrics)
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


@operation("GET", "/api/openapi.json")
async def openapi(call: ApiCall) -> Response:
    """The OpenAPI document of this API."""
    return Response(_document(), media_type="application/json")


def operations() -> list[Operation]:
    declared = (value for module in MODULES for value in vars(module).values())
    return [*(value for value in declared if isinstance(value, Operation)), openapi]


def api_routes(app: "App") -> list[Route]:
    routes = [Route(each.path, partial(perform, app, each), methods=[each.method]) for each in operations()]
    return [*routes, Route("/api/{rest:path}", partial(_no_such_operation, app, routes), methods=METHODS)]


@cache
def _document() -> bytes:
    return to_json(describe(operations()))


async def _no_such_operation(app: "App", routes: list[Route], request: Request) -> Response:
    try:
        authenticate(app, request)
    except Refusal as refusal:
        return refused(app, refusal)
    path = request.scope["path"]
    near = [route for route in routes if route.matches(request.scope)[0] is Match.PARTIAL]
    if allowed := ", ".join(sorted(method for route in near for method in route.methods or ())):
        response = refused(app, Refusal("wrong_method", f"{path} takes {allowed}"))
        response.headers["allow"] = allowed
        return response
    return refused(app, Refusal("not_found", f"there is no {path}; /api/openapi.json lists what there is"))
