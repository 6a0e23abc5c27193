import json

import pytest
from starlette.responses import JSONResponse

from bot.config.file import ConfigFile
from bot.doctor import machine
from bot.doctor.examine import examine
from tests.model import Hold, Work
from tests.world import MODEL_KEY
from tests.world.world import reserved_port


async def complaints(world, project=None):
    """What is not in order, each as one text."""
    findings = []
    await examine(world.config_path, project, findings.append)
    assert all(finding.remedy for finding in findings if finding.state != "ok")
    return [" | ".join(finding) for finding in findings if finding.state != "ok"]


def assert_says(found, *expected):
    assert len(found) == len(expected), "\n".join(found)
    for text, part in zip(found, expected, strict=True):
        assert part in text


@pytest.mark.config(projects={"acme/app": {"setup": "echo made > thing", "verify": "grep made thing"}})
async def test_doctor_tries_a_project_beside_a_live_run_and_leaves_no_trace(world):
    world.model.script(Hold(), Work())
    issue = await world.approve()
    await world.settle()
    before = set(world.data_dir.iterdir()), len(world.github.writes), len(world.model.requests)

    findings = (await world.cli("doctor", "--project", "App", "--json")).json()
    assert {finding["state"] for finding in findings} == {"ok"}
    assert findings[-1]["text"].endswith("`setup` and `verify` pass")
    assert (set(world.data_dir.iterdir()), len(world.github.writes), len(world.model.requests)) == before

    world.model.release()
    await world.until(lambda: issue.pull_request)


@pytest.mark.config(projects={"acme/app": {"verify": "echo 3 tests broke; exit 4"}})
async def test_a_failing_verify_is_shown_with_no_server_and_exits_1(stopped_world):
    result = await stopped_world.cli("doctor", "--project", "acme/app")
    assert result.code == 1
    assert "`verify` exited with 4" in result.out
    assert "| 3 tests broke" in result.out
    assert not stopped_world.data_dir.exists()


@pytest.mark.parametrize(
    ("keys", "reach"),
    [
        ({}, "the model, and downloads from the hosts that `setup` uses or the lockfiles name"),
        ({"downloads": []}, "only the model"),
        ({"setup": "true"}, "only the model"),
        (
            {"hosts": ["docs.example.com"], "downloads": ["files.example.com"]},
            "the model, and docs.example.com for any request, and downloads from files.example.com",
        ),
        ({"sandbox": "none", "downloads": []}, 'all that this Machine can, since sandbox = "none"'),
    ],
)
async def test_doctor_says_what_a_projects_agent_can_reach(stopped_world, keys, reach):
    await stopped_world.configure(projects={"acme/app": {"verify": "true"} | keys})
    findings = []
    await examine(stopped_world.config_path, "acme/app", findings.append)
    assert [each.text for each in findings if each.check == "network"] == [f"the agent can reach {reach}"]


async def test_a_setup_that_fails_does_not_show_its_secret(stopped_world, monkeypatch):
    monkeypatch.setenv("REGISTRY_TOKEN", "made-up-registry-token")
    setup = {"setup": "echo refused $REGISTRY_TOKEN; false", "setup_secrets": ["REGISTRY_TOKEN"]}
    await stopped_world.configure(defaults=setup)
    (found,) = await complaints(stopped_world, "acme/lib")
    assert "`setup` exited with 1" in found
    assert "refused" in found
    assert "made-up-registry-token" not in found


async def test_each_fault_of_the_app_has_its_remedy(stopped_world):
    world, github = stopped_world, stopped_world.github
    github.app.permissions = github.app.permissions | {"checks": "read"}
    github.app.events = [event for event in github.app.events if event != "push"]
    github.installations["acme"].granted = github.app.permissions | {"contents": "read"}
    await world.configure(
        server={"public_url": "https://hostler.example.com"},
        github={"owners": ["acme", "other"]},
        projects={"acme/typo": {"priority": 1}},
    )
    assert_says(
        await complaints(world, "nowhere"),
        "the App lacks checks: write |",
        "not subscribed to push |",
        "acme has not accepted contents: write |",
        "warning | the config names acme/typo",
        "not installed on other",
        "set the Webhook URL to https://hostler.example.com/webhook",
        "no project 'nowhere'",
    )


