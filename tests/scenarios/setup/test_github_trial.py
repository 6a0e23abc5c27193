"""`hostler doctor --trial`: it passes on the stand-in, and each probe fails when that behaves otherwise."""

import asyncio

import pytest

from bot.config.file import ConfigFile
from bot.doctor.github_trial.run import PROBES, run_trial
from dispatch.runner.git.mirror import GitMirrors
from frontier.github.budget import Urgency
from frontier.github.client import GitHub
from frontier.github.issues_repositories import Installed
from tests.standin import Refused
from tests.standin.model.branches import Branches
from tests.standin.model.merging import Merging
from tests.standin.web import api


async def trial(world, name="acme/app"):
    settings, findings = ConfigFile(world.config_path).settings, []
    github = GitHub(lambda: settings.github, world.clock)
    await github.open()
    try:
        found, _ = await Installed(github.of("acme")).repositories(Urgency.PICK)
        watched, mirrors = {each.name: each for each in found}, GitMirrors(world.folder / "mirrors")
        await run_trial(name, watched, github, mirrors, world.clock, findings.append)
    finally:
        await github.close()
    return findings


async def traces(repo):
    """All that a trial could leave, other than closed Issues and pull requests."""
    refs = {ref: sha for ref, sha in (await repo.refs()).items() if not ref.startswith("refs/pull/")}
    return refs, set(repo.label_by_name), [each for each in repo.listed() if each.state == "open"]


async def test_a_trial_beside_a_server_writes_only_where_it_is_told_and_cleans_up(world):
    await world.open_issue("Someone's own")
    await world.settle()
    before, earlier = await traces(world.repo), len(world.github.writes)

    findings = (await world.cli("doctor", "--trial", "Acme/App", "--json")).json()
    await world.settle()
    assert [each for each in findings if each["state"] != "ok"] == []
    assert {probe.name for probe in PROBES} < {each["check"] for each in findings}
    assert {write.repo for write in world.github.writes[earlier:]} == {"acme/app"}
    assert await traces(world.repo) == before
    assert not world.model.requests


def refusing(method, pattern, status=403, words="Resource not accessible by integration"):
    def refuse(call):
        raise Refused(status, words)

    return lambda world, patch: world.github.before(method, pattern, refuse, times=None)


def after(method, pattern, act):
    """GitHub answers as usual, and `act` changes what it then holds."""
    return lambda world, patch: world.github.after(method, pattern, lambda _: act(world.repo), times=None)


def forget_events(place):
    return lambda repo: setattr(repo.issues[place], "events", [])


def close_the_work(repo):
    if repo.pulls[0].merged:
        repo.issues[2].conclude("completed", "writer")


def lose_the_reply(repo):
    repo.pulls[0].threads[0].comments.pop()


def charge_for_304(world, patch):
    def revalidate(request, reply, usual=api.revalidate):
        usual(request, reply)
        request.charged = True

    patch.setattr(api, "revalidate", revalidate)


def refuse_hostlers_refs(world, patch):
    def vet(repo, ref, *more, usual=Branches.vet, **options):
        if "/rescue/" in ref:
            raise Refused(422, "deny updating a hidden ref")
        usual(repo, ref, *more, **options)

    patch.setattr(Branches, "vet", vet)


def forget_pushes(world, patch):
    repo = world.repo
    world.github.before("GET", "/installation/", lambda _: setattr(repo, "pushed_at", 1), times=None)


def hide_own_issues(world, patch):
    def hide(call):
        if "creator" in call.query:
            raise Refused(422, "The creator is not a user")

    world.github.before("GET", r"/issues$", hide, times=None)


def merge_any_head(world, patch):
    patch.setattr(Merging, "require_ready", lambda pull, by, sha: None)


def slow_to_show_issues(world, patch):
    def delay(call):
        world.github.faults.lag_s = 20 if len(world.repo.issues) == 3 else 0
        if len(world.repo.issues) == 1:
            world.clock.move_to(world.clock.now() + 60)  # so that the token is not new too

    world.github.after("POST", r"/issues$", delay, times=None)
    world.github.before("POST", r"/issues/\d+/labels$", lambda _: setattr(world.github.faults, "lag_s", 0))


