"""Reading a posted form, after the check against cross-site request forgery."""

import asyncio
from urllib.parse import parse_qsl, urlsplit

from starlette.requests import ClientDisconnect, Request

from bot.api.serving import BODY_DEADLINE, MAX_BYTES
from dispatch.refusal import Refusal

Form = dict[str, str]


def is_same_origin(request: Request, public_url: str | None) -> bool:
    """SameSite cookies are not enough: every other port of this host is the same site."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    # Browsers send that header only over https and to loopback.
    origin = request.headers.get("origin", "").lower()
    public = urlsplit((public_url or "").lower())
    if public.netloc and origin.endswith(f"//{public.netloc}"):
        return origin == f"{public.scheme}://{public.netloc}"
    return origin.partition("://")[2] == request.headers.get("host", "?").lower()


async def read_form(request: Request, public_url: str | None = None) -> Form:
    if not is_same_origin(request, public_url):
        raise Refusal("forbidden", "this was posted from another site; use the page on this one")
    length = request.headers.get("content-length")
    if length is None or int(length) > MAX_BYTES:
        raise Refusal("too_large", "a form must state its length, which may be at most 1 MB")
    try:
        async with asyncio.timeout(BODY_DEADLINE):
            body = await request.body()
    except (TimeoutError, ClientDisconnect):
        raise Refusal("too_slow", "the form did not arrive; send it again") from None
    fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return {name: value.replace("\r\n", "\n") for name, value in fields}
