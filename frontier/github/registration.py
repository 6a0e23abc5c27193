"""The App's registration on GitHub: creating it from a manifest, and reading its webhook's deliveries."""

from typing import NamedTuple
from urllib.parse import quote

from frontier.github.client import GitHub
from frontier.github.errors import NotFound
from frontier.github.transport import Transport, reply_of


class Registration(NamedTuple):
    id: int
    name: str
    html_url: str
    owner: str
    is_personal: bool
    client_id: str
    client_secret: str
    private_key: str
    webhook_secret: str | None


class WebhookDelivery(NamedTuple):
    status: int
    """0 if there was no answer."""
    summary: str


async def convert(api_url: str, code: str) -> Registration:
    """Exchange the code that GitHub gave for a manifest. It works once, within an hour."""
    transport = Transport(lambda: api_url)
    async with transport.http:
        app = reply_of(
            await transport.send("POST", f"/app-manifests/{quote(code, safe='')}/conversions", None)
        ).data
    return Registration(
        id=app["id"],
        name=app["name"],
        html_url=app["html_url"],
        owner=app["owner"]["login"].lower(),
        is_personal=app["owner"]["type"] == "User",
        client_id=app["client_id"],
        client_secret=app["client_secret"],
        private_key=app["pem"],
        webhook_secret=app["webhook_secret"],
    )


async def hook_url(github: GitHub) -> str | None:
    try:
        return (await github.api.rest.apps.async_get_webhook_config_for_app()).json().get("url") or None
    except NotFound:
        return None


async def recent_deliveries(github: GitHub) -> list[WebhookDelivery]:
    """List the last 30 deliveries, newest first."""
    reply = await github.api.rest.apps.async_list_webhook_deliveries(per_page=30)
    return [WebhookDelivery(each["status_code"], each["status"]) for each in reply.json()]
