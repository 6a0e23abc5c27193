"""An agent adds a dependency, from a registry of the tests' own."""

import pytest

from tests.model import Say, Shell, Write
from tests.runner.internet import open_internet
from tests.scenarios.landing.stories import IN_REVIEW, STOPPED, noticed, said_on, the_check
from tests.scenarios.plans.stories import plan_of, plan_pulls, runs, say

INSTALL = """import io, urllib.request, zipfile
for name in open("deps.txt").read().split():
    wheel = urllib.request.urlopen(f"https://files.test/{name}-1.0-py3-none-any.whl").read()
    zipfile.ZipFile(io.BytesIO(wheel)).extractall("deps")
"""
PROJECT = {
    "setup": "mkdir deps; python3 -IS install.py",
    "setup_files": ["deps.txt"],
    "verify": "for name in $(cat deps.txt); do test -f deps/$name.py; done",
}
pytestmark = pytest.mark.repos("acme/app")


@pytest.fixture(autouse=True)
async def registry(world, tmp_path, monkeypatch):
    await world.repo.commit({"install.py": INSTALL, "deps.txt": ""})
    async with open_internet(tmp_path / "internet", monkeypatch) as internet:
        yield internet


@pytest.mark.config(defaults=PROJECT | {"downloads": []})
async def test_a_forbidden_download_stops_after_one_run_and_retry_goes_on_from_the_work(world, registry):
    world.model.script(Write("deps.txt", "left\n"), Say("Added it."))
    world.model.script(Say("The task needs it."), text="the sandbox refuses files.test")
    issue = await world.approve()
    await world.advance(200)

    assert (issue.labels, runs(world, issue), registry.requests) == (STOPPED, [2], [])
    assert "needs files.test" in said_on(issue)
    assert 'downloads = ["files.test"]' in said_on(issue)

    await world.configure(defaults=PROJECT | {"downloads": ["files.test"]})
    world.model.script(Say("It is all there."))
    await issue.comment("/retry")
    await noticed(world)

    assert issue.labels == IN_REVIEW
    assert await world.repo.read("deps.txt", issue.pull_request.head) == "left\n"


@pytest.mark.parametrize("output", ["", "1 failed, 403 passed", "test_tunnel: assert 403 == 200"])
async def test_a_refusal_that_is_not_why_verify_fails_leaves_the_attempts(world, output):
    verify = f"python3 -IS install.py 2>/dev/null; echo '{output}'; false"
    await world.configure(defaults={"verify": verify, "setup": ""})
    world.model.script(Write("deps.txt", "left\n"), Say("Added it."))
    world.model.script(Say("It looks right."), text="must pass")
    issue = await world.approve()
    await world.settle()

    assert "Refused a connection to files.test" in (await world.cli("task", "logs", str(issue.ref))).out
    assert issue.labels != STOPPED
    assert "the sandbox refuses" not in world.model.prompts_for(issue.ref)[1].text


@pytest.mark.config(defaults=PROJECT | {"downloads": ["files.test"]})
async def test_a_later_child_and_the_plans_verify_have_a_dependency_that_a_child_added(world):
    plan, (first, second) = await plan_of(world, [], [0])
    world.model.script(Write("deps.txt", "left\n"), Say("Added it."), issue=first.ref)
    world.model.script(Shell("cp deps/left.py seen.txt"), Say("Used it."), issue=second.ref)
    await say(world, plan, "/dispatch together")

    [pull] = plan_pulls(world, plan)
    assert await world.repo.read("seen.txt", pull.head) == "NAME = 'left'\n"
    assert (pull.draft, runs(world, first, second)) == (False, [1, 1])
    assert "passed" in the_check(pull).summary
