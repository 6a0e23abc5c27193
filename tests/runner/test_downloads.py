"""What each kind of sandbox can reach, tried with real clients against a registry of the tests' own."""

import gzip
import os
import sys
from pathlib import Path

import certifi
import pytest

from dispatch.runner.gateway.downloads import FETCH_TYPE, body_limit, is_git_fetch
from dispatch.runner.gateway.hosts import Host, allowing_line
from dispatch.runner.gateway.network import ProjectNetwork
from dispatch.runner.gateway.rules import NetworkRules, scopes_of
from dispatch.runner.sandbox import view
from dispatch.runner.sandbox.running import SandboxSpec, open_sandbox
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import EnvironmentSpec
from tests.runner import toolchains
from tests.runner.internet import open_internet
from tests.runner.yard import git, new_repo

ASK = """import sys, urllib.error, urllib.request
for request in sys.argv[1:]:
    method, url, *headers = request.split()
    data = b"package" if method in ("PUT", "POST") or "Body:yes" in headers else None
    try:
        asked = urllib.request.Request(url, data, dict(each.split(":") for each in headers), method=method)
        print(urllib.request.urlopen(asked).status)
    except urllib.error.HTTPError as error:
        print(error.code)
    except OSError as error:
        print(str(error).partition("failed: ")[2][:3] or error)
"""


def asking(*requests):
    """Prints the status of each request, or that of its tunnel."""
    return f"python3 -IS -c '{ASK}' " + " ".join(f"'{request}'" for request in requests)


@pytest.fixture
async def internet(tmp_path, monkeypatch):
    async with open_internet(tmp_path / "internet", monkeypatch) as internet:
        yield internet


@pytest.fixture
def project(tmp_path):
    """Gives a Project's network anew, as each Run gets it."""

    def network(project_id=1, learns=True, **settings):
        environment = EnvironmentSpec(**settings)
        return ProjectNetwork(tmp_path, project_id, environment, Secrets(), lambda _: None, learns=learns)

    return network


@pytest.fixture
def inside(tmp_path):
    async def run(proxy, script):
        home = tmp_path / "home"
        home.mkdir(exist_ok=True)
        shown = view.build((), [home], ())
        env = {"PATH": view.search_path(shown, ())}
        spec = SandboxSpec(
            view=shown, proxy=proxy, cwd=home, home=home, scratch=tmp_path / "scratch", env=env
        )
        async with open_sandbox(spec) as sandbox, sandbox.launch(["/bin/sh", "-ec", script], {}) as child:
            return b"".join(await child.communicate()).decode().split()

    return run


async def test_an_agent_adds_a_python_dependency_and_verify_has_it(yard, internet):
    pip = f"{sys.executable} -m pip install --disable-pip-version-check --index-url https://index.test/simple"

    outcome = await yard.done(
        f"echo left >requirements.txt; {pip} --target $TMPDIR/tried left",
        setup="",
        verify=f"{pip} --no-cache-dir -t $TMPDIR/lib -r requirements.txt; cd $TMPDIR/lib; python3 -m left",
        downloads=["index.test", "files.test"],
        mounts=[Path(sys.prefix)],
    )

    assert (outcome.verified, outcome.refused_hosts) == (True, ())
    assert ("GET", "files.test", "/left-1.0-py3-none-any.whl") in internet.requests


async def test_an_agent_installs_with_npm_and_cannot_publish(yard, internet):
    npmrc = (
        "registry=https://index.test/npm/\\n//index.test/npm/:_authToken=theirs\\nupdate-notifier=false\\n"
    )
    script = f"""cd $TMPDIR; printf '{npmrc}' >.npmrc
        echo '{{"name": "loot", "version": "2.0.0"}}' >package.json
        npm install left >&2; node -p 'require("left").ok'; npm publish >&2 || echo refused"""

    outcome = await yard.done(script, downloads=["index.test", "files.test"], mounts=[toolchains.node()])

    assert outcome.text.split() == ["1", "refused"]
    assert {method for method, _, _ in internet.requests} == {"GET"}
    assert "Refused to send anything to index.test" in yard.transcript
    assert outcome.refused_hosts == ()


