"""The report on a span of time."""

from typing import Annotated

from pydantic import AfterValidator

from bot.api.operation import ApiCall, Parameters, operation
from dispatch.views.report import Report
from frontier.settings import seconds


def _span(text: str) -> str:
    seconds(text)
    return text


class ReportSpan(Parameters):
    since: Annotated[str, AfterValidator(_span)] = "1d"
    """How far back to look, such as `12h` or `3d`."""
    project: str | None = None
    """Only this Project."""


@operation("GET", "/api/report")
async def report(call: ApiCall, ask: ReportSpan) -> Report:
    """What merged, what to review in which order, what needs a person, and what was spent."""
    project = call.views.tasks.project_named(ask.project) if ask.project else None
    return await call.views.report.of(seconds(ask.since), project)
