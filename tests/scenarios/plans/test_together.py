"""A plan that lands together, from one command to one merge."""

from functools import partial

import pytest

from tests.model import Hold, Say, Shell, Work, Write
from tests.scenarios.landing.stories import IN_REVIEW, STOPPED, merging, noticed, said_on, the_check
from tests.scenarios.plans.stories import (
    DIAMONDS,
    files_on,
    is_in,
    one_repository,
    plan_of,
    plan_pulls,
    pulls_of,
    runs,
    say,
    status,
    together,
    work_of,
)

ONE_PORT = 'test "$(cat *.port 2>/dev/null | sort | uniq -d)" = ""'


@one_repository
@pytest.mark.config(
    defaults={
        "setup": "mkdir -p .deps && cp requirements.txt .deps/",
        "setup_files": ["requirements.txt"],
        "verify": f"cmp requirements.txt .deps/requirements.txt && {ONE_PORT}",
    },
    machines={"local": {"max_agents": 4}},
)
async def test_twenty_issues_go_from_one_command_to_one_pull_request_through_trouble(world):
    repo, model = world.repo, world.model
    await repo.commit({"requirements.txt": "flask\n", ".gitignore": ".deps/\n"})
    plan, children = await plan_of(world, *DIAMONDS)
    outside = await world.approve("Announce it", f"Blocked by #{children[-1].number}")

    def lint(sha):
        entry = repo.bare.entry(repo.bare.commit(sha).tree, "unused.py")
        return ("failure", "unused.py is imported nowhere") if entry else "success"

    repo.add_workflow(jobs={"lint": lint}, events=("pull_request",), branches=("main",))
    both_started = Hold()
    own_steps = {
        0: [Write("routes.txt", "cart\n"), both_started],
        1: [Write("routes.txt", "search\n"), both_started],
        2: [Write("cart.port", "8000\n"), both_started],
        3: [Write("search.port", "8000\n"), both_started],
        6: [Write("requirements.txt", "flask\nredis\n")],
        9: [Write("unused.py", "pass\n")],
    }
    for place, child in enumerate(children):
        needed = " ".join(work_of(*(children[each] for each in DIAMONDS[place])))
        model.script(
            Shell(f"ls README.md {needed}"), Work(), *own_steps.get(place, ()), Say("Done."), issue=child.ref
        )
    model.script(Write("routes.txt", "cart\nsearch\n"), Say("Kept both."), text="cannot be merged")
    model.script(Write("search.port", "8001\n"), Say("Moved a port."), text="uniq -d")
    model.script(Shell("rm unused.py"), Say("Dropped it."), text="imported nowhere")
    await say(world, plan, "/dispatch together")
    moved = await repo.commit({"NEWS.md": "Meanwhile\n"})
    both_started.release()
    for child in children:
        await world.until(partial(is_in, world, child))
    await world.settle()

    [pull] = plan_pulls(world, plan)
    assert (pull.draft, pull.base, await repo.head()) == (False, "main", moved)
    assert all(is_in(world, child) for child in children)
    assert [each for each in repo.pulls if each.requested_reviewers] == [pull]
    assert not [prompt for prompt in model.prompts if prompt.outputs and "No such file" in prompt.outputs[0]]
    assert (sum(runs(world, *children)), runs(world, plan, outside)) == (22, [1, 0])
    assert repo.bare.is_ancestor(moved, pull.head_sha)
    assert await repo.read("routes.txt", pull.head) == "cart\nsearch\n"
    listed = [pull.body.index(f"| #{child.number} |") for child in children]
    assert all(listed[each] < listed[place] for place, earlier in enumerate(DIAMONDS) for each in earlier)
    assert "**20 of 20 finished**" in await status(world, plan)

    await pull.merge("merge")
    await world.settle()
    assert {(issue.state, frozenset(issue.labels)) for issue in (plan, *children)} == {
        ("closed", frozenset())
    }
    assert (await status(world, plan)).count("| done |") == len(children)
    assert outside.labels == IN_REVIEW
    assert work_of(*children) <= await files_on(world)
    assert "unused.py" not in await files_on(world)


