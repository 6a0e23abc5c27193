"""Read-only downloads: GET, HEAD and git's fetch pass, and nothing that could publish.

Each request is parsed, judged and written anew. Answers are copied as they come, unparsed.
"""

import asyncio
import re
import zlib
from urllib.parse import unquote_to_bytes

import h11

from dispatch.runner.gateway.client import Header, RequestRefused, SandboxClient, end_to_end
from dispatch.runner.gateway.upstream import Upstream, pump

MAX_FETCH = 2 << 20
"""Bytes of one git fetch request: room for 40,000 refs."""
FETCH_PATH = re.compile(rb"(/(?!\.\.?/)[\w.~+@-]+)+/git-upload-pack")
FETCH_TYPE = b"application/x-git-upload-pack-request"
PACKET_LENGTH = re.compile(rb"[0-9a-f]{4}")
FETCH_OPENINGS = (b"want ", b"command=ls-refs", b"command=fetch", b"command=bundle-uri")
REROUTING = re.compile(rb"method|forwarded|-host$|^x-(original|rewrite)-ur[il]$", re.IGNORECASE)
"""Headers by which some servers take a GET for another method, path or site."""
METHOD_IN_QUERY = re.compile(rb"[?&;](_method|\$?(x-)?http[-_]?method([-_]?override)?)=", re.IGNORECASE)


class WriteRefused(RequestRefused):
    def __init__(self, host: str) -> None:
        super().__init__(403, f"Hostler lets this sandbox download from {host}, and send nothing to it.")


def body_limit(method: bytes, target: bytes) -> int | None:
    """How long a body this request may have, or None if it is no download."""
    decoded = unquote_to_bytes(target)
    if (
        not target.startswith(b"/")
        or b"service=git-receive-pack" in decoded
        or METHOD_IN_QUERY.search(decoded)
    ):
        return None
    if method in (b"GET", b"HEAD"):
        return 0
    return MAX_FETCH if method == b"POST" and FETCH_PATH.fullmatch(target.replace(b"%20", b"_")) else None


def is_git_fetch(headers: list[Header], body: bytes) -> bool:
    """Whether a body is git's own request, and not an upload sent to a path that only looks like git's."""
    values = {name.lower(): value for name, value in headers}
    if [value for name, value in headers if name.lower() == b"content-type"] != [FETCH_TYPE]:
        return False
    if b"content-encoding" in values:
        unpacker = zlib.decompressobj(wbits=31)
        try:
            body = unpacker.decompress(body, MAX_FETCH)
        except zlib.error:
            return False
        if not unpacker.eof or unpacker.unused_data:
            return False
    # Before a large request git probes with an empty one.
    return body == b"0000" or (body.startswith(FETCH_OPENINGS, 4) and _is_packet_lines(body))


def _is_packet_lines(body: bytes) -> bool:
    at = 0
    for _ in range(MAX_FETCH // 40):  # a line that names a commit is longer than that
        if not PACKET_LENGTH.match(body, at):
            break
        at += max(int(body[at : at + 4], 16), 4)
    return at == len(body)


async def pass_request(
    client: SandboxClient, upstream: Upstream, request: h11.Request, target: bytes, *, last: bool
) -> None:
    """Send one request on if it is a download, and else raise WriteRefused."""
    refusal = WriteRefused(upstream.host.entry())
    if (limit := body_limit(request.method, target)) is None:
        raise refusal
    try:
        body = await client.body(limit)
    except RequestRefused:
        raise refusal from None
    headers = [each for each in end_to_end(request.headers.raw_items()) if not REROUTING.search(each[0])]
    if limit:
        if not is_git_fetch(headers, body):
            raise refusal
        headers.append((b"Content-Length", b"%d" % len(body)))
    if last or request.http_version < b"1.1" or (b"connection", b"close") in request.headers:
        headers.append((b"Connection", b"close"))
    upstream.send_head(request.method, target, headers)
    if body:
        upstream.writer.write(body)
    await upstream.writer.drain()


async def relay(client: SandboxClient, upstream: Upstream) -> None:
    """Serve a tunnel's requests until either side hangs up."""
    answers = asyncio.create_task(pump(upstream.reader, client.writer))
    try:
        while request := await client.request():
            await pass_request(client, upstream, request, request.target, last=False)
    finally:
        answers.cancel()
        await asyncio.wait([answers])
