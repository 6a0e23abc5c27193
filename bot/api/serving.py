"""What every operation shares: the token, the limit on bodies, and the form of an answer or a refusal."""

import asyncio
from typing import TYPE_CHECKING

import structlog
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from bot.api.operation import JSON, ApiCall, Operation
from dispatch.controls.tokens import Holder
from dispatch.refusal import Refusal, complaint_in
from dispatch.views.names import listed

if TYPE_CHECKING:
    from bot.app import App

log = structlog.get_logger()

MAX_BYTES = 2**20
BODY_DEADLINE = 30
MESSAGE_LENGTH = 1000
CONFLICT = 409
STATUSES = {
    400: ("bad_request",),
    401: ("unauthorized",),
    403: ("forbidden", "now_refused"),
    404: ("not_found", "unknown_task", "unknown_project", "unknown_job", "unknown_token", "unknown_run"),
    405: ("wrong_method",),
    408: ("too_slow",),
    413: ("too_large",),
    422: (
        *("unknown_flock", "unknown_machine", "unknown_level", "unknown_position"),
        *("ambiguous_task", "ambiguous_project", "bad_text", "bad_name", "nothing_to_set", "config_invalid"),
        *("now_needs_machine", "preempt_needs_critical", "machine_not_in_flock", "machine_is_local"),
    ),
    503: ("github_unavailable", "backup_failed", "store_failed", "not_ready"),
}
"""Every other refusal is a CONFLICT: the request is sound, and does not fit how things stand."""
_STATUS_OF = {code: status for status, codes in STATUSES.items() for code in codes}
PRIVATE = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


def authenticate(app: "App", request: Request) -> Holder:
    scheme, _, token = request.headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() != "bearer":
        raise Refusal("unauthorized", "send `Authorization: Bearer TOKEN`; `hostler token create` makes one")
    if (holder := app.dispatcher.controls.tokens.holder(token.strip())) is None:
        raise Refusal("unauthorized", "the token is unknown or revoked; `hostler token create` makes one")
    return holder


async def perform(app: "App", operation: Operation, request: Request) -> Response:
    try:
        response = await _perform(app, operation, request)
    except Refusal as refusal:
        return refused(app, refusal)
    response.headers.update(PRIVATE)
    return response


def status_of(refusal: Refusal) -> int:
    return _STATUS_OF.get(refusal.code, CONFLICT)


def refused(app: "App", refusal: Refusal) -> Response:
    status = status_of(refusal)
    message = " ".join(app.dispatcher.secrets.scrub(refusal.message).split())
    if len(message) > MESSAGE_LENGTH:  # it quotes what was sent; the advice is at the end
        message = f"{message[: MESSAGE_LENGTH // 4]}…{message[-MESSAGE_LENGTH * 3 // 4 :]}"
    challenge = {"www-authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse({"code": refusal.code, "message": message}, status, PRIVATE | challenge)


async def _perform(app: "App", operation: Operation, request: Request) -> Response:
    holder = authenticate(app, request)
    if holder.kind not in operation.who.value:
        needs = f"{operation.path} takes a token of kind {operation.who}"
        raise Refusal("forbidden", f"{needs}, and {holder.name} is of kind {holder.kind}")
    asked = []
    if operation.ask or operation.media_type == JSON:
        body = await _body(request)
        authenticate(app, request)  # it may have been revoked while the body came
        asked = [_read(operation.ask, request, body)] if operation.ask else []
    call = ApiCall(app, request, holder)
    result = await operation.handler(call, *asked)
    if operation.method != "GET" and not holder.machine:
        log.info("control used", path=operation.path, by=holder.name)
    if operation.result is None:
        assert isinstance(result, Response)
        return result
    return Response(operation.result.dump_json(result), headers=call.headers, media_type=JSON)


def _read(model: type[BaseModel], request: Request, body: bytes) -> BaseModel:
    try:
        if request.method in ("GET", "HEAD"):
            return model.model_validate(dict(request.query_params))
        return model.model_validate_json(body.strip() or b"{}")
    except ValidationError as error:
        raise Refusal("bad_request", _explain(error, model)) from None


async def _body(request: Request) -> bytes:
    body = bytearray()
    _check_size(int(request.headers.get("content-length", 0)))
    try:
        async with asyncio.timeout(BODY_DEADLINE):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body))
    except (TimeoutError, ClientDisconnect):
        raise Refusal("too_slow", "the body did not arrive; send it again") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal("too_large", "a body may be at most 1 MB")


def _explain(error: ValidationError, model: type[BaseModel]) -> str:
    problem = error.errors(include_url=False, include_input=False)[0]
    field = ".".join(map(str, problem["loc"])) or "the body"
    if problem["type"] == "extra_forbidden":
        return f"there is no field {field!r}; valid: {listed(model.model_fields)}"
    return f"{field}: {complaint_in(problem)}"
