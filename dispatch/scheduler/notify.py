"""The message to `notify_url` when work stops for a reason that needs a person."""

import asyncio
import html

import httpx
import structlog
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from dispatch.core import Core
from frontier.settings import read_secret

log = structlog.get_logger()


def notify(core: Core, text: str) -> None:
    log.warning("a person is needed", reason=text)
    core.background.spawn(notify_now(core, text), "notify")


async def notify_now(core: Core, text: str) -> None:
    fleet = core.settings.fleet
    if url := fleet.notify_url or read_secret(fleet.notify_url_env, fleet.notify_url_file):
        # Slack reads <...> as links and mentions.
        safe = html.escape(core.secrets.scrub(text), quote=False)
        await _post(core, url, f"Hostler: {safe}")


async def _post(core: Core, url: str, text: str) -> None:
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(httpx.ConnectError),  # anything later may have been delivered
        stop=stop_after_attempt(3),
        wait=wait_exponential(),
        sleep=core.background.clock.sleep,
        reraise=True,
    )
    try:
        async with await asyncio.to_thread(httpx.AsyncClient, timeout=10) as client:
            reply: httpx.Response = await retrying(client.post, url, json={"text": text})
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        log.error("notify_url could not be reached", error=type(error).__name__)
        return
    if not reply.is_success:
        log.error("notify_url refused the message", status=reply.status_code)
