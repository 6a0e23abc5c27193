"""Environments on one Machine: prepared once, copied for each Run, and never changed by an agent."""

import asyncio
import json
import sys

import pytest

from tests.runner import toolchains
from tests.runner.internet import open_internet
from tests.runner.yard import Yard, commit, git, marked_processes
from tests.world.waiting import until

SETUP = "mkdir -p deps; cp deps.txt deps/installed; cp deps.txt ~/cache"
WRITTEN = {"setup": SETUP, "setup_files": ("deps.txt",)}


@pytest.fixture(params=["overlay", "copy"])
def either_yard(request, yard):
    if request.param == "copy":
        yard.runner.overlays.result = False
    commit(yard.origin, {"deps.txt": "one\n", "src/a.txt": "a\n"})
    return yard


@pytest.fixture
async def internet(tmp_path, monkeypatch):
    async with open_internet(tmp_path / "internet", monkeypatch) as internet:
        yield internet


def preparations(yard):
    return yard.transcript.count("Preparing the Environment")


def node_project(*dependencies):
    manifest = {
        "name": "app",
        "scripts": {"test": "node test.js"},
        "dependencies": dict.fromkeys(dependencies, "1.0.0"),
    }
    return {
        "package.json": json.dumps(manifest),
        "test.js": "".join(f"require('{name}')\n" for name in dependencies),
        ".npmrc": "registry=https://index.test/npm/\nfetch-retries=0\n",
    }


async def test_nothing_that_a_run_writes_reaches_the_next_or_another_project(either_yard):
    yard, look = either_yard, "cat deps/installed ~/cache; ls deps"
    spoil = "echo spoilt | tee deps/installed deps/extra ~/cache; git mv src lib"
    await yard.done(spoil, **WRITTEN)
    commit(yard.origin, {"README.md": "Not a dependency.\n"})

    assert (await yard.done(look, workspace="two", **WRITTEN)).text.split() == ["one", "one", "installed"]
    assert preparations(yard) == 1

    await yard.mirrors.of(2).ensure(yard.remote, yard.base)
    other = await yard.done(look, workspace="three", project_id=2, **WRITTEN)
    assert other.text.split() == ["one", "one", "installed"]
    assert preparations(yard) == 2


async def test_a_run_that_is_paused_during_renewals_resumes_with_only_its_own_changes(either_yard):
    yard, first = either_yard, either_yard.base
    running = await yard.busy("echo mine >mine.txt; $WAIT", **WRITTEN)
    yard.stop.set()
    paused = await running
    for version in ("two", "three", "four"):
        commit(yard.origin, {"deps.txt": f"{version}\n"})
        await yard.done("", kind="prepare", workspace="renewal", **WRITTEN)

    resumed = await yard.done("cat deps/installed", start=paused.head, fork=first, **WRITTEN)

    assert resumed.text == "one"
    assert await yard.changed(resumed) == {"mine.txt"}
    assert (await yard.done("cat deps/installed", workspace="two", **WRITTEN)).text == "four"
    assert preparations(yard) == 4


async def test_a_kill_during_a_preparation_leaves_nothing_half_made_in_use(yard, tmp_path):
    (gate := tmp_path / "gate").mkdir()
    setup = f"echo half >made; [ -e {gate}/open ] || sleep {yard.mark}; echo whole >>made"
    order = await yard.order("cat made", setup=setup, mounts=[gate])
    server = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.runner.server", yard.data, order.model_dump_json()),
        stdout=asyncio.subprocess.DEVNULL,
    )
    await until(lambda: marked_processes(yard.mark))
    server.kill()
    await server.wait()
    await until(lambda: not marked_processes(yard.mark))
    (gate / "open").touch()

    again = Yard(tmp_path)
    await again.runner.probe()
    assert (await again.done("cat made", setup=setup, mounts=[gate])).text.split() == ["half", "whole"]
    await again.idle()
    assert len(list(yard.data.glob("*/**/made"))) == (1 if again.runner.overlays.result else 2)


async def test_an_agent_adds_a_dependency_from_the_hosts_that_a_found_setup_used(yard, internet):
    commit(yard.origin, node_project("left"))
    script = """npm install right >&2; echo "require('right')" >>test.js
        npm publish >&2 || echo unpublished
        npm view --registry https://other.test/npm/ left >&2 || echo kept in"""

    outcome = await yard.done(script, mounts=[toolchains.node()])

    assert outcome.text.split("\n") == ["unpublished", "kept in"]
    assert (outcome.verified, outcome.verify_command) == (True, "npm test")
    assert await yard.changed(outcome) == {"package.json", "package-lock.json", "test.js"}
    assert {(method, host) for method, host, _ in internet.requests} == {
        ("GET", "index.test"),
        ("GET", "files.test"),
    }
    assert outcome.refused_hosts == ("other.test",)


