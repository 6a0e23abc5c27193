"""The certificate authority under which Hostler ends a sandbox's TLS, and how programs are told to trust it.

Its key exists only in this process's memory, and its certificate is given only to sandboxes.
"""

import ssl
from functools import cache, lru_cache
from pathlib import Path

import trustme

from dispatch.files import replace_quickly
from frontier import outbound

TRUST_VARIABLES = (
    "SSL_CERT_FILE",  # OpenSSL, uv, Go, Ruby, Codex
    "REQUESTS_CA_BUNDLE",  # pip, Poetry
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
)
NODE_VARIABLE = "NODE_EXTRA_CA_CERTS"
"""Node, Bun and Yarn add its file to Mozilla's list. They parse it at each start, so it must be short."""
ALL, BEYOND_MOZILLAS = "all.pem", "extra.pem"
OVERRIDING_VARIABLES = ("npm_config_cafile", "PIP_CERT")
"""These win over a `cafile` or `cert` in the repository's own config files, which would shut this one out."""


@cache
def _authority() -> trustme.CA:
    return trustme.CA(organization_name="Hostler", organization_unit_name="Sandboxes")


def certificate() -> bytes:
    return _authority().cert_pem.bytes()


def write(folder: Path, *, with_hostlers: bool) -> None:
    """Write the authorities for a sandbox to trust: the Machine's, and behind a proxy Hostler's."""
    folder.mkdir(exist_ok=True)
    own = certificate() if with_hostlers else b""
    replace_quickly(folder / ALL, outbound.authorities() + own)
    replace_quickly(folder / BEYOND_MOZILLAS, outbound.unusual_authorities() + own)


def variables(folder: Path) -> dict[str, str]:
    """What tells programs of the files from `write`."""
    extra = folder / BEYOND_MOZILLAS
    for_node = {NODE_VARIABLE: str(extra)} if extra.stat().st_size else {}  # Bun warns of an empty one
    return dict.fromkeys(TRUST_VARIABLES, str(folder / ALL)) | for_node


@lru_cache(maxsize=256)
def server_context(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    _authority().issue_cert(host).configure_cert(context)
    return context
