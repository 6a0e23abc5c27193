"""Images in Issues, comments and reviews."""

import re

import pytest

REPO = "/repos/acme/secret"
FULL = {"accept": "application/vnd.github.full+json"}


@pytest.fixture
def repo(github):
    return github.add_repo("acme/secret", private=True)


def sources(html):
    return re.findall(r' src="([^"]+)"', html)


async def test_a_private_image_needs_its_signed_link_which_expires(github, repo, app, connect):
    image, nobody = repo.attach(b"pixels"), await connect(None)
    await repo.open_issue(
        "Broken", f'`{image.markdown}` <!-- <img src="{image.url}"> -->\n\n{image.markdown}'
    )
    assert [(await who.get(image.url)).status_code for who in (app, nobody)] == [404, 404]
    assert "body_html" not in await app.read(f"{REPO}/issues/1")

    [link] = sources((await app.get(f"{REPO}/issues/1", headers=FULL)).json()["body_html"])
    assert image.uuid in link.partition("?")[0]
    assert ((await nobody.get(link)).content, image.downloads) == (b"pixels", 1)
    github.clock.time += 301
    assert (await nobody.get(link)).status_code == 404


async def test_every_kind_of_text_has_its_html(repo, app, pull):
    tag = f'<img width="9" src="{repo.attach(b"pixels").url}" />'
    await pull.edit(body=tag)
    await pull.comment(tag)
    await pull.review("COMMENTED", tag, [("README.md", 1, tag)])
    for path in ("issues", "pulls", "issues/1/comments", "pulls/1/reviews", "pulls/1/comments"):
        [text] = (await app.get(f"{REPO}/{path}", headers=FULL)).json()
        assert "?jwt=" in text["body_html"], path
    query = '{repository(owner: "acme", name: "secret") {pullRequest(number: 1) {bodyHTML}}}'
    assert "?jwt=" in (await app.graphql(query))["data"]["repository"]["pullRequest"]["bodyHTML"]


async def test_a_public_image_redirects_anyone(github, connect):
    image = github.add_repo("acme/open").attach(b"pixels")
    assert (await (await connect(None)).get(image.url, follow_redirects=True)).content == b"pixels"


async def test_sending_the_token_along_or_using_the_proxy_is_a_violation(github, repo, app, connect):
    await repo.open_issue("Broken", f"![](https://elsewhere.invalid/a.png) {repo.attach(b'pixels').markdown}")
    proxied, signed = sources((await app.get(f"{REPO}/issues/1", headers=FULL)).json()["body_html"])
    assert proxied.startswith(f"{github.url}/_camo/")
    assert [(await (await connect(None)).get(proxied)).status_code, (await app.get(signed)).status_code] == [
        404,
        400,
    ]
    assert len(github.violations) == 2
    github.violations.clear()
