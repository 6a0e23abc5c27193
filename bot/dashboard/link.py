"""The API operation behind `hostler dashboard`."""

from dataclasses import dataclass

from bot.api.operation import ApiCall, Audience, operation
from bot.dashboard.signin_routes import origin_of
from bot.dashboard.signins import LINK_LIFE


@dataclass(frozen=True)
class Link:
    url: str
    expires_in_s: int


@operation("POST", "/api/dashboard/link", Audience.PEOPLE)
async def dashboard_link(call: ApiCall) -> Link:
    """A link that signs one browser in to the Dashboard, with all the rights of this token."""
    path = call.app.dashboard.signins.link(call.holder.name)
    return Link(origin_of(call.request, call.app.config.settings.server) + path, LINK_LIFE)