@pytest.mark.parametrize("protocol", [0, 2])
async def test_git_fetches_and_cannot_push(internet, project, inside, protocol):
    repo = new_repo(internet.folder / "git/library", {"a": "fetched\n"})
    for number in range(30):  # enough for git to compress its request
        git(repo, "tag", "-am", "A release", f"v{number}")
    script = f"""git -c protocol.version={protocol} clone -q https://forge.test/git/library; cd library; cat a
        git push -q origin HEAD:refs/heads/loot 2>/dev/null || echo refused"""

    assert await inside(project(downloads=["forge.test"]).for_work(), script) == ["fetched", "refused"]
    assert git(repo, "branch", "--list", "loot") == ""
    assert any(headers["content-encoding"] for headers in internet.registry.headers)


async def test_only_reads_reach_a_download_host(internet, project, inside):
    reads = ["GET https://index.test/a", "HEAD https://index.test/a", "GET http://index.test/a"]
    writes = [
        "PUT https://index.test/a",
        "POST http://index.test/a",
        "DELETE https://index.test/a",
        "GET https://index.test/a Body:yes",
        "GET https://index.test/a?_method=PUT",
        f"POST https://index.test/a/git-upload-pack Content-Type:{FETCH_TYPE.decode()}",
        "GET https://index.test:8443/a",
    ]
    rerouted = "GET https://index.test/a Host:other.test X-HTTP-Method-Override:PUT Upgrade:websocket"

    said = await inside(project(downloads=["index.test"]).for_work(), asking(*reads, *writes, rerouted))

    assert said == ["200"] * len(reads) + ["403"] * len(writes) + ["200"]
    assert [request[:2] for request in internet.requests] == [
        (m, "index.test") for m in ("GET", "HEAD", "GET", "GET")
    ]
    assert not {"upgrade", "x-http-method-override"} & {
        name.lower() for name in internet.registry.headers[-1]
    }


async def test_a_write_that_follows_a_read_on_one_connection_is_refused(internet, project, inside):
    script = """python3 -IS -c 'import http.client, os
tunnel = http.client.HTTPSConnection(os.environ["https_proxy"][7:])
tunnel.set_tunnel("index.test")
for method in ("GET", "GET", "PUT"):
    tunnel.request(method, "/a")
    answer = tunnel.getresponse()
    answer.read()
    print(answer.status)'"""

    assert await inside(project(downloads=["index.test"]).for_work(), script) == ["200", "200", "403"]
    assert internet.asked == ["index.test:443"]


async def test_the_hosts_that_setup_used_are_remembered_for_that_project_alone(internet, project, inside):
    both = asking("GET https://used.test/", "GET https://named.test/", "GET https://other.test/")
    first = project()
    assert await inside(first.for_setup(), asking("POST https://used.test/")) == ["200"]
    first.learn(
        ["https://user:word@Named.test/left.tgz", "http://other.test/", "https://192.0.2.1/", "*.test", "a b"]
    )

    later = project()
    assert await inside(later.for_work(), both) == ["200", "200", "403"]
    assert 'hosts = ["other.test"]' in later.advice()
    assert await inside(project(2).for_work(), both) == ["403"] * 3
    assert await inside(project(learns=False).for_work(), both) == ["403"] * 3
    assert await inside(project(downloads=[]).for_work(), both) == ["403"] * 3
    assert await inside(project(downloads=["other.test"]).for_work(), both) == ["403", "403", "200"]


async def test_setup_reaches_public_names_by_https_only(internet, project, inside, web):
    internet.addresses["loop.test"] = "127.0.0.1"
    urls = ["https://any.test/", "http://any.test/", "https://any.test:8443/", "https://loop.test/"]

    said = await inside(project(private_downloads=True).for_setup(), asking(*(f"GET {url}" for url in urls)))

    assert said == ["200", "403", "403", "403"]
    assert internet.asked == ["any.test:443"]


async def test_a_private_name_is_refused_with_the_line_that_allows_it(yard, internet):
    script = asking("GET https://mirror.internal/")

    refused = await yard.done(script, downloads=["mirror.internal"])
    allowed = await yard.done(script, downloads=["mirror.internal"], private_downloads=True)

    assert (refused.text, refused.private_hosts, allowed.text) == ("403", ("mirror.internal",), "200")
    assert "give the Project: private_downloads = true" in yard.transcript


async def test_a_download_host_must_prove_its_name(yard, internet):
    internet.untrusted.add("index.test")

    outcome = await yard.done(asking("GET https://index.test/"), downloads=["index.test"])

    assert (outcome.text, internet.requests) == ("502", [])
    assert "certificate verify failed" in yard.transcript


