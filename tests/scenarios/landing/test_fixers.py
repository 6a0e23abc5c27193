"""A service that fails its check and then pushes the fix itself."""

from dispatch.landing.judge.repairs import OWN_FIX_S
from tests.scenarios.landing.stories import in_review, noticed, repairs, the_check


async def test_a_repair_is_paid_for_only_if_pre_commit_ci_pushes_no_fix(world):
    issue, pull = await in_review(world)
    await world.repo.status(pull.head_sha, "pre-commit.ci - pr", "failure")
    await world.advance(OWN_FIX_S / 2)
    assert "to push its own fix" in the_check(pull).title

    await world.repo.commit({"tidy.md": "Tidy\n"}, pull.head, by=world.github.add_bot("pre-commit-ci"))
    await noticed(world)
    await world.repo.status(pull.head_sha, "pre-commit.ci - pr", "failure")
    await world.advance(OWN_FIX_S - 1)
    assert not repairs(world, issue)

    await world.advance(2)
    assert len(repairs(world, issue)) == 1