async def test_deliveries_that_are_refused_point_to_the_secret(world):
    world.github.app.webhook_secret = "changed on GitHub"
    await world.open_issue()
    await world.settle()
    assert_says(await complaints(world), "set the config's webhook secret")


async def test_each_fault_of_the_machine_has_its_remedy(stopped_world, monkeypatch):
    world = stopped_world
    programs = world.folder / "bin"
    programs.mkdir()
    for name, script in (("git", "echo git version 2.20.1"), ("bwrap", "echo no namespaces >&2; exit 1")):
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    (world.folder / "secrets/client-secret").unlink()
    with reserved_port() as closed:
        await world.configure(
            github={"app_id": 999},
            fleet={"min_free_disk_mb": 10**12},
            credentials={
                "spare": {"harness": "command", "command": ["absent"], "key_env": "UNSET", "fallback": "x"}
            },
            engine={"address": f"127.0.0.1:{closed}"},
        )
        found = await complaints(world)
    assert_says(
        found,
        "config | warning",
        "client-secret is missing",
        "free some space",
        "install git",
        "Install bubblewrap",
        "check github.app_id",
        "'absent' of Credential spare was not found",
        "the variable UNSET is not set",
        "start Temporal",
    )


async def test_a_host_that_restricts_user_namespaces_is_given_the_profile(stopped_world, monkeypatch):
    bwrap, sysctl = stopped_world.folder / "bwrap", stopped_world.folder / "sysctl"
    bwrap.write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1\n")
    bwrap.chmod(0o755)
    monkeypatch.setenv("PATH", str(bwrap.parent), prepend=":")
    monkeypatch.setattr(machine, "USERNS_SYSCTL", sysctl)
    for value, remedy in (("1\n", 'the profile under "Ubuntu 24.04"'), ("0\n", "Install bubblewrap")):
        sysctl.write_text(value)
        assert_says(await complaints(stopped_world), remedy)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
async def test_a_key_file_saved_as_utf_16_is_named_as_that(stopped_world, encoding):
    files = [secret.file for secret in ConfigFile(stopped_world.config_path).settings.secrets().values()]
    for file in files:
        file.write_text(file.read_text(), encoding=encoding)
    found = await complaints(stopped_world)
    assert len(found) == len(files) > 2
    assert all("is not saved as UTF-8" in text for text in found)


async def test_a_second_owner_is_told_that_the_app_must_be_public(stopped_world):
    await stopped_world.configure(github={"owners": ["acme", "other"]})
    assert_says(await complaints(stopped_world), "first choose Make public")


@pytest.mark.parametrize("access", ["read", "write"])
async def test_an_app_that_can_only_read_actions_is_in_order_too(stopped_world, access):
    app = stopped_world.github.app
    app.permissions = app.permissions | {"actions": access}
    stopped_world.github.installations["acme"].granted = app.permissions | {"actions": "read"}
    findings = []
    await examine(stopped_world.config_path, None, findings.append)
    assert {finding.state for finding in findings} == {"ok"}
    assert_says(
        [" | ".join(map(str, finding)) for finding in findings if "actions" in str(finding)],
        "rerun a flaky job",
    )


async def test_a_subscriptions_token_and_a_key_with_no_endpoint_are_named(stopped_world):
    subscription = stopped_world.credential("sk-ant-oat01-made-up", "claude")
    nowhere = {name: value for name, value in stopped_world.credential().items() if name != "base_url"}
    await stopped_world.configure(credentials={"spare": subscription, "mine": nowhere})

    assert_says(await complaints(stopped_world), "a Claude subscription's token", "set its base_url")


async def test_a_model_key_is_tried_without_a_prompt(stopped_world):
    world = stopped_world

    async def models(request):
        return JSONResponse({}, 200 if request.headers["x-api-key"] == MODEL_KEY else 401)

    world.model.asgi.add_route("/v1/models", models)
    await world.use("claude")
    await world.configure(credentials={"spare": world.credential("revoked-key", "claude")})
    assert_says(await complaints(world), f"spare: {world.model.url} refuses the key")
    assert world.model.requests == []


async def test_a_broken_config_is_the_one_fault(stopped_world):
    stopped_world.config_path.write_text("[github]\napp_idd = 1\n")
    result = await stopped_world.cli("doctor", "--json")
    (finding,) = json.loads(result.out)
    assert (result.code, finding["state"]) == (1, "fault")
    assert 'did you mean "app_id"' in finding["remedy"]
