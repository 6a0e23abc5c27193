import re

import pytest

from dispatch.runner.gateway.hosts import Host

FETCH = """import http.client, os, sys, urllib.request
way, address = sys.argv[1:]
try:
    if way == "usual":
        print(urllib.request.urlopen(f"http://{address}/?a=1").read().decode())
    else:
        connection = http.client.HTTPConnection(os.environ["https_proxy"][7:] if way == "tunnel" else address)
        if way == "tunnel":
            connection.set_tunnel(address)
        connection.request("GET", "/")
        print(connection.getresponse().read().decode())
except OSError:
    print("refused")
"""


def fetching(*requests):
    return "; ".join(f"python3 -IS -c '{FETCH}' {way} {address}" for way, address in requests)


async def test_the_agent_reaches_the_model_and_the_named_hosts_only(yard, web):
    model, named, unnamed = web(), web().replace("127.0.0.1", "localhost"), web()
    requests = [
        (way, address) for address in (model, named, unnamed) for way in ("direct", "usual", "tunnel")
    ]

    outcome = await yard.done(fetching(*requests), base_url=f"http://{model}/v1", hosts=[named])

    assert outcome.text.split() == ["served"] * 6 + ["refused"] * 3


async def test_a_refused_host_is_reported_with_the_line_that_allows_it(yard, web):
    server = web("127.0.0.2")
    script = fetching(("usual", server), ("tunnel", server))

    refused = await yard.done(script, hosts=["localhost:1"])
    allowed = await yard.done(script, hosts=["localhost:1", server])

    assert (refused.text.split(), refused.refused_hosts) == (["refused"] * 2, (server,))
    assert f'hosts = ["localhost:1", "{server}"]' in yard.transcript
    assert (allowed.text.split(), allowed.refused_hosts) == (["served"] * 2, ())


async def test_a_host_with_no_port_allows_every_port(yard, web):
    assert (await yard.done(fetching(("direct", web())), hosts=["localhost"])).text == "served"


async def test_setup_has_the_network_and_verify_does_not(yard, web):
    script = f"echo answer:$({fetching(('direct', web()))})"

    await yard.done("touch work", setup=script, verify=script)

    assert re.findall(r"answer:(\w+)", yard.transcript) == ["served", "refused"]


@pytest.mark.parametrize("ending", ["", " & until test -f ~/bound; do sleep 0.02; done"])
async def test_the_agent_and_verify_each_have_a_service_whose_files_are_not_committed(yard, ending):
    counter = """import socket, os
open("service.pid", "w")
server = socket.create_server(("127.0.0.1", 5432))
open(os.path.expanduser("~/bound"), "w")
for count in b"12":
    server.accept()[0].send(bytes([count]))"""
    ask = (
        """python3 -IS -c 'import socket; print(socket.create_connection(("localhost", 5432)).recv(1)[0])'"""
    )

    outcome = await yard.done(
        f"{ask} >work", services=[f"python3 -IS -c '{counter}'{ending}"], verify=f"test $({ask}) = 49"
    )

    assert (await yard.changed(outcome), await yard.read(outcome, "work")) == ({"work"}, "49\n")


@pytest.mark.parametrize(
    ("rule", "target", "allowed"),
    [
        ("example.com", "example.com:22", True),
        (" Example.COM. ", "example.com:443", True),
        ("https://example.com/simple/", "example.com:443", True),
        ("https://example.com", "example.com:22", False),
        ("example.com:443", "example.com:80", False),
        ("example.com", "a.example.com:443", False),
        ("*.example.com", "a.b.example.com:443", True),
        ("*.example.com", "badexample.com:443", False),
        ("*.example.com", "example.com:443", False),
        ("bücher.example", "xn--bcher-kva.example:443", True),
        ("::1", "localhost:80", True),
    ],
)
def test_what_a_hosts_entry_allows(rule, target, allowed):
    assert Host.parse(rule).covers(Host.parse(target)) is allowed


@pytest.mark.parametrize(
    "text", ["", "*", "a b", "example.com:port", "example.com:99999", "a.com,b.com", "`x`"]
)
def test_what_is_no_host_is_refused(text):
    with pytest.raises(ValueError, match="is not a host"):
        Host.parse(text)
