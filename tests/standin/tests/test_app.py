import json
import re
import time

import githubkit
import httpx
import jwt
import pytest
from githubkit.cache import MemCacheStrategy

from tests.standin import conformance
from tests.standin.model.accounts import app_key
from tests.standin.schemas import API_VERSIONS
from tests.standin.web.pages import challenge_of
from tests.standin.web.routes import ROUTES

REPO = "/repos/acme/app"
CALLBACK = "http://127.0.0.1:8477/callback"


def test_every_rest_route_is_one_of_githubs():
    names = [route.name for routes in ROUTES.values() for route in routes if route.family == "rest"]
    assert [name for name in names if not conformance.operation(API_VERSIONS[-1], name)] == []


def test_a_reply_or_webhook_that_drifts_is_caught():
    assert conformance.of_reply(
        API_VERSIONS[0], "GET /repos/{owner}/{repo}/labels/{name}", 200, {"id": "one"}
    )
    assert conformance.of_webhook("issues", {"action": "labeled"})


async def test_what_github_would_ignore_or_the_stand_in_lacks_is_a_violation(github, app):
    await app.get(f"{REPO}/issues", params={"label": "bug"})
    await app.post(f"{REPO}/issues", json={"title": "One", "text": "Body"})
    await app.get(f"{REPO}/releases")
    await app.get(f"{REPO}/nonsense")
    assert [violation.rpartition(": ")[2] for violation in github.violations] == [
        "unknown parameter 'label'",
        "unknown key 'text'",
        "the stand-in does not implement this endpoint",
        "GitHub has no such endpoint",
    ]
    github.violations.clear()


@pytest.mark.parametrize("version", API_VERSIONS)
async def test_plain_reads_keep_to_the_schemas(github, repo, app, connect, pull, version):
    repo.protect(reviews=1, checks=["ci"], signed=True, merge_queue=True)
    repo.protect(classic=True)
    await pull.label("bug")
    await repo.status(pull.head_sha, "legacy")
    installation, sha = github.installations["acme"].id, pull.head_sha
    of_repo = f"""
        collaborators labels labels/bug branches branches/main rules/branches/main issues issues/1
        pulls pulls/1 pulls/1/commits pulls/1/requested_reviewers contents/.github
        commits commits/{sha}/pulls commits/{sha}/statuses
        git/ref/heads/main git/matching-refs/heads git/commits/{sha} git/trees/main?recursive=1"""
    reads = {
        "jwt": f"""/app /app/installations /app/installations/{installation} {REPO}/installation
            /orgs/acme/installation /app/hook/config /app/hook/deliveries
            /app/hook/deliveries/{github.deliveries[-1].id}""",
        "app": f"/installation/repositories /rate_limit /users/hostler[bot] /apps/hostler {REPO} "
        + " ".join(f"{REPO}/{path}" for path in of_repo.split()),
        "admin": f"""/user /user/installations /user/installations/{installation}/repositories
            {REPO}/branches/main/protection /api/v3{REPO}""",
    }
    for who, paths in reads.items():
        client = await connect(who)
        for path in paths.split():
            assert (await client.get(path, headers={"x-github-api-version": version})).status_code == 200, (
                path
            )


async def test_githubkit_signs_in_as_the_app_and_parses_the_replies(github, repo, pull):
    installation = github.installations["acme"].id
    auth = githubkit.AppInstallationAuthStrategy(github.app.id, github.app.pem, installation)
    options = {"base_url": github.url, "trust_env": False, "cache_strategy": MemCacheStrategy()}
    async with githubkit.GitHub(auth, **options) as client:
        issue = (
            await client.rest.issues.async_create("acme", "app", title="One", labels=["bug"])
        ).parsed_data
        read = (await client.rest.pulls.async_get("acme", "app", pull.number)).parsed_data
    assert (issue.user.login, issue.labels[0].name, read.head.sha) == ("hostler[bot]", "bug", pull.head_sha)


@pytest.mark.parametrize(("issued", "ends"), [(-700, -100), (0, 900), (300, 500)])
async def test_a_jwt_must_be_current_and_brief(github, connect, issued, ends):
    now = int(time.time())
    token = jwt.encode(
        {"iss": str(github.app.id), "iat": now + issued, "exp": now + ends}, app_key(), "RS256"
    )
    assert (await (await connect(token)).get("/app")).status_code == 401