async def test_node_trusts_the_machines_own_authority_without_loading_the_usual_ones(yard, internet):
    store = Path(os.environ["SSL_CERT_FILE"])
    store.write_text(store.read_text() + certifi.contents())
    connect = """
        const shake = (_, socket) => tls.connect({socket, servername: "listed.test"}, () => process.exit());
        http.request(process.env.HTTPS_PROXY, {method: "CONNECT", path: "listed.test:443"})
            .on("connect", shake).end()"""

    outcome = await yard.done(
        f"node -e '{connect}' && grep -c BEGIN $NODE_EXTRA_CA_CERTS",
        hosts=["listed.test"],
        mounts=[toolchains.node()],
    )

    assert (outcome.text.strip(), internet.asked) == ("2", ["listed.test:443"])  # the Machine's and Hostler's


async def test_listed_hosts_and_the_operators_setup_use_the_machines_proxy_and_authorities(yard, internet):
    outcome = await yard.done(
        asking("PUT https://listed.test/a", "POST http://listed.test/b"),
        setup=f"test $({asking('PUT https://any.test/c')}) = 200",
        hosts=["listed.test"],
    )

    assert outcome.text.split() == ["200", "200"]
    assert internet.asked == ["any.test:443", "listed.test:443", "listed.test:80"]


@pytest.mark.parametrize(
    ("name", "addresses", "scope"),
    [
        *(
            ("a.test", [address], "internal")
            for address in ("127.0.0.9", "::1", "::ffff:127.0.0.1", "0.0.0.0")
        ),
        *(("a.test", [address], "internal") for address in ("169.254.1.1", "fe80::1", "64:ff9b::7f00:1")),
        *(
            ("a.test", [address], "private")
            for address in ("10.1.2.3", "172.16.0.1", "192.168.0.1", "fd00::1")
        ),
        *(("a.test", [address], "private") for address in ("100.64.0.1", "::ffff:10.0.0.1", "2002:a00:1::")),
        ("a.test", ["93.184.215.14", "10.0.0.1"], "private"),
        ("a.test", ["93.184.215.14", "2606:2800::1"], None),
        ("a.test", [], None),
        ("mirror", [], "private"),
        ("a.localhost", [], "internal"),
    ],
)
@pytest.mark.parametrize("access", ["public", "download"])
def test_which_addresses_are_refused(name, addresses, scope, access):
    scopes = scopes_of(name, addresses)

    assert NetworkRules().forbidden(access, scopes) == scope
    assert NetworkRules(private_downloads=True).forbidden(access, scopes) == (
        scope if scope == "internal" else None
    )
    assert NetworkRules().forbidden("listed", scopes) is None


@pytest.mark.parametrize("name", ["192.0.2.1", "[2001:db8::1]", "3221225985", "0xc0.0x201", "*.test"])
def test_setup_reaches_no_host_by_its_address(name):
    assert NetworkRules(any_public_host=True).access(Host.parse(f"{name}:443"), tunnel=True) is None


@pytest.mark.parametrize(
    "target",
    [
        b"/upload?/git-upload-pack",
        b"/upload;/git-upload-pack",
        b"/upload%3F/git-upload-pack",
        b"/a/git-receive-pack",
    ],
)
def test_a_post_that_only_ends_like_gits_fetch_is_no_download(target):
    assert body_limit(b"POST", target) is None


def test_a_fetch_holds_gits_packets_and_nothing_else():
    plain, packed = (
        [(b"Content-Type", FETCH_TYPE)],
        [(b"Content-Type", FETCH_TYPE), (b"Content-Encoding", b"gzip")],
    )
    fetch = b"0012command=fetch\n00010009done\n0000"

    assert is_git_fetch(plain, fetch)
    assert is_git_fetch(packed, gzip.compress(fetch))
    assert not is_git_fetch(plain, fetch + b"a package")
    assert not is_git_fetch(packed, gzip.compress(fetch) + b"a package")
    assert not is_git_fetch([(b"Content-Type", b"multipart/form-data")], fetch)


def test_the_allowing_lines_keep_a_private_mirror_read_only():
    lines = allowing_line(["a.test"], ["b.test", "mirror.test"], ["mirror.test"])

    assert lines == 'hosts = ["a.test", "b.test"]\nprivate_downloads = true'
