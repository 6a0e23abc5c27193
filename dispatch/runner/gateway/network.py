"""A Project's network on this Machine: the proxy for each kind of sandbox, and its learned download hosts."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from dispatch.files import replace_quickly
from dispatch.runner.failure import RunFailed
from dispatch.runner.gateway.hosts import HTTPS, Host, allowing_line
from dispatch.runner.gateway.proxy import EgressProxy, Incident
from dispatch.runner.gateway.rules import NetworkRules
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import EnvironmentSpec

MAX_LEARNED = 200
MAX_NOTES = 20


class ProjectNetwork:
    """Made for one Run, or one preparation of an Environment. Each proxy that it gives serves one sandbox."""

    def __init__(
        self,
        data_dir: Path,
        project_id: int,
        environment: EnvironmentSpec,
        secrets: Secrets,
        note: Callable[[str], None],
        *,
        learns: bool,
    ) -> None:
        """`learns` is False where the operator wrote `setup`: then only `downloads` names download hosts."""
        self._file = data_dir / "network" / f"{project_id}.txt"
        self._environment = environment
        self._secrets = secrets
        self._note = note
        self._learns = learns and environment.downloads is None
        self._downloads: set[Host] = set()
        self._noted: set[tuple[Incident, str]] = set()
        self._refused_lately: set[str] = set()
        self.refused: list[str] = []
        """The hosts that a line in the config would allow."""
        self.private: list[str] = []
        """Those of `refused` that `private_downloads` would allow."""

    def closed(self) -> EgressProxy:
        return EgressProxy(NetworkRules(), self._on_incident)

    def for_setup(self) -> EgressProxy:
        """For a found `setup`, or the repository's own, on the base. The hosts that it uses are learned."""
        listed = _parsed(self._environment.downloads or ())
        return EgressProxy(self._rules(listed, any_public_host=True), self._on_incident)

    def for_work(self, endpoints: Iterable[str] = ()) -> EgressProxy:
        """For the agent, `verify`, and `setup` on other code than the base's."""
        self._downloads.update(_parsed(self._environment.downloads or ()), self._learned())
        rules = self._rules(self._downloads)
        return EgressProxy(replace(rules, models=[*map(Host.parse, endpoints)]), self._on_incident)

    def learn(self, addresses: Iterable[str]) -> None:
        """Remember download hosts, from names or URLs. Only what `for_setup` could reach is taken."""
        if not self._learns:
            return
        known = self._learned()
        new = [host for host in dict.fromkeys(map(_learnable, set(addresses))) if host and host not in known]
        if new := sorted(new)[: MAX_LEARNED - len(known)]:
            self._downloads.update(new)
            self._file.parent.mkdir(exist_ok=True)
            replace_quickly(self._file, "".join(f"{host.name}\n" for host in (*known, *new)).encode())

    @contextmanager
    def noting_refusals(self) -> Iterator[set[str]]:
        """Gives the hosts that are refused within the block, although they may have been refused before."""
        self._refused_lately = set()
        try:
            yield self._refused_lately
        finally:
            self._refused_lately = set()

    def advice(self) -> str:
        """A sentence that names the refused hosts and the config that would allow them, if there are any."""
        return self._refusal(self.refused) if self.refused else ""

    def _rules(self, downloads: set[Host] | list[Host], *, any_public_host: bool = False) -> NetworkRules:
        hosts = _parsed(self._environment.hosts)
        return NetworkRules(hosts, downloads, any_public_host, self._environment.private_downloads)

    def _learned(self) -> list[Host]:
        if not (self._learns and self._file.exists()):
            return []
        return list(filter(None, map(_learnable, self._file.read_text().split())))

    def _refusal(self, entries: list[str]) -> str:
        lines = allowing_line(self._environment.hosts, self.refused, self.private).replace("\n", " and ")
        private = ", which is at a private address" if set(entries) <= set(self.private) else ""
        return (
            f"Refused a connection to {', '.join(entries)}{private}. To allow it, give the Project: {lines}"
        )

    def _on_incident(self, incident: Incident, host: Host, detail: str) -> None:
        entry = host.entry()
        # Host names arrive in lower case, which a secret in one need not be.
        if any(form.lower() in entry for form in self._secrets.forms):
            return
        if incident in ("unlisted", "private") and len(self._refused_lately) < MAX_NOTES:
            self._refused_lately.add(entry)
        if (incident, entry) in self._noted:
            return
        if incident == "used":
            self.learn([host.name])
            return
        if len(self._noted) >= MAX_NOTES:
            return
        self._noted.add((incident, entry))
        if incident == "unreachable":
            self._note(f"{entry} could not be reached: {detail}")
        elif incident == "write":
            self._note(f"Refused to send anything to {entry}, which is open for downloads only")
        elif entry not in self.refused:
            self.refused.append(entry)
            self.private += [entry] if incident == "private" else []
            self._note(self._refusal([entry]))


def _parsed(entries: Iterable[str]) -> list[Host]:
    try:
        return [Host.parse(text) for text in entries]
    except ValueError as error:
        raise RunFailed("setup_failed", f"In the Project's `hosts` or `downloads`, {error}.") from None


def _learnable(address: str) -> Host | None:
    with suppress(ValueError):
        host = Host.parse(address)
        if host.is_domain_name and host.port in (None, HTTPS) and not host.is_loopback:
            is_https = "://" not in address or address.strip().lower().partition("://")[0].endswith("https")
            return Host(host.name, HTTPS) if is_https else None
    return None