@pytest.mark.parametrize("setup", [None, "npm run postinstall"], ids=["found", "the repository's"])
async def test_a_setup_that_the_operator_did_not_write_sees_no_secret(yard, internet, monkeypatch, setup):
    monkeypatch.setenv("TOKEN", "made-up-registry-token")
    scripts = {"postinstall": "echo ${TOKEN:-none} ${KEY:-none} >~/seen"}
    commit(yard.origin, node_project() | {"package.json": json.dumps({"scripts": scripts})})

    outcome = await yard.done(
        "cat ~/seen",
        setup=setup,
        setup_from="repository",
        setup_secrets=["TOKEN"],
        mounts=[toolchains.node()],
    )

    assert outcome.text == "none none"


async def test_a_found_setup_that_fails_holds_nothing_and_a_trial_tries_it_again(yard, internet):
    internet.addresses["index.test"] = "10.0.0.8"
    commit(yard.origin, node_project("left"))

    outcome = await yard.done("touch work", mounts=[toolchains.node()])

    assert "private_downloads = true" in outcome.environment.setup.failure
    assert "Installing the dependencies failed" in yard.prompts[0]
    assert (outcome.verified, internet.asked) == (None, [])

    del internet.addresses["index.test"]
    trial = await yard.done("", kind="trial", workspace="trial", mounts=[toolchains.node()])
    assert (trial.verified, trial.environment.setup.failure) == (True, None)


@pytest.mark.parametrize("setup_from", ["operator", "repository"])
async def test_the_agent_and_a_trial_have_the_programs_that_a_found_verify_has(yard, setup_from):
    commit(yard.origin, {"requirements.txt": "", "test_it.py": ""})
    python = ".venv/bin/python"
    setup = f"mkdir -p .venv/bin; printf '#!/bin/sh\\necho installed' >{python}; chmod +x {python}"

    outcome = await yard.done("touch work; python -m pytest", setup=setup, setup_from=setup_from)
    trial = await yard.done("", kind="trial", workspace="trial", setup=setup, setup_from=setup_from)

    assert (outcome.text, outcome.verified, trial.verified) == ("installed", True, True)


async def test_a_setup_that_cannot_run_twice_does_not_fail_work_that_changes_its_files(either_yard):
    setup, verify = "mkdir deps && cp deps.txt deps/installed", "cmp deps.txt deps/installed && ls src/a.txt"

    outcome = await either_yard.done("echo two >deps.txt", **WRITTEN | {"setup": setup}, verify=verify)

    assert (outcome.verified, len(either_yard.prompts)) == (True, 1)


@pytest.mark.parametrize(("wanted", "installed"), [("two", "two"), ("absent", "one")])
async def test_a_repair_gets_changed_dependencies_from_such_a_setup_or_keeps_the_old(
    either_yard, wanted, installed
):
    yard = either_yard
    commit(yard.origin, {".gitignore": "*.csv\n*.local\n"})
    settings = WRITTEN | {"setup": "mkdir deps; grep -v absent deps.txt >deps/installed"}
    first = await yard.done(f"echo {wanted} >deps.txt; echo mine | tee a.csv a.local a.txt", **settings)

    repair = await yard.done("cat deps/installed a.csv a.local a.txt", pushed=first.head, **settings)

    assert repair.text.split() == [installed, "mine", "mine", "mine"]
    assert await yard.changed(repair) == {"deps.txt", "a.txt"}


async def test_a_checkout_has_the_repositorys_tags(yard):
    git(yard.origin, "tag", "-am", "A release", "v1.2.0")

    outcome = await yard.done("cat ~/version; git describe", setup="git describe >~/version")

    assert outcome.text.split() == ["v1.2.0"] * 2


async def test_an_empty_command_turns_finding_off_and_a_written_setup_learns_no_host(yard, internet):
    commit(yard.origin, node_project("left"))
    script = "touch work; npm view left >&2 || echo closed"

    for setup in ("", "true"):
        outcome = await yard.done(
            script, setup=setup, verify="", mounts=[toolchains.node()], workspace=f"w{setup}"
        )
        assert (outcome.text, outcome.verified, internet.asked) == ("closed", None, [])
