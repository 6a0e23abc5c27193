"""POST /graphql. Nearly everything, errors included, is a 200."""

import inspect
import traceback

import graphql

from tests.standin.graph import commits, issues, mutations, pulls, repos  # noqa: F401 (they fill the tables)
from tests.standin.graph.planning import schema
from tests.standin.graph.resolving import resolve, type_of
from tests.standin.refusal import Refused
from tests.standin.web.routes import route

ERROR_TYPES = {401: "FORBIDDEN", 403: "FORBIDDEN", 404: "NOT_FOUND", 410: "NOT_FOUND", 409: "STALE_DATA"}


def reported(request, error):
    cause = error.original_error
    if isinstance(cause, Refused):
        said = cause.errors[0]["message"] if cause.errors else cause.message
        return {"type": ERROR_TYPES.get(cause.status, "UNPROCESSABLE"), "path": error.path, "message": said}
    where = (
        "" if isinstance(cause, NotImplementedError) else "".join(traceback.format_exception(cause or error))
    )
    request.github.complain("GraphQL", [f"{error.message} {where}".strip()])
    return {"type": "STANDIN", "path": error.path, "message": error.message}


@route("POST /graphql", "token", family="graphql")
async def execute(request):
    plan = request.plan
    if plan.errors:
        request.writes = False
        if request.access.is_app:
            request.github.complain("GraphQL query", [error["message"] for error in plan.errors])
        return {"errors": plan.errors}
    if (most := request.github.faults.max_nodes) and plan.nodes > most and request.access.is_app:
        error = {"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Resource limits for this query exceeded."}
        return {"data": {"repository": None}, "errors": [error | {"path": ["repository"]}]}
    result = graphql.execute(
        schema(),
        plan.document,
        context_value=request,
        variable_values=request.body.get("variables"),
        operation_name=request.body.get("operationName"),
        field_resolver=resolve,
        type_resolver=type_of,
        is_awaitable=inspect.iscoroutine,
    )
    if inspect.isawaitable(result):
        result = await result
    if not result.errors:
        return {"data": result.data}
    request.writes = request.writes and any((result.data or {}).values())
    return {"data": result.data, "errors": [reported(request, error) for error in result.errors]}
