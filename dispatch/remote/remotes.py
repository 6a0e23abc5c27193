"""The other Machines, and the engine that reaches them. With no `[engine]`, Temporal is never imported."""

import asyncio
import importlib
from collections.abc import Callable, MutableMapping
from functools import partial
from typing import TYPE_CHECKING

import structlog

from dispatch.refusal import Refusal
from dispatch.remote.machine import SLACK, RemoteMachine
from dispatch.remote.messages import Address, Briefing, Offer
from dispatch.remote.version import mismatch, own_version
from dispatch.runner.machine import Machine
from dispatch.runner.spec import RunSpec, Secret
from dispatch.settings import LOCAL, EngineSettings, Settings
from dispatch.signals import PassTrigger
from dispatch.store.facts import FactStore
from dispatch.wording import headline
from frontier.background import Background, Coalescer
from frontier.rules.issue_status import Why

if TYPE_CHECKING:
    from dispatch.remote.engine import Engine

log = structlog.get_logger()
PROBE_EVERY = 5
NO_ENGINE = Why("no_engine", "other Machines need [engine] in the config")
NO_LIBRARY = Why("no_engine", "other Machines need Hostler installed with its `temporal` extra")
CONNECTING = Why("engine_unreachable", "Temporal has not answered yet")


def address_of(engine: EngineSettings) -> Address:
    key = Secret(env=engine.api_key_env, file=engine.api_key_file)
    return Address(address=engine.address, namespace=engine.namespace, tls=engine.tls, api_key=key)


class Remotes:
    def __init__(
        self,
        settings: Callable[[], Settings],
        facts: FactStore,
        machines: MutableMapping[str, Machine],
        background: Background,
        trigger: PassTrigger,
        has_token: Callable[[str], bool],
    ) -> None:
        self._settings = settings
        self._facts = facts
        self._all_machines = machines
        self._background = background
        self._trigger = trigger
        self._has_token = has_token
        self._engine: Engine | None = None
        self._opened = asyncio.Event()
        self._probing: Coalescer[None] = Coalescer(self._background, "probe the engine", self._probe)
        self._outage: Why | None = CONNECTING
        self.machines: dict[str, RemoteMachine] = {}

    def configure(self) -> None:
        """At the start, and whenever the config changes."""
        for name in self._settings().machines.keys() - {LOCAL} - self.machines.keys():
            outage = partial(self._why_unreachable, name)
            self._all_machines[name] = self.machines[name] = RemoteMachine(
                self._facts, name, self._carry, outage
            )
        if self._settings().engine:
            self._background.every("engine", lambda: PROBE_EVERY, lambda: self._probing.poke(None))
            self._probing.poke(None)
        else:
            self._background.cancel("engine")

    async def close(self) -> None:
        self._opened.clear()
        if engine := self._engine:
            self._engine = None
            await engine.close()

    def check_version(self, name: str, version: str | None) -> None:
        """Refuse a worker of another version, and hold its Machine with the same words."""
        machine, why = self.machine(name), mismatch(server=own_version(), worker=version)
        if why != machine.wrong_version:
            machine.wrong_version = why
            self._trigger.now()
        if why:
            raise Refusal.because(why)

    def briefing(self, name: str) -> Briefing:
        settings = self._settings()
        if settings.engine is None:
            raise Refusal.because(NO_ENGINE)
        self.machine(name)
        return Briefing(
            machine=name,
            engine=address_of(settings.engine),
            queue=self._queue(name),
            credentials=settings.keys_named,
            harnesses=frozenset(each.harness for each in settings.credentials.values()),
            min_free_disk_mb=settings.fleet.min_free_disk_mb,
            cache_mb=settings.fleet.cache_mb,
            discard=tuple(self._facts.all(f"discard {name}")),
        )

    def offered(self, name: str, offer: Offer) -> None:
        machine = self.machine(name)
        with self._facts.transaction():
            for workspace in offer.discarded:
                self._facts.delete(f"discard {name}", workspace)
            machine.offered(None if offer.leaving else offer.model_copy(update={"discarded": ()}))
        if not machine.connected:
            self._probing.poke(None)
        self._trigger.now()

    def machine(self, name: str) -> RemoteMachine:
        if name not in self.machines:
            raise Refusal("unknown_machine", f"there is no [machines.{name}] in the server's config")
        return self.machines[name]

    def _why_unreachable(self, name: str) -> Why | None:
        if self._settings().engine is None:
            return NO_ENGINE
        if self._outage or self._has_token(name):
            return self._outage
        return Why("no_token", f"it has no token (hostler token create {name} --machine {name})")

    def _queue(self, machine: str) -> str:
        """With the App's id, so that two Hostlers can share a namespace."""
        return f"hostler-{self._settings().github.app_id}-{machine}"

    async def _carry(self, machine: str, spec: RunSpec, stop: asyncio.Event) -> None:
        while (settings := self._settings().engine) and self._engine is None:
            await self._opened.wait()
        if settings and self._engine:
            await self._engine.carry(
                spec.run, self._queue(machine), settings.silent_after, spec.timeout + SLACK, stop
            )

    async def _probe(self, _: None) -> None:
        if (settings := self._settings().engine) is None:
            return
        was = self._outage, [machine.connected for machine in self.machines.values()]
        try:
            engine = await self._open(address_of(settings))
            polls = await asyncio.gather(*(engine.last_poll(self._queue(name)) for name in self.machines))
        except ImportError:
            self._outage = NO_LIBRARY
        except ConnectionError as error:
            self._outage = Why("engine_unreachable", f"Temporal at {settings.address} cannot be reached")
            if self._outage != was[0]:
                log.warning(
                    "Temporal cannot be reached", address=settings.address, error=headline(str(error))
                )
        else:
            self._outage = None
            for machine, poll in zip(self.machines.values(), polls, strict=False):
                # A Temporal that has just restarted has forgotten its pollers.
                machine.last_poll = max(poll, machine.last_poll)
        if was != (self._outage, [machine.connected for machine in self.machines.values()]):
            self._trigger.now()

    async def _open(self, address: Address) -> "Engine":
        if self._engine and (self._engine.failed or self._engine.address != address):
            await self.close()
        if self._engine is None:
            module = await asyncio.to_thread(importlib.import_module, "dispatch.remote.engine")
            self._engine = await module.Engine.open(address, self._queue(LOCAL))
            self._opened.set()
        return self._engine
