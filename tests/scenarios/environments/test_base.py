"""Projects whose work starts from and lands on a branch other than the default one."""

import pytest

from tests.model import Shell

on_develop = pytest.mark.config(defaults={"base": "develop", "landing": "merge", "checks": ["ci"]})


def pull_of(issue):
    """GitHub links a pull request to its Issue only when it goes into the default branch."""
    return [pull for pull in issue.repo.pulls if pull.head == f"hostler/issue-{issue.number}"][-1]


@on_develop
async def test_a_chain_of_three_lands_on_develop_each_on_its_blockers_code(world):
    issues = []
    main = await world.repo.head()
    await world.repo.commit({"steps.txt": "develop\n"}, branch="develop")
    for step in range(3):
        issue = await world.open_issue(f"Step {step}", f"Blocked by #{issues[-1].number}" if issues else "")
        world.model.script(
            Shell(f"echo {step} after $(tail -1 steps.txt | cut -c1) >>steps.txt"), issue=issue.ref
        )
        issues.append(issue)
    for issue in issues:
        await issue.label("ready-for-agent")

    for issue in issues:
        await world.settle()
        assert pull_of(issue).base == "develop"
        await pull_of(issue).check("ci")
        await world.settle()
        assert issue.state == "closed"

    assert await world.repo.read("steps.txt", "develop") == "develop\n0 after d\n1 after 0\n2 after 1\n"
    assert await world.repo.head() == main


@on_develop
async def test_a_base_that_does_not_exist_holds_the_project_until_it_is_pushed(world):
    issue = await world.approve()
    await world.settle()
    assert not world.model.prompts
    assert 'its base "develop" is no branch' in (await world.api.get("/api/queue")).text.replace("\\", "")

    await world.repo.commit({"a.txt": "a"}, branch="develop")
    await world.settle()
    assert pull_of(issue).base == "develop"
