"""Puts the model gateway between a program and its provider, and judges the provider's failures."""

import json
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit

from dispatch.runner.gateway import keys, prices
from dispatch.runner.gateway.model import ModelGateway
from dispatch.runner.gateway.proxy import EgressProxy
from dispatch.runner.harness import locate
from dispatch.runner.harness.base import Assignment, HarnessError, ThreadUnusableError
from dispatch.runner.harness.failures import classify
from dispatch.runner.harness.progress import Progress

PATIENCE = 120
"""Seconds for which a program may go on retrying a provider that fails, as some do for ever."""
LEAST_TRIES = 3
VAGUE = ("agent_failed", "model_error", "network", "provider_down")
"""A program cannot tell these apart behind the gateway, which sees the provider itself."""


class ProviderWatch:
    """The gateway's `CallObserver`."""

    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        self._clock = assignment.clock
        self._progress = progress
        self._last: HarnessError | None = None
        self._since = 0.0
        self._tries = 0
        self._serves_others = False
        """Whether the provider answered a small call after each of those tries."""

    def answered(self) -> None:
        self._last = None

    def failed(self, status: int | None, text: str, *, serves_others: bool = False) -> None:
        now = self._clock.now()
        said = f"it answered {status}: {_message(text)}" if status else text
        error = classify(said, now, status=status, code=None if status else "network")
        if error.failure.code == "model_error" and status != 429:
            self._last = None  # a fault of that one request, which programs handle
            return
        if self._last is None:
            self._since, self._tries, self._serves_others = now, 0, True
        self._tries += 1
        self._serves_others &= serves_others
        # Parking the Credential would not cure this Thread, and would hold up every other.
        if self._serves_others and (self._tries >= LEAST_TRIES or status == 403):
            error = ThreadUnusableError(f"the provider serves other calls, but to this one {said}")
        self._last = error
        has_lasted = now - self._since >= PATIENCE and error.failure.code != "usage_limit"
        if self._tries >= LEAST_TRIES and (has_lasted or status == 401):
            self._progress.halt(error)

    def refused_for_budget(self) -> None:
        self._progress.halt(self._progress.over_budget())

    def explain(self, error: HarnessError) -> HarnessError:
        """Why a program failed: the provider's last word, where that is more exact than the program's."""
        is_more_exact = error.failure.code in VAGUE or isinstance(self._last, ThreadUnusableError)
        return self._last if self._last and is_more_exact else error


def _message(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(body)["error"]["message"])
    return body


async def _listed_provider(proxy: EgressProxy) -> str | None:
    """For a Credential that names no endpoint: the Project's one host that is a known provider's."""
    if not (urls := [f"https://{host.entry()}" for host in proxy.listed]):
        return None
    await prices.load_table()
    known = set(filter(prices.is_provider, urls))
    return known.pop() if len(known) == 1 else None


@asynccontextmanager
async def behind_gateway(assignment: Assignment, progress: Progress) -> AsyncIterator[Assignment]:
    """The Assignment as its program is to see it: with a token for the key, and the gateway's address."""
    agent, key, proxy = assignment.agent, assignment.key, assignment.proxy
    if key and (flaw := keys.flaw(key)):
        source = agent.key_file or agent.key_env
        raise HarnessError(
            "key_refused", f"The Credential {agent.credential} needs an API key: {source} {flaw}."
        )
    is_bundled, named = agent.harness in locate.BUNDLED, locate.endpoint(agent)
    # With no sandbox, nothing leads a program that knows its own address to the gateway.
    token = keys.new_token(key) if key and (proxy or is_bundled) else key
    endpoint = named or (await _listed_provider(proxy) if key and proxy else None)
    if endpoint is None:
        if token != key:
            progress.note(
                "step", f"The Credential {agent.credential} has no `base_url`, so its key is not used."
            )
        yield replace(assignment, key=token)
        return
    watch = ProviderWatch(assignment, progress)
    gateway = ModelGateway(
        endpoint,
        keys.KeyExchange(key, token, agent.env.values(), any_header=not is_bundled)
        if key and token
        else None,
        agent.prices,
        progress.bill,
        watch,
        lambda text: progress.note("step", text),
        model_calls_only=is_bundled,
    )
    async with AsyncExitStack() as stack:
        if proxy is None:
            proxy = EgressProxy()
            stack.push_async_callback(proxy.close)
            await proxy.serve(socket.create_server(("127.0.0.1", 0)), None)
        stack.push_async_callback(gateway.close)
        stack.enter_context(proxy.leading_to(gateway))
        address = named and urlsplit(named)._replace(scheme="http", netloc=f"127.0.0.1:{proxy.port}").geturl()
        if assignment.proxy and named == locate.ENDPOINTS["claude"] and agent.harness == "claude":
            address = named  # it turns features off at any address but Anthropic's
        if (
            agent.harness == "claude"
        ):  # that variable has named the endpoint, and must not lead past the gateway
            env = {name: value for name, value in agent.env.items() if name != "ANTHROPIC_BASE_URL"}
            agent = agent.model_copy(update={"env": env})
        try:
            yield replace(assignment, agent=agent, key=token, base_url=address)
        except HarnessError as error:
            raise watch.explain(error) from None
