"""Decides which hosts and addresses a sandbox may reach. Pure: nothing here resolves or connects."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

from dispatch.runner.gateway.hosts import HTTP, HTTPS, Host, parse_address

Access = Literal["listed", "wildcard", "public", "download"]
"""What lets a host be reached: its entry in `hosts`, a `*.domain` there, `setup`'s rule, or downloads."""
Scope = Literal["public", "private", "internal"]
"""`internal` is the Machine itself, its link, and a cloud's metadata service."""

METADATA = frozenset(map(ip_address, ("fd00:ec2::254", "fd20:ce::254", "100.100.100.200", "168.63.129.16")))
"""Metadata services that are not link-local: those of AWS and Google on IPv6, Alibaba and Azure."""
NAT64 = ip_network("64:ff9b::/96")
PRIVATE_DOMAINS = (".internal", ".local", ".lan", ".corp", ".home.arpa")


@dataclass(frozen=True)
class NetworkRules:
    hosts: Collection[Host] = ()
    downloads: Collection[Host] = ()
    any_public_host: bool = False
    private_downloads: bool = False
    models: Collection[Host] = ()
    """Reached through the model gateway alone, whatever else names them."""

    def access(self, host: Host, *, tunnel: bool) -> Access | None:
        if entries := [entry for entry in self.hosts if entry.covers(host)]:
            return "wildcard" if all(entry.name.startswith("*") for entry in entries) else "listed"
        if self.any_public_host and tunnel and host.port == HTTPS and host.is_domain_name:
            return "public"
        on_web_port = host.port in (HTTP, HTTPS)
        if any(entry.covers(host) and (entry.port or on_web_port) for entry in self.downloads):
            return "download"
        return None

    def forbidden(self, access: Access, scopes: Collection[Scope]) -> Scope | None:
        """The scope, among those of a host's addresses, for which it is refused."""
        if access != "listed" and "internal" in scopes:
            return "internal"
        if access in ("public", "download") and "private" in scopes and not self.private_downloads:
            return "private"
        return None


def scopes_of(name: str, addresses: Iterable[str]) -> set[Scope]:
    """Where a name leads. With no address, as when only the Machine's proxy can resolve it, by its form."""
    if found := {_scope(address) for text in (name, *addresses) if (address := parse_address(text))}:
        return found
    if f".{name}".endswith((".localhost", ".metadata.google.internal")):
        return {"internal"}
    return {"private" if "." not in name or name.endswith(PRIVATE_DOMAINS) else "public"}


def _scope(address: IPv4Address | IPv6Address) -> Scope:
    if isinstance(address, IPv6Address):
        if address in NAT64:
            return _scope(IPv4Address(address.packed[-4:]))
        if address.sixtofour:
            return _scope(address.sixtofour)
        if address.is_site_local:
            return "private"
    if address.is_loopback or address.is_link_local or address.is_unspecified or address in METADATA:
        return "internal"
    return "public" if address.is_global and not address.is_multicast else "private"