async def test_a_token_does_only_what_it_was_given_and_only_for_an_hour(github, repo, connect):
    github.add_repo("acme/lib", private=True)
    narrow = await connect("app", repository_ids=[repo.id], permissions={"issues": "read"})
    assert (await narrow.post(f"{REPO}/issues", json={"title": "One"})).status_code == 403
    assert (await narrow.get("/repos/acme/lib")).status_code == 404
    with pytest.raises(httpx.HTTPStatusError, match="422"):
        await connect("app", permissions={"workflows": "write"})
    github.clock.time += 3600
    assert (await narrow.get(REPO)).status_code == 401


async def test_changes_to_repositories_and_installations_show_and_are_announced(github, repo, app):
    await repo.rename("web")
    assert (await app.get(f"{REPO}/issues")).status_code == 301
    await repo.archive()
    assert (await app.post("/repos/acme/web/issues", json={"title": "One"})).status_code == 403
    await repo.unarchive()
    await github.suspend("acme")
    assert (await app.get("/repos/acme/web")).status_code == 403
    await github.unsuspend("acme")
    github.add_repo("acme/lib")
    await repo.delete()
    assert [each["name"] for each in (await app.read("/installation/repositories"))["repositories"]] == [
        "lib"
    ]
    await github.uninstall("acme")
    told = "created renamed archived unarchived suspend unsuspend added deleted removed deleted"
    assert [delivery.action for delivery in github.deliveries] == told.split()


def button(page):
    return dict([re.search(r'<button name=(\w+) value="([^"]*)"', page.text).groups()])


async def test_a_manifest_makes_the_app_which_is_then_installed(github, connect):
    repo, browser = github.add_repo("acme/app", installed=False), await connect(None)
    manifest = {
        "name": "Acme Hostler",
        "url": "https://example.com",
        "redirect_url": CALLBACK,
        "setup_url": CALLBACK,
    }
    new = "/organizations/acme/settings/apps/new?state=s"
    for wrong in ({"default_events": ["push"]}, {"hook_attributes": {"url": "http://localhost/webhook"}}):
        assert (await browser.post(new, data={"manifest": json.dumps(manifest | wrong)})).status_code == 422
    offer = await browser.post(new, data={"manifest": json.dumps(manifest)})
    back = httpx.URL((await browser.post("/settings/apps", data=button(offer))).headers["location"]).params
    made, again = [await browser.post(f"/app-manifests/{back['code']}/conversions") for _ in range(2)]
    assert (back["state"], made.json()["webhook_secret"], again.status_code) == ("s", None, 404)

    offer = await browser.get(f"{made.json()['html_url']}/installations/new")
    installed = await browser.post("/apps/acme-hostler/installations", data=button(offer))
    assert f"installation_id={repo.installation.id}" in installed.headers["location"]


@pytest.mark.parametrize(("verifier", "error"), [("right", None), ("wrong", "bad_verification_code")])
async def test_signing_in_needs_the_verifier(github, repo, connect, verifier, error):
    browser, app = await connect(None), github.app
    app.callback_urls = [CALLBACK]
    query = {
        "client_id": app.client_id,
        "code_challenge": challenge_of("right"),
        "code_challenge_method": "S256",
    }
    assert (
        await browser.get("/login/oauth/authorize", params=query | {"redirect_uri": f"{CALLBACK}/x"})
    ).is_error
    chosen = await browser.post("/login/oauth/authorize", params=query, data={"user": "triager"})
    code = httpx.URL(chosen.headers["location"]).params["code"]
    fields = {
        "client_id": app.client_id,
        "client_secret": app.client_secret,
        "code": code,
        "code_verifier": verifier,
    }
    reply = await browser.post(
        "/login/oauth/access_token", data=fields, headers={"accept": "application/json"}
    )
    assert (reply.status_code, reply.json().get("error")) == (200, error)
    if not error:
        person = await connect(reply.json()["access_token"])
        (shared,) = (await person.read(f"/user/installations/{repo.installation.id}/repositories"))[
            "repositories"
        ]
        assert ((await person.read("/user"))["login"], shared["permissions"]["push"]) == ("triager", False)
