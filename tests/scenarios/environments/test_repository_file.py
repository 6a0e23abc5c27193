"""Settings that a repository's writers keep in `.github/hostler.toml`."""

import pytest

from tests.model import Shell
from tests.scenarios.environments.test_base import pull_of
from tests.scenarios.landing.stories import said_on

FILE = ".github/hostler.toml"
GOOD = 'base = "develop"\nsetup = "echo $COLOUR >~/prepared"\n\n[env]\nCOLOUR = "green"\n'


async def problems(world):
    return (await world.api.get("/api/status")).json()["problems"]


async def test_the_next_run_follows_a_file_that_no_webhook_told_of(world):
    await world.repo.commit({FILE: 'setup = "exit 1"\n'}, branch="develop")
    world.github.faults.drop_webhooks = True
    await world.repo.commit({FILE: GOOD})
    await world.settle()
    world.github.faults.drop_webhooks = False
    world.model.script(Shell("cp ~/prepared colour.txt"))

    issue = await world.approve()
    await world.settle()

    assert pull_of(issue).base == "develop"
    assert await world.repo.read("colour.txt", pull_of(issue).head) == "green\n"


async def test_a_broken_file_keeps_the_last_good_one_and_is_named_until_it_is_mended(world):
    await world.repo.commit({"a.txt": "a"}, branch="develop")
    await world.repo.commit({FILE: GOOD})
    await world.settle()
    await world.repo.commit({FILE: 'base = "main"\nlanding = "merge"\n'})
    await world.settle()
    await world.repo.rename("service")
    await world.settle()
    await world.restart()

    [problem] = await problems(world)
    assert (
        "acme/service is broken, so its last good version is in use: .github/hostler.toml, line 2" in problem
    )
    first = await world.approve()
    await world.settle()
    second = await world.approve()
    await world.settle()
    assert [pull_of(each).base for each in (first, second)] == ["develop", "develop"]
    assert "line 2: landing: a repository cannot set this" in said_on(first)
    assert "line 2" not in said_on(second)

    world.github.faults.drop_webhooks = True
    await world.repo.commit({FILE: None})
    await world.advance(121)
    assert await problems(world) == []
    assert world.dispatcher.settings().project("acme/service").base is None


@pytest.mark.config(projects={"acme/app": {"active": False}})
async def test_branches_are_read_only_after_a_push_even_one_that_a_stopped_server_missed(world):
    def reads():
        return sum("/git/ref/" in call.path for call in world.github.calls)

    await world.approve()
    await world.advance(121)
    before = reads()
    await world.restart()
    await world.advance(600)
    assert reads() == before

    await world.stop()
    world.github.faults.drop_webhooks = True
    await world.repo.commit({FILE: 'plans = "together"\n'})
    await world.start()
    await world.advance(61)
    assert reads() == before + 1
    assert world.dispatcher.settings().project("acme/app").plans == "together"


async def test_nothing_starts_on_a_guessed_base_while_the_first_version_is_broken(world):
    await world.repo.commit({"a.txt": "a"}, branch="develop")
    await world.repo.commit({FILE: 'base = "develop"\nlanding = "merge"\n'})
    issue = await world.approve()
    await world.advance(600)

    assert world.model.prompts == []
    assert "line 2: landing: a repository cannot set this" in said_on(issue)
    assert "a writer can mend that file" in (await world.api.get("/api/status")).text

    await world.repo.commit({FILE: 'base = "develop"\n'})
    await world.settle()
    assert pull_of(issue).base == "develop"