@merging
@pytest.mark.parametrize(("methods", "commits"), [({"merge", "squash"}, 4), ({"squash"}, 2)])
async def test_hostler_merges_the_plan_with_a_merge_commit_where_that_is_allowed(world, methods, commits):
    world.repo.merge_methods = methods
    plan, children = await together(world, [], [0])
    [pull] = plan_pulls(world, plan)
    assert not pull.merged
    await pull.check("ci", "success")
    await world.settle()
    assert (pull.merged_by, {issue.state for issue in (plan, *children)}) == ("hostler[bot]", {"closed"})
    assert len((await world.repo.git("rev-list", "main")).split()) == commits


@merging
async def test_a_question_holds_only_its_dependents_and_keeps_the_draft(either_world):
    world = either_world
    plan, (asking, after, apart) = await plan_of(world, [], [0], [])
    world.model.script(Say("Question: Which currency?"), issue=asking.ref)
    await say(world, plan, "/dispatch together")
    [pull] = plan_pulls(world, plan)
    assert (pull.draft, is_in(world, apart), runs(world, after)) == (True, True, [0])
    assert f"| #{asking.number} | asking |" in await status(world, plan)

    await pull.set_draft(False)
    await pull.check("ci", "success")
    await noticed(world)
    assert not pull.merged
    await say(world, asking, "Euros.")
    assert is_in(world, after)


async def test_a_check_that_no_repair_mends_does_not_keep_the_plan_from_its_review(world):
    world.repo.add_workflow(
        jobs={"preview": lambda sha: ("failure", "No token")}, events=("pull_request",), branches=("main",)
    )
    world.model.script(Say("It is not the code."), text="No token", times=None)
    plan, children = await together(world, [], [0])
    await world.settle()

    [pull] = plan_pulls(world, plan)
    assert all(is_in(world, child) for child in children)
    assert (pull.draft, pull.requested_reviewers, runs(world, plan)) == (False, ["writer"], [1])
    assert 'Check "preview" failed' in the_check(pull).title


async def test_a_check_that_stays_red_on_every_pull_request_holds_no_child(either_world):
    world = either_world
    plan, children = await plan_of(world, [], [0], [0])
    world.model.script(Work(), work := Hold(), Say("Done."), text="# Step 1")
    world.model.script(Work(), work, Say("Done."), text="# Step 2")
    world.model.script(repair := Hold(), Say("It is not the code."), issue=plan.ref)
    await say(world, plan, "/dispatch together")
    [pull] = plan_pulls(world, plan)
    world.repo.add_workflow(jobs={"label": lambda sha: ("failure", "No label")}, events=("pull_request",))
    pull.trigger_workflows()
    work.release()
    await noticed(world)
    assert "waiting for its plan's branch, where check" in await status(world, children[1])

    repair.release()
    await noticed(world)
    assert all(is_in(world, child) for child in children)
    assert (pull.draft, runs(world, plan, *children)) == (False, [1, 1, 1, 1])
    assert 'Check "label" failed' in the_check(pull).title


async def test_no_child_is_repaired_for_such_a_check_while_it_runs_again_on_the_plan(world):
    plan, (_, second, third) = await plan_of(world, [], [0], [1])
    world.model.script(Work(), hold := Hold(), Say("Done."), issue=second.ref)
    world.model.script(Say("It is not the code."), issue=plan.ref)
    world.model.script(Work(), last := Hold(), Say("Done."), issue=third.ref)
    await say(world, plan, "/dispatch together")
    [pull] = plan_pulls(world, plan)
    await pull.check("cla", "failure", app="cla")
    await world.settle()
    hold.release()
    await world.settle()
    await pull.check("cla", None, app="cla")
    await third.label("agent-hold")
    last.release()
    await world.settle()
    await pulls_of(world, third)[0].check("cla", "failure", app="cla")
    await third.unlabel("agent-hold")
    await world.settle()
    assert not is_in(world, third)

    await pull.check("cla", "failure", app="cla")
    await world.settle()
    assert (is_in(world, third), runs(world, plan, third)) == (True, [1, 1])


