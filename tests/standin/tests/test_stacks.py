"""Pull requests that are based on one another."""

import pytest

from tests.standin import Refused

REPO = "/repos/acme/app"


@pytest.fixture
async def line(repo):
    pulls, base = [], "main"
    for name in ("low", "middle", "top"):
        await repo.commit({name: name}, name, start=base)
        pulls.append(await repo.open_pull(name, base=base))
        base = name
    return pulls


async def merge_async(app, pull, **fields):
    path = f"{REPO}/pulls/{pull.number}/merge-async"
    accepted, repeated = [await app.put(path, json=fields) for _ in range(2)]
    assert (accepted.status_code, repeated.status_code, repeated.json()) == (202, 409, accepted.json())
    return [await app.read(f"{path}/{accepted.json()['details']['uuid']}") for _ in range(2)][-1]["status"]


async def test_even_the_lowest_of_a_stack_refuses_the_plain_calls(repo, app, line):
    await repo.commit({"other": "other"}, "other")
    assert "stack" not in await app.read(f"{REPO}/pulls/1")
    stack = await repo.stack(*line)
    await repo.commit({"later": "later"})
    refusals = [
        await app.put(f"{REPO}/pulls/1/merge"),
        await app.put(f"{REPO}/pulls/1/update-branch"),
        await app.patch(f"{REPO}/pulls/1", json={"base": "other"}),
    ]
    assert [reply.status_code for reply in refusals] == [403, 403, 422]
    assert [each["number"] for each in await app.read(f"{REPO}/stacks", pull_request=2)] == [stack.number]
    await stack.dissolve()
    assert (await app.put(f"{REPO}/pulls/1/merge")).status_code == 200


async def test_merging_one_merges_all_below_and_pins_only_its_own_head(repo, app, line):
    low, middle, top = line
    await repo.stack(*line)
    await repo.commit({"unseen": "unseen"}, "low")
    assert await merge_async(app, middle, sha=middle.head_sha) == "merged"
    assert (low.merged, middle.merged, top.state, top.base) == (True, True, "open", "main")
    assert (await repo.read("unseen"), await repo.read("middle")) == ("unseen", "middle")
    assert (await app.read(f"{REPO}/pulls/3"))["stack"]["position"] == 3
    query = '{repository(owner: "acme", name: "app") {pullRequest(number: 3) {stack {size}}}}'
    assert (await app.graphql(query))["data"]["repository"]["pullRequest"] == {"stack": {"size": 3}}


async def test_the_rules_of_the_base_are_checked_after_the_request_is_accepted(repo, app, line):
    await repo.stack(*line)
    repo.protect(checks=["ci"])
    await line[0].check("ci")
    assert await merge_async(app, line[1]) == "failed"
    assert not any(pull.merged for pull in line)


async def test_deleting_a_branch_closes_the_pull_requests_based_on_it(app, line):
    low, middle, top = line
    await low.merge()
    assert (await app.delete(f"{REPO}/git/refs/heads/low")).status_code == 204
    assert (middle.state, middle.merged, top.state) == ("closed", False, "open")
    with pytest.raises(Refused):
        await middle.reopen()


async def test_a_branch_that_github_deletes_on_merging_hands_them_on(repo, line):
    repo.delete_branch_on_merge = True
    await line[0].merge()
    assert (repo.tip("low"), line[1].state, line[1].base) == (None, "open", "main")
