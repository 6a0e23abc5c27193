"""The Machine's own HTTP proxy and certificate authorities, which all outgoing traffic honours."""

import os
import re
import ssl
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi

CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")
HASHED_NAME = "[0-9a-f]" * 8 + ".[0-9]*"
"""How OpenSSL names the certificates in a folder."""
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""Trusts nobody and costs nothing to make, for a client that speaks only plain HTTP."""


def authorities(extra_files: Iterable[str] = ()) -> bytes:
    """The trusted authorities as PEM: the system's, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`."""
    return _authorities(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"), tuple(extra_files))


def unusual_authorities() -> bytes:
    """Those of `authorities` that are not on Mozilla's list, such as a company's own."""
    return _not_mozillas(authorities())


def tls_context(extra_files: Iterable[str] = ()) -> ssl.SSLContext:
    """A client context that trusts `authorities`. It is shared, so it must not be changed."""
    return _context(authorities(extra_files))


@lru_cache(maxsize=8)
def _authorities(named_file: str | None, named_folders: str | None, extra_files: tuple[str, ...]) -> bytes:
    system = ssl.get_default_verify_paths()
    files = [Path(name) for name in (named_file or system.openssl_cafile, *extra_files)]
    for folder in (named_folders or system.openssl_capath).split(os.pathsep):
        files += sorted(Path(folder).glob(HASHED_NAME))
    if not (named_file or named_folders):
        files.append(Path(certifi.where()))  # Python on macOS, and slim images, have no store of their own
    found: list[bytes] = []
    for file in files:
        with suppress(OSError):
            found += CERTIFICATE.findall(file.read_bytes())
    return b"".join(certificate + b"\n" for certificate in dict.fromkeys(found))


@lru_cache(maxsize=8)
def _not_mozillas(pem: bytes) -> bytes:
    listed = {b"".join(each.split()) for each in CERTIFICATE.findall(certifi.contents().encode())}
    return b"".join(each + b"\n" for each in CERTIFICATE.findall(pem) if b"".join(each.split()) not in listed)


@lru_cache(maxsize=8)
def _context(pem: bytes) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=pem.decode() or None)


def proxy_for(scheme: str, host: str, port: int) -> SplitResult | None:
    """The proxy that `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY` choose. Loopback has none."""
    proxies = getproxies()
    address = (proxies.get(scheme) or proxies.get("all") or "").strip()
    if not address or _is_loopback(host) or proxy_bypass(f"{host}:{port}"):
        return None
    return urlsplit(address if "://" in address else f"http://{address}")


def proxy_login(proxy: SplitResult) -> tuple[str, str] | None:
    """The user name and password in a proxy's address."""
    return (unquote(proxy.username), unquote(proxy.password or "")) if proxy.username else None


def proxy_headers(proxy: SplitResult) -> dict[str, str]:
    login = proxy_login(proxy)
    return {"Proxy-Authorization": f"Basic {b64encode(':'.join(login).encode()).decode()}"} if login else {}


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
