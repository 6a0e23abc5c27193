"""Checking a model key by asking its provider for the list of models, which is free."""

import asyncio
from typing import Literal, NamedTuple

import httpx

from dispatch.runner.gateway.provider import transport_to
from dispatch.runner.harness import locate
from dispatch.runner.spec import AgentSpec

TIMEOUT = 30
ANTHROPIC_VERSION = "2023-06-01"


class KeyCheck(NamedTuple):
    result: Literal["accepted", "refused", "unreachable", "unknown"]
    text: str


async def check_model_key(agent: AgentSpec, key: str) -> KeyCheck:
    """For Claude Code and Codex, whose providers' protocols are known."""
    endpoint = locate.endpoint(agent)
    if agent.harness == "claude":
        url, headers = f"{endpoint}/v1/models", {"x-api-key": key, "anthropic-version": ANTHROPIC_VERSION}
        headers |= {"authorization": f"Bearer {key}"} if locate.bearer(agent, key) else {}
    else:
        url, headers = f"{endpoint}/models", {"authorization": f"Bearer {key}"}
    try:
        transport = await asyncio.to_thread(transport_to, endpoint or "")
        async with httpx.AsyncClient(transport=transport, timeout=TIMEOUT) as client:
            status = (await client.get(url, headers=headers)).status_code
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        return KeyCheck("unreachable", f"{endpoint} cannot be reached ({str(error) or type(error).__name__})")
    if status == httpx.codes.UNAUTHORIZED:
        return KeyCheck("refused", f"{endpoint} refuses the key")
    if status == httpx.codes.OK:
        return KeyCheck("accepted", f"{endpoint} accepts the key")
    return KeyCheck(
        "unknown", f"{endpoint} does not list its models ({status}), so only a Run can try the key"
    )
