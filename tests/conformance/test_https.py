"""A real provider is reached by HTTPS through the sandbox's proxy, which a model on loopback goes round."""

import asyncio
import ssl
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from dispatch.runner.gateway import proxy

HOST = "model.test"
PEM = serialization.Encoding.PEM


def certificate(name, key, authority_key, extension):
    now, (subject, issuer) = datetime.now(UTC), map(x509.Name.from_rfc4514_string, (f"CN={name}", "CN=root"))
    span = now - timedelta(days=1), now + timedelta(days=1)
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *span)
    return (
        builder.add_extension(extension, critical=False)
        .sign(authority_key, hashes.SHA256())
        .public_bytes(PEM)
    )


def server_context(folder):
    """Leaves the authority's certificate in `folder`."""
    root, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    (folder / "root.pem").write_bytes(certificate("root", root, root, x509.BasicConstraints(True, None)))
    own = certificate(HOST, key, root, x509.SubjectAlternativeName([x509.DNSName(HOST)]))
    secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "server.pem").write_bytes(own + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    return context


async def test_the_model_is_reached_by_https_through_the_proxy_and_no_other_host_is_needed(
    stable, tmp_path_factory, monkeypatch
):
    async def forward(reader, writer):
        await proxy._splice((reader, writer), await asyncio.open_connection("127.0.0.1", model_port))

    async def connect(_, host):
        asked.add(host)
        return await asyncio.open_connection(*front.sockets[0].getsockname())

    folder, asked, model_port = tmp_path_factory.mktemp("tls"), set(), urlsplit(stable.model.url).port
    front = await asyncio.start_server(forward, "127.0.0.1", ssl=server_context(folder))
    monkeypatch.setattr(proxy.EgressProxy, "_connect", connect)
    trust = dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(folder / "root.pem"))
    agent = {"base_url": f"https://{HOST}", "env": stable.agent.get("env", {}) | trust}
    try:
        outcome = await stable.start(agent, environment={"mounts": (folder,)})
    finally:
        front.close()

    assert (outcome.kind, outcome.failure, outcome.refused_hosts) == ("done", None, ())
    assert asked == {(HOST, 443)}
