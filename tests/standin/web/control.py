"""The stand-in's own endpoints, for those who drive it from another process."""

from pydantic import TypeAdapter, ValidationError

from tests.standin.faults import Faults
from tests.standin.refusal import Refused
from tests.standin.web.exchange import Reply
from tests.standin.web.routes import route


@route("GET /_standin/requests", family="page")
async def requests(request):
    return Reply(request.github.requests)


@route("GET /_standin/violations", family="page")
async def violations(request):
    return Reply(request.github.violations)


@route("POST /_standin/faults", family="page")
async def replace_faults(request):
    adapter = TypeAdapter(Faults)
    try:
        faults = adapter.validate_python(request.body)
    except ValidationError as error:
        raise Refused(422, str(error)) from None
    known = adapter.dump_python(faults)
    if unknown := request.body.keys() - known.keys():
        raise Refused(422, f"No such fault: {', '.join(sorted(unknown))}. There are: {', '.join(known)}")
    request.github.faults = faults
    return Reply(known)
