"""Host names as the config writes them, and the config line that would allow a refused one."""

import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

HOST = re.compile(r"(\*\.)?[\w.-]{1,253}|[0-9a-f:]{2,39}", re.ASCII)
DOMAIN_NAME = re.compile(r"([\w-]+\.)*(?!0x)[a-z][\w-]*", re.ASCII)
"""Its last label is no number, since resolvers read `2130706433` and `0x7f.1` as addresses."""
HTTP, HTTPS = 80, 443
PORTS = {"http": HTTP, "https": HTTPS}
LOOPBACK = ("localhost", "127.0.0.1", "::1")
PRIVATE_LINE = "private_downloads = true"


def parse_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


class Host(NamedTuple):
    name: str
    port: int | None
    """None is any port."""

    @classmethod
    def parse(cls, text: str) -> "Host":
        """Reads `host`, `host:port`, `*.domain` or a URL."""
        text = text.strip()
        with suppress(ValueError):
            is_bare_ipv6 = ":" in text and parse_address(text)
            url = urlsplit(text if "://" in text else f"//[{text}]" if is_bare_ipv6 else f"//{text}")
            name = (url.hostname or "").removesuffix(".").encode("idna").decode()
            if HOST.fullmatch(name):
                return cls(name, url.port or PORTS.get(url.scheme))
        raise ValueError(f'{text!r} is not a host; write "host", "host:port" or "*.domain"')

    @property
    def is_domain_name(self) -> bool:
        """Neither an address nor a wildcard."""
        return DOMAIN_NAME.fullmatch(self.name) is not None

    @property
    def is_loopback(self) -> bool:
        address = parse_address(self.name)
        return self.name == "localhost" or bool(address and address.is_loopback)

    def covers(self, other: "Host") -> bool:
        named = other.name.endswith(self.name[1:]) if self.name.startswith("*.") else other.name == self.name
        return self.port in (None, other.port) and (named or {self.name, other.name} <= set(LOOPBACK))

    def authority(self) -> str:
        """`host:port`, as in a URL."""
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"

    def entry(self) -> str:
        """As it would be written in `hosts`."""
        authority = self.authority()
        return authority.rpartition(":")[0] if self.port in (None, HTTP, HTTPS) else authority


def allowing_line(
    hosts: Iterable[str], refused: Iterable[str], private: Collection[str] = (), key: str = "hosts"
) -> str:
    """The Project's config lines that would allow `refused`.

    Those in `private` were refused only for their address. Adding them to `hosts` would allow uploads too.
    """
    unlisted = [entry for entry in refused if entry not in private]
    lines = [f"{key} = {json.dumps(list(dict.fromkeys((*hosts, *unlisted))))}"] if unlisted else []
    return "\n".join([*lines, PRIVATE_LINE] if private else lines)
