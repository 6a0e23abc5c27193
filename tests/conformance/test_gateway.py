"""The real programs behind the model gateway."""

import contextlib
import json
import re
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from tests.conformance.install import opencode
from tests.conformance.stable import KEY
from tests.folders import contents_under
from tests.model import Call, Fail, Hold, Say, Shell, Spend, Work, anthropic, openai
from tests.runner.internet import open_internet

MANUAL = Path(__file__).parents[2] / "docs/agents.md"
CALLER = """
import glob, json, re, sys, urllib.error, urllib.request
seen = b""
for path in glob.glob("/proc/*/environ") + glob.glob("/proc/*/cmdline"):
    try:
        seen += open(path, "rb").read()
    except OSError:
        pass
token = re.search(rb"sk-hostler-\\w+", seen)[0].decode()
for more in map(json.loads, sys.argv[2:]):
    body = {"model": "claude-sonnet-4-6", "messages": [{"role": "user", "content": "A favour"}]} | more
    request = urllib.request.Request(sys.argv[1], json.dumps(body).encode(), {"x-api-key": token})
    try:
        print("status", urllib.request.urlopen(request).status)
    except urllib.error.HTTPError as error:
        print("status", error.status)
"""


def refusals(run):
    return [step for step in run.texts("step") if step.startswith("Refused")]