# The changes in one group do not disturb each other, so they share a trial.
OTHERWISE = [
    {
        "issues": refusing("POST", r"/issues$", 410, "Issues are disabled for this repo"),
        "push": lambda world, patch: setattr(world.github.faults, "refuse_pushes", "No pushes"),
        "branch rules": refusing("POST", "refUpdateRule"),
        "free polling": lambda world, patch: patch.setattr(api, "revalidate", lambda request, reply: None),
    },
    {
        "labels": refusing("DELETE", r"/issues/\d+/labels/"),
        "comments": after(
            "PATCH", "/comments/", lambda repo: setattr(repo.issues[2].comments[0], "body", "Cut")
        ),
        "links": refusing("POST", r"/sub_issues$", 404, "Not Found"),
        "free polling": charge_for_304,
        "rescue ref": refuse_hostlers_refs,
        "pull request": lambda world, patch: patch.setattr(
            type(world.repo), "open_pull_for", lambda *_: None
        ),
        "check": refusing("PATCH", "/check-runs/"),
    },
    {
        "first label": after("POST", r"/issues$", forget_events(0)),
        "edit history": after("PATCH", "/comments/", lambda repo: repo.issues[2].comments[0].history.clear()),
        "closing": after("PATCH", r"/issues/2$", lambda repo: len(repo.pulls) or repo.issues[1].reopen()),
        "own issues": hide_own_issues,
        "time of push": forget_pushes,
        "signed commit": after("POST", "/git/commits$", lambda repo: repo.verified.clear()),
        "workflows": lambda world, patch: patch.setattr(Branches, "_new_workflow", lambda *_: None),
        "description": after("PATCH", "/pulls/", lambda repo: setattr(repo.pulls[0], "body", "Cut")),
        "draft": refusing("POST", "convertPullRequestToDraft"),
        "update branch": refusing("PUT", "/update-branch$"),
        "review thread": after("POST", "/replies$", lose_the_reply),
        "merge": merge_any_head,
    },
    {
        "conversation": refusing("POST", "bodyHTML"),
        "closing words": after("PUT", "/merge$", close_the_work),
        "lag": slow_to_show_issues,
    },
]


def test_each_probe_has_a_way_to_fail():
    assert {name for group in OTHERWISE for name in group} == {probe.name for probe in PROBES}


@pytest.mark.parametrize("changes", OTHERWISE, ids=lambda changes: next(iter(changes)))
async def test_a_probe_fails_and_says_what_that_means_when_github_behaves_otherwise(
    stopped_world, monkeypatch, changes
):
    world, before = stopped_world, await traces(stopped_world.repo)
    for change in changes.values():
        change(world, monkeypatch)
    failed = {
        each.check: each for each in await trial(world) if each.state != "ok" and "not tried" not in each.text
    }
    assert failed.keys() == changes.keys()
    for probe in (each for each in PROBES if each.name in changes):
        assert failed[probe.name].text.endswith(probe.consequence)
        assert failed[probe.name].state == ("fault" if probe.is_vital else "warning")
    assert await traces(world.repo) == before


async def test_a_trial_that_is_interrupted_cleans_up_and_names_what_it_could_not_remove(stopped_world):
    world, before = stopped_world, await traces(stopped_world.repo)
    running = asyncio.create_task(trial(world))
    world.github.after("POST", r"/pulls$", lambda _: running.cancel())
    with pytest.raises(asyncio.CancelledError):
        await running
    assert await traces(world.repo) == before

    refusing("POST", r"/issues$")(world, None)
    refusing("DELETE", r"/git/refs/heads/.*/signed")(world, None)
    assert (await trial(world))[-1].text.endswith("/signed")


@pytest.mark.parametrize(
    ("name", "says"), [("app", "not installed"), ("", "not installed"), ("acme/new", "is empty")]
)
async def test_a_repository_that_is_empty_or_not_named_in_full_gets_no_write(stopped_world, name, says):
    stopped_world.github.add_repo("acme/new", files={})
    [finding] = await trial(stopped_world, name)
    assert (finding.state, says in finding.text, stopped_world.github.writes) == ("fault", True, [])
