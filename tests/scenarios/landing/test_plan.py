"""A whole plan, from approved to merged, with nobody watching."""

from tests.model import Write
from tests.scenarios.landing.stories import merging, noticed

BLOCKERS = [[], [], [0], [1], [0], [1, 2], [2, 4], [3], [5, 6], [7], [8, 9], [10]]


@merging
async def test_twelve_linked_issues_land_through_a_red_check_and_a_conflict(either_world):
    world = either_world
    issues = []
    for step, blockers in enumerate(BLOCKERS):
        body = "\n".join(f"Blocked by {issues[blocker].ref}" for blocker in blockers)
        issues.append(await world.open_issue(f"Step {step}", body, repo=("acme/app", "acme/lib")[step % 2]))
    for rival in (issues[2], issues[4]):
        world.model.script(Write("routes.txt", f"{rival.title}\n"), issue=rival.ref)
    world.model.script(Write("routes.txt", "both\n"), text="cannot be merged")
    for issue in issues:
        await issue.label("ready-for-agent")

    flawed = {issues[3]}
    for _ in range(20):
        await noticed(world)
        for issue, blockers in zip(issues, BLOCKERS, strict=True):
            if (pull := issue.pull_request) and pull.state == "open":
                assert all(issues[blocker].pull_request.merged for blocker in blockers)
                await pull.check("ci", "failure" if issue in flawed else "success")
                flawed.discard(issue)
        if all(issue.state == "closed" for issue in issues):
            break

    assert [[pull.merged_by for pull in issue.pull_requests] for issue in issues] == [["hostler[bot]"]] * 12
    assert await world.repo.read("routes.txt") == "both\n"
    assert len(world.model.prompts) == 12 + 2