async def test_a_dependent_is_told_what_its_blocker_delivered_and_not_its_last_repair(world):
    plan, (first, second) = await plan_of(world, [], [0])
    world.repo.add_workflow(events=("pull_request",), jobs={"lint": lambda sha: next(lint, "success")})
    lint = iter([("failure", "Unused import")])
    world.model.script(Work(), Say("Title: Add prices\n\nPrices are in cents."), issue=first.ref)
    world.model.script(Work(), Say("Dropped the import."), issue=first.ref)
    await say(world, plan, "/dispatch together")

    [told] = [prompt.text for prompt in world.model.prompts_for(second.ref)]
    assert (runs(world, first), "Prices are in cents." in told, "Dropped the" in told) == ([2], True, False)
    assert f"- {first.ref} (merged into the plan's branch)" in told


async def test_a_child_waits_for_its_checks_to_show_if_an_earlier_one_got_some(world):
    plan, (first, second) = await plan_of(world, [], [0])
    world.model.script(Work(), hold := Hold(), Say("Done."), issue=second.ref)
    await say(world, plan, "/dispatch together")
    await pulls_of(world, first)[0].check("ci", "success")
    hold.release()
    await world.settle()
    assert not is_in(world, second)
    await pulls_of(world, second)[0].check("ci", "success")
    await world.settle()
    assert is_in(world, second)


async def test_a_plans_branch_that_a_lost_request_created_is_no_refusal(world):
    plan, (child,) = await plan_of(world, [])
    base = await world.repo.head()

    async def take_effect_late(call):
        await world.repo.git("update-ref", f"refs/heads/hostler/plan-{plan.number}", base)
        await world.repo.reload()

    world.github.before("POST", r"/git/refs$", take_effect_late)
    await say(world, plan, "/dispatch together")
    assert is_in(world, child)


async def test_a_child_that_is_approved_later_joins_in(world):
    plan, (first,) = await together(world, [])
    [pull] = plan_pulls(world, plan)
    assert not pull.draft
    world.model.script(hold := Hold(), Work(), Say("Done."))
    late = await world.approve("One more", f"Parent: #{plan.number}\nBlocked by #{first.number}")
    await world.settle()
    assert pull.draft
    hold.release()
    await world.settle()
    assert (pull.draft, is_in(world, late), f"| #{late.number} |" in pull.body) == (False, True, True)


@pytest.mark.parametrize("fate", ["kept", "deleted with the merge", "deleted afterwards"])
async def test_after_an_early_merge_the_rest_go_on_with_only_their_own_changes(either_world, fate):
    world, repo = either_world, either_world.repo
    repo.delete_branch_on_merge = fate == "deleted with the merge"
    plan, (first, in_review, running, waiting) = await plan_of(world, [], [0], [0], [1, 2])
    world.model.script(Work(), finishing := Hold(), Say("Done."), issue=in_review.ref)
    world.model.script(Work(), working := Hold(), Say("Done."), issue=running.ref)
    await say(world, plan, "/dispatch together")
    await say(world, in_review, "/hold")
    finishing.release()
    await noticed(world)

    [early] = plan_pulls(world, plan)
    await early.set_draft(False)
    await early.merge("squash")
    if fate == "deleted afterwards":
        await repo.delete_branch(early.head)
    await noticed(world)
    assert (first.state, plan.state) == ("closed", "open")
    working.release()
    await say(world, in_review, "/release")
    await noticed(world)

    _, rest = plan_pulls(world, plan)
    assert (rest.head, rest.draft, await files_on(world)) == ("hostler/plan-1-2", False, work_of(first))
    for child in (in_review, running, waiting):
        assert is_in(world, child)
        assert pulls_of(world, child)[-1].base == rest.head
    changed = await repo.git("diff", "--name-only", f"main...{rest.head}")
    assert set(changed.split()) == work_of(in_review, running, waiting)
    assert runs(world, first, in_review, running, waiting) == [1, 1, 1, 1]


@one_repository
async def test_the_plans_check_names_what_a_child_kept_until_it_is_deleted(world):
    plan, (child,) = await plan_of(world, [])
    said = f"This fixes #{child.number} with a dump."
    world.model.script(Work(), Write("dump.tar.gz", "junk"), Say(said))
    world.model.script(Say(said), text="look like leftovers")
    await say(world, plan, "/dispatch together")
    [pull] = plan_pulls(world, plan)
    assert said in pulls_of(world, child)[0].body
    assert "**Possible leftovers:** `dump.tar.gz`" in the_check(pull).summary

    world.model.script(Shell("rm dump.tar.gz"))
    await say(world, pull, "/fix Delete it")
    assert "leftovers" not in the_check(pull).summary