def manuals_credential(name):
    blocks = re.findall(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    return next(tomllib.loads(block) for block in blocks if f"[credentials.{name}]" in block)["credentials"][
        name
    ]


async def borrowed(stable, token):
    """What another Run on the same Credential is told when it calls the model with this token."""
    shell = f"exec env -i BORROWED={token} python3 caller.py $HOSTLER_BASE_URL/v1/messages {{}}"
    other = {"harness": "command", "command": ["sh", "-c", shell]}
    return (await stable.start(other, workspace="another", branch="hostler/issue-13")).text


def readable_by(processes):
    """Their variables and command lines, and the files that they could have written."""
    for process in processes:
        with contextlib.suppress(psutil.Error, OSError):
            yield f"{process.environ()} {process.cmdline()}".encode()
    root = Path(f"/proc/{processes[-1].pid}/root")
    for top in ("sandbox", "tmp", "var/tmp", "dev/shm"):
        yield from contents_under(root / top).values()


async def test_the_model_sees_the_key_the_sandbox_has_none_and_its_shell_is_held_to_the_same_rules(stable):
    await stable.commit({"caller.py": CALLER})
    own, remote = {"tools": [{"name": "own"}]}, {"tools": [{"type": "web_fetch_20250910", "name": "a"}]}
    shell = f"python3 caller.py {stable.model.url}/v1/messages '{json.dumps(own)}' '{json.dumps(remote)}'"
    stable.model.script(Spend(3), Say("Granted."), text="A favour")
    stable.model.script(Shell(shell), hold := Hold())
    run = stable.start()
    prompt = await run.during(hold.reached())
    found = b"\n".join(readable_by(stable.processes()))
    token = re.search(rb"sk-hostler-\w{48}", found)[0].decode()
    while_it_runs = await borrowed(stable, token)
    hold.release()
    outcome = await run

    assert [while_it_runs, await borrowed(stable, token)] == ["status 401"] * 2
    assert (b"sk-hostler-" in found, b"A favour" in found, KEY.encode() in found) == (True, True, False)
    assert {request.key for request in stable.model.requests} == {KEY}
    assert re.findall(r"status (\d+)", prompt.outputs[0]) == ["200", "400"]
    assert outcome.cost_usd == pytest.approx(3, abs=0.01)


async def test_a_final_answer_that_crosses_the_budget_is_kept(stable):
    stable.model.script(Work(), Spend(2), Say("Title: Just in time"))
    outcome = await stable.start(budget_usd=1)

    assert (outcome.kind, outcome.title) == ("done", "Just in time")
    assert outcome.cost_usd == pytest.approx(2, abs=0.01)


async def test_compaction_passes(stable, monkeypatch):
    protocol = openai if stable.agent["harness"] == "codex" else anthropic
    summaries, read = [], protocol.read

    def read_and_summarise(headers, raw):
        request = read(headers, raw)
        if re.search(r"(?i)summar(y|i[sz]e)", str(request.messages[-1:])):
            monkeypatch.setattr(protocol, "INPUT_TOKENS", 100)
            summaries.append(request)
            request.aside = True
        return request

    monkeypatch.setattr(protocol, "INPUT_TOKENS", 990_000)  # so the program takes its context to be full
    monkeypatch.setattr(protocol, "read", read_and_summarise)
    stable.model.script(*[Shell("seq 3000")] * 4)
    run = stable.start(budget_usd=1000)
    outcome = await run

    assert summaries
    assert (outcome.kind, refusals(run)) == ("done", [])


@pytest.mark.parametrize(
    ("harness", "status", "code"),
    [
        ("claude", 529, "provider_down"),
        ("codex", 403, "key_refused"),
        ("codex", 503, "provider_down"),
        ("acp", 500, "provider_down"),
    ],
)
async def test_a_providers_failure_is_named_however_long_the_program_would_retry(
    stable, monkeypatch, status, code
):
    monkeypatch.setattr("dispatch.runner.harness.provider.PATIENCE", 0)
    stable.model.faults[KEY] = Fail(status)

    assert (await stable.start()).failure.code == code


@pytest.mark.parametrize("harness", ["claude", "codex"])
async def test_a_program_on_its_makers_own_address_passes_and_needs_nothing_else(
    stable, tmp_path, monkeypatch
):
    await stable.commit({"large.txt": "A line of words to be counted.\n" * 6000})
    reading = [Call("Read", {"file_path": "large.txt"})] if stable.agent["harness"] == "claude" else []
    stable.model.script(*reading, Work())
    async with open_internet(tmp_path / "internet", monkeypatch) as internet:
        internet.sites = dict.fromkeys(
            ["api.anthropic.com", "api.openai.com"], urlsplit(stable.model.url).port
        )
        run = stable.start({"base_url": None, "model": None, "prices": None})
        outcome = await run

    assert (outcome.kind, outcome.refused_hosts, refusals(run)) == ("done", (), [])
    assert not [step for step in run.texts("step") if "No price" in step]
    assert {request.key for request in stable.model.requests} == {KEY}
    assert outcome.cost_usd > 0


@pytest.mark.parametrize("harness", ["claude"])
async def test_claude_code_fetches_a_listed_host(stable, tmp_path, monkeypatch):
    stable.model.script(Call("WebFetch", {"url": "https://docs.test/page", "prompt": "What is there?"}))
    async with open_internet(tmp_path / "internet", monkeypatch) as internet:
        outcome = await stable.start(environment={"hosts": ["docs.test"]})

    assert (internet.requests, outcome.refused_hosts) == ([("GET", "docs.test", "/page")], ())


@pytest.mark.parametrize("harness", ["acp"])
@pytest.mark.parametrize(
    "key", [{"key_file": None}, {"key_env": None}], ids=["as written", "with a key file"]
)
async def test_the_manuals_acp_credential_works(stable, tmp_path, monkeypatch, key):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("PATH", str(opencode().parent), prepend=":")
    stable.model.script(Spend(1), Work())
    async with open_internet(tmp_path / "internet", monkeypatch) as internet:
        internet.sites["api.anthropic.com"] = urlsplit(stable.model.url).port
        run = stable.start(manuals_credential("opencode") | key)
        outcome = await run

    assert (outcome.kind, refusals(run)) == ("done", [])
    assert {request.key for request in stable.model.requests} == {KEY}
    assert outcome.cost_usd == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("harness", ["command"])
async def test_the_manuals_command_credential_needs_no_key_and_no_endpoint(stable):
    program = stable.folder / "mine"
    program.write_text("""#!/bin/sh\necho 'hostler-report: {"cost_usd": 0.42}' >&2; echo "$1" """)
    program.chmod(0o755)
    mine = manuals_credential("mine")
    mine["command"][0] = str(program)
    outcome = await stable.start(mine | {"key_file": None, "base_url": None})

    assert (outcome.text, outcome.cost_usd) == ("--quiet", 0.42)


@pytest.mark.parametrize("harness", ["command"])
async def test_with_no_sandbox_the_gateways_address_still_serves(stable):
    outcome = await stable.start(environment={"sandbox": "none"})

    assert (outcome.kind, {request.key for request in stable.model.requests}) == ("done", {KEY})
