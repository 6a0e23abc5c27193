"""The certificate authority under which Hostler ends a sandbox's TLS, and how programs are told to trust it.

Its key exists only in this process's memory, and its certificate is given only to sandboxes.
"""

import ssl
from functools import cache, lru_cache

import trustme

TRUST_VARIABLES = (
    "SSL_CERT_FILE",  # OpenSSL, uv, Go, Ruby, Codex
    "REQUESTS_CA_BUNDLE",  # pip, Poetry
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "NODE_EXTRA_CA_CERTS",  # Node, Bun, Yarn
)
OVERRIDING_VARIABLES = ("npm_config_cafile", "PIP_CERT")
"""These win over a `cafile` or `cert` in the repository's own config files, which would shut this one out."""


@cache
def _authority() -> trustme.CA:
    return trustme.CA(organization_name="Hostler", organization_unit_name="Sandboxes")


def certificate() -> bytes:
    return _authority().cert_pem.bytes()


@lru_cache(maxsize=256)
def server_context(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    _authority().issue_cert(host).configure_cert(context)
    return context
