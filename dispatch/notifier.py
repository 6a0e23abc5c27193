"""The message to `notify_url` when work stops for a reason that needs a person."""

import asyncio
import html
from collections.abc import Callable

import httpx
import structlog
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from dispatch.runner.secrets import Secrets
from dispatch.settings import Settings
from frontier.background import Background
from frontier.outbound import tls_context
from frontier.settings import read_secret

log = structlog.get_logger()


class Notifier:
    def __init__(self, settings: Callable[[], Settings], secrets: Secrets, background: Background) -> None:
        self._settings = settings
        self._secrets = secrets
        self._background = background

    def notify(self, text: str) -> None:
        """Log the text, and post it in the background."""
        log.warning("a person is needed", reason=text)
        self._background.spawn(self.post(text), "notify")

    async def post(self, text: str) -> None:
        fleet = self._settings().fleet
        if not (url := fleet.notify_url or read_secret(fleet.notify_url_env, fleet.notify_url_file)):
            return
        # Slack reads <...> as links and mentions.
        message = {"text": f"Hostler: {html.escape(self._secrets.scrub(text), quote=False)}"}
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(httpx.ConnectError),  # anything later may have been delivered
            stop=stop_after_attempt(3),
            wait=wait_exponential(),
            sleep=self._background.clock.sleep,
            reraise=True,
        )
        try:
            async with httpx.AsyncClient(timeout=10, verify=await asyncio.to_thread(tls_context)) as client:
                reply: httpx.Response = await retrying(client.post, url, json=message)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            log.error("notify_url could not be reached", error=type(error).__name__)
            return
        if not reply.is_success:
            log.error("notify_url refused the message", status=reply.status_code)