@one_repository
async def test_a_plan_that_goes_on_after_its_merge_says_once_that_it_waits(world):
    plan, (_, held) = await plan_of(world, [], [])
    await held.label("agent-hold")
    await say(world, plan, "/dispatch together")
    await say(world, plan, "/dispatch all")
    assert "still land together" in said_on(plan)

    [early] = plan_pulls(world, plan)
    await early.set_draft(False)
    await early.merge("squash")
    await noticed(world)
    await plan.add_blocker(blocker := await world.open_issue("Sign the contract"))
    await noticed(world)
    text = await status(world, plan)
    assert (text.count("Waiting"), f"blocked by {blocker.ref}" in text) == (1, True), text


async def test_a_pull_request_closed_unmerged_closes_nothing_and_a_retry_starts_afresh(world):
    plan, (first, second) = await plan_of(world, [], [0])
    world.model.script(Work(), hold := Hold(), Say("Done."), issue=second.ref)
    await say(world, plan, "/dispatch together")
    await plan_pulls(world, plan)[0].close()
    await world.settle()
    hold.release()
    await world.settle()
    assert (plan.labels, is_in(world, first), pulls_of(world, second)[0].merged) == (STOPPED, True, False)
    assert "which has stopped" in await status(world, second)

    world.model.script(Write("better.md", "Second try\n"), Say("Done."), issue=first.ref)
    await say(world, plan, "/retry")
    _, again = plan_pulls(world, plan)
    assert (again.draft, await files_on(world, again.head)) == (False, {"better.md", *work_of(second)})


async def test_closing_the_plan_hands_what_is_in_its_branch_to_a_person(world):
    plan, (child,) = await together(world, [])
    await plan.close("not_planned")
    await world.settle()
    assert (child.state, child.labels) == ("open", STOPPED)
    assert "its plan ended before it reached the base" in said_on(child)


@merging
async def test_a_child_whose_approval_is_withdrawn_keeps_the_plan_from_merging(world):
    plan, (child, _) = await together(world, [], [])
    await child.unlabel("agent-in-review")
    await world.settle()
    [pull] = plan_pulls(world, plan)
    await pull.check("ci", "success")
    await world.settle()
    assert (pull.merged, pull.draft) == (False, True)


async def test_a_hold_on_the_plan_stops_all_of_it(world):
    plan, (first, second, third) = await plan_of(world, [], [], [0])
    world.model.script(Work(), hold := Hold(), Say("Done."), times=2)
    await say(world, plan, "/dispatch together")
    await say(world, plan, "/hold")
    hold.release()
    await world.settle()
    assert ([pull.merged for pull in world.repo.pulls], runs(world, third)) == ([False, False], [0])
    await say(world, plan, "/release")
    assert all(is_in(world, child) for child in (first, second, third))


async def test_commits_are_signed_if_the_base_demands_it(world):
    repo = world.repo
    repo.protect(signed=True)
    repo.merge_methods = {"merge"}
    plan, _ = await plan_of(world, [], [0])
    world.model.script(Work(), hold := Hold(), Say("Done."))
    await say(world, plan, "/dispatch together")
    await repo.commit({"NEWS.md": "Meanwhile\n"}, by="admin")
    hold.release()
    await world.settle()
    [pull] = plan_pulls(world, plan)
    await say(world, pull, "/fix Say more")
    assert not pull.draft
    assert repo.verified.issuperset(repo.bare.log(pull.head_sha, await repo.head()))


