"""A worker's calls to the server. They outlast a restart of it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

import anyio
import httpx
from pydantic_core import to_json
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_exponential

from dispatch.refusal import Refusal
from dispatch.remote.messages import Briefing, Offer, RunNews
from dispatch.remote.version import HEADER, mismatch, own_version
from dispatch.runner.spec import Attachment, Outcome, RunEvent, RunSpec
from frontier import outbound

T = TypeVar("T")
PATIENCE = 3600
CHUNK = 2**20


class ServerClient:
    """Each call raises a Refusal, or ConnectionError once the server has been away for too long."""

    def __init__(self, url: str, token: str) -> None:
        self.http = httpx.AsyncClient(
            base_url=f"{url.rstrip('/')}/api/worker",
            headers={"authorization": f"Bearer {token}", HEADER: own_version()},
            verify=outbound.tls_context(),
            timeout=httpx.Timeout(600, connect=10),
            limits=httpx.Limits(keepalive_expiry=2),  # sooner than the server closes an idle connection
        )

    async def briefing(self) -> Briefing:
        """Tried once, like `offer`."""
        async with self._exchange("GET", "/briefing") as response:
            if why := mismatch(server=response.headers.get(HEADER), worker=own_version()):
                raise Refusal.because(why)
            return Briefing.model_validate_json(await response.aread())

    async def offer(self, offer: Offer) -> None:
        await self._call("POST", "/offer", content=to_json({"offer": offer}))

    async def spec(self, run: str) -> RunSpec:
        return RunSpec.model_validate_json(
            await _patiently(lambda: self._call("GET", "/order", params={"run": run}))
        )

    async def tags(self, run: str) -> bytes:
        return await _patiently(lambda: self._call("GET", "/tags", params={"run": run}))

    async def fetch_code(self, run: str, has: Sequence[str], pack: Path, *, tags: bool) -> None:
        async def download() -> None:
            async with (
                self._exchange("POST", "/code", json={"run": run, "has": has, "tags": tags}) as response,
                await anyio.open_file(pack, "wb") as file,
            ):
                async for chunk in response.aiter_bytes(CHUNK):
                    await file.write(chunk)

        await _patiently(download)

    async def news(self, run: str, has: Sequence[str], knows_budget_spent: bool) -> RunNews:
        """Waits a while for something new."""
        body = {"run": run, "has": has, "knows_budget_spent": knows_budget_spent}
        answer = await _patiently(lambda: self._call("POST", "/messages", json=body))
        return RunNews.model_validate_json(answer)

    async def attachment(self, run: str, attachment: Attachment) -> bytes:
        query = {"run": run, "digest": attachment.digest}
        return await _patiently(lambda: self._call("GET", "/attachment", params=query))

    async def tell(self, run: str, first: int, events: Sequence[RunEvent]) -> None:
        body = to_json({"run": run, "first": first, "events": events})
        await _patiently(lambda: self._call("POST", "/events", content=body))

    async def send_commits(self, run: str, pack: Path) -> None:
        async def chunks() -> AsyncIterator[bytes]:
            async with await anyio.open_file(pack, "rb") as file:
                while chunk := await file.read(CHUNK):
                    yield chunk

        await _patiently(lambda: self._call("PUT", "/commits", params={"run": run}, content=chunks()))

    async def conclude(self, run: str, outcome: Outcome) -> bool:
        """Whether the Outcome counts."""
        body = to_json({"run": run, "outcome": outcome})
        return await _patiently(lambda: self._call("POST", "/outcome", content=body)) == b"true"

    async def _call(self, method: str, path: str, **options: Any) -> bytes:
        async with self._exchange(method, path, **options) as response:
            return await response.aread()

    @asynccontextmanager
    async def _exchange(self, method: str, path: str, **options: Any) -> AsyncIterator[httpx.Response]:
        try:
            async with self.http.stream(method, path, **options) as response:
                if response.is_client_error and response.headers.get("content-type") == "application/json":
                    await response.aread()
                    raise Refusal(response.json().get("code", "refused"), response.json().get("message", ""))
                response.raise_for_status()
                yield response
        except httpx.HTTPError as error:
            raise ConnectionError(f"{self.http.base_url.host}: {error or type(error).__name__}") from None


async def _patiently(call: Callable[[], Awaitable[T]]) -> T:
    async def attempt() -> T:
        return await call()

    retrying = AsyncRetrying(
        retry=retry_if_exception_type(ConnectionError),
        wait=wait_exponential(0.1, max=2),
        stop=stop_after_delay(PATIENCE),
        reraise=True,
    )
    return await retrying(attempt)
