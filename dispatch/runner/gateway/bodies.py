"""A request's body, held and checked so that its size does not stall the event loop.

Run as a program, it checks the body on its stdin.
"""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import asdict
from subprocess import PIPE

from dispatch.runner.gateway import calls
from dispatch.runner.gateway.calls import CallRefused, ModelCall
from dispatch.runner.gateway.client import CHUNK, RequestRefused

LARGE_BODY = 1 << 20
"""A larger one is checked on a thread."""
HUGE_BODY = 4 << 20
"""A larger one is checked in a process of its own, since Python's JSON parser holds the GIL."""


async def read_call(body: bytes) -> ModelCall:
    """Raises CallRefused unless the body asks only for the model's own answer."""
    if len(body) <= LARGE_BODY:
        return calls.read_call(body)
    if len(body) <= HUGE_BODY:
        return await asyncio.to_thread(calls.read_call, body)
    process = await asyncio.create_subprocess_exec(sys.executable, "-Pm", __name__, stdin=PIPE, stdout=PIPE)
    assert process.stdin
    try:
        with suppress(ConnectionError, RuntimeError):  # its exit status tells that it has died
            async for piece in in_pieces(body):
                process.stdin.write(piece)
                await process.stdin.drain()
        process.stdin.close()
        said, _ = await process.communicate()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if not said:
        raise RequestRefused(503, "Hostler could not check this call.")
    if "refused" in (verdict := json.loads(said)):
        raise CallRefused(verdict["refused"])
    return ModelCall(**verdict)


async def in_pieces(body: bytes) -> AsyncIterator[bytes]:
    for at in range(0, len(body), CHUNK):
        yield body[at : at + CHUNK]
        await asyncio.sleep(0)


def _main() -> None:
    try:
        verdict = asdict(calls.read_call(sys.stdin.buffer.read()))
    except CallRefused as refusal:
        verdict = {"refused": refusal.what}
    sys.stdout.write(json.dumps(verdict))


if __name__ == "__main__":
    _main()