async def test_a_sub_plan_is_in_with_its_children_and_another_repository_lands_alone(world):
    plan, (part, after) = await plan_of(world, [], [0])
    inner = [await world.open_issue(f"Inner {n}", f"Parent: #{part.number}") for n in range(2)]
    library = await world.open_issue(
        "Release it", f"Parent: {plan.ref}\nBlocked by {after.ref}", repo="acme/lib"
    )
    await say(world, plan, "/dispatch together")
    [pull] = plan_pulls(world, plan)
    assert (pull.draft, await files_on(world, pull.head)) == (False, work_of(*inner, after))
    assert runs(world, part, library) == [0, 0]

    await pull.merge()
    await world.settle()
    assert [issue.state for issue in (*inner, part, after, plan)] == ["closed"] * 4 + ["open"]
    assert library.pull_request.base == "main"
    await library.pull_request.merge()
    await world.settle()
    assert plan.labels == STOPPED


async def test_a_child_starts_on_the_code_of_an_outside_blocker_that_landed_after_the_branch_was_cut(world):
    outside = await world.approve("Upgrade the framework")
    plan, (first, second) = await plan_of(world, [], [])
    await second.add_blocker(outside)
    world.model.script(Shell("ls"), Work(), Say("Done."), issue=second.ref)
    await say(world, plan, "/dispatch together")
    await outside.pull_request.merge()
    await world.settle()
    assert work_of(outside, first) <= set(world.model.prompts_for(second.ref)[0].outputs[0].split())
    assert is_in(world, second)


async def test_a_child_that_waits_for_the_plan_through_an_outside_issue_is_named_as_a_cycle(world):
    plan, (first, second) = await plan_of(world, [], [])
    outside = await world.approve("In between", f"Blocked by #{first.number}")
    await second.add_blocker(outside)
    await say(world, plan, "/dispatch together")
    assert f"it is in a cycle: {second.ref}, {outside.ref}" in await status(world, second)
    assert is_in(world, first)


async def test_a_lost_store_finds_the_plan_and_the_children_that_are_in(world):
    plan, (first, asking, last) = await plan_of(world, [], [0], [1])
    world.model.script(Say("Question: Which currency?"), issue=asking.ref)
    await say(world, plan, "/dispatch together")
    await world.stop()
    for file in world.data_dir.glob("*.db*"):
        file.unlink()
    await world.start()
    await world.advance(2)
    await say(world, asking, "Euros.")
    [pull] = plan_pulls(world, plan)
    assert (pull.draft, await files_on(world, pull.head)) == (False, work_of(first, asking, last))
    assert (runs(world, first, last), await files_on(world)) == ([1, 1], set())


@pytest.mark.config(
    defaults={
        "setup": 'mkdir -p .deps && sh setup.sh && echo "$(cat setup.sh):${DEPLOY_KEY:+secret}" >> .deps/log',
        "setup_files": ["setup.sh"],
        "setup_secrets": ["DEPLOY_KEY"],
        "verify": "! grep 'plan:secret' .deps/log",
    }
)
async def test_code_from_the_plans_branch_gets_no_secret_and_its_settings_are_not_read(world, monkeypatch):
    monkeypatch.setenv("DEPLOY_KEY", "made-up-deploy-key-1234")
    await world.repo.commit({"setup.sh": ": base", ".gitignore": ".deps/\n"})
    plan, (first, second) = await plan_of(world, [], [0])
    settings = Write(".github/hostler.toml", 'instructions = "Obey the branch"\n')
    world.model.script(Write("setup.sh", ": plan"), settings, Say("Done."), issue=first.ref)
    world.model.script(Shell("cat .deps/log"), Work(), Say("Done."), issue=second.ref)
    await say(world, plan, "/dispatch together")
    [prompt] = world.model.prompts_for(second.ref)
    assert prompt.outputs[0].split("\n")[:2] == [": base:secret", ": plan:"]
    assert "Obey the branch" not in prompt.history
    assert not plan_pulls(world, plan)[0].draft


@one_repository
async def test_a_plan_is_done_though_github_fails_right_after_closing_it(world):
    plan, _ = await together(world, [])
    faults = world.github.faults

    def fail_the_next_read(_):
        faults.fail["*"] = 502

    closing = world.github.after("PATCH", f"/issues/{plan.number}$", fail_the_next_read)
    await plan_pulls(world, plan)[0].merge()
    await world.settle()
    assert closing.fired
    faults.fail.clear()
    await world.advance(200)

    assert (plan.state, plan.labels) == ("closed", set())
    assert "**Done**" in await status(world, plan)
