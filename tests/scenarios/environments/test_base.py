"""Projects whose work starts from and lands on a branch other than the default one."""

import pytest

from tests.model import Say, Shell, Write
from tests.scenarios.landing.stories import buttons, said_on, the_check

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
            Shell(f"echo {step} after $(tail -1 steps.txt | cut -c1) >>steps.txt"),
            Say(f"Took step {step}."),
            issue=issue.ref,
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
    assert "Took step 1." in world.model.prompts_for(issues[2].ref)[0].text


@on_develop
async def test_a_base_that_does_not_exist_holds_the_project_until_it_is_pushed(world):
    issue = await world.approve()
    await world.settle()
    assert not world.model.prompts
    assert 'its base "develop" is no branch' in (await world.api.get("/api/queue")).text.replace("\\", "")

    await world.repo.commit({"a.txt": "a"}, branch="develop")
    await world.settle()
    assert pull_of(issue).base == "develop"


async def changed_by(pull):
    return await pull.repo.git("diff", "--name-only", f"{pull.base}...{pull.head}")


@pytest.mark.parametrize("diverged", [False, True])
async def test_when_the_base_changes_only_each_tasks_own_changes_move(world, diverged):
    await world.repo.commit({"develop.txt": "d"}, branch="develop")
    if diverged:
        await world.repo.commit({"main.txt": "m"})
    world.model.script(Write("draft.txt", "x"), Say("Question: Which colour?"), text="Asks")
    in_review, asking = await world.approve(), await world.approve("Asks")
    await world.settle()
    first = pull_of(in_review)

    await world.repo.commit({".github/hostler.toml": 'base = "develop"\n'})
    await world.settle()
    await asking.comment("Green.")
    await world.settle()

    assert [pull_of(each).base for each in (in_review, asking)] == ["develop"] * 2
    assert (pull_of(in_review) is first, first.state) == ((False, "closed") if diverged else (True, "open"))
    assert ("Replaced" in the_check(first).title, not buttons(first)) == (diverged, diverged)
    assert await changed_by(pull_of(in_review)) == "issue-1.md"
    assert await changed_by(pull_of(asking)) == "draft.txt\nissue-2.md"
    assert len(world.model.prompts_for(in_review.ref)) == 1


@on_develop
async def test_work_that_a_person_merged_elsewhere_frees_no_dependent(world):
    await world.repo.commit({"a.txt": "a"}, branch="develop")
    await world.repo.commit({"b.txt": "b"}, branch="release")
    issue = await world.approve()
    dependent = await world.approve(body=f"Blocked by #{issue.number}")
    await world.settle()

    await pull_of(issue).retarget("release")
    await pull_of(issue).merge()
    await world.settle()

    assert (issue.state, issue.labels, dependent.labels) == ("open", {"ready-for-human"}, {"agent-blocked"})
    assert "release" in said_on(issue)
