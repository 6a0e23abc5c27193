"""githubkit's typed REST methods, sent through Hostler's own client."""

from collections.abc import Awaitable, Callable
from typing import Any

from githubkit import GitHub, Response, UnauthAuthStrategy

from frontier.github.transport import Reply


class TypedApi(GitHub[UnauthAuthStrategy]):
    """githubkit builds each path and body. `send` adds the token, keeps to the limits and raises errors.

    Read a result with `.json()`, which mypy checks. `.parsed_data` would refuse a whole reply for one new
    enum value or one field that an Enterprise server lacks. Keep the instance: `rest` holds it only weakly.
    """

    def __init__(self, send: Callable[..., Awaitable[Reply]]) -> None:
        super().__init__(UnauthAuthStrategy(), rest_api_validate_body=False)
        self._send = send

    async def arequest(self, method: str, url: Any, **parts: Any) -> Response[Any]:
        reply = await self._send(method, url, params=parts.get("params"), json=parts.get("json") or None)
        return Response(reply.response, parts.get("response_model", Any))
