import stat
import tomllib

from playwright.async_api import expect

from tests.scenarios.setup.newcomer import Newcomer
from tests.world import MODEL_KEY

PUBLIC = "https://hostler.example.com"


async def test_an_organisation_goes_from_nothing_to_a_pull_request(stopped_world, page):
    world, github = stopped_world, stopped_world.github
    newcomer = Newcomer(world)
    await github.uninstall("acme")
    github.tunnels[PUBLIC] = world.url
    earlier = len(github.deliveries)
    await newcomer.serve()

    await page.goto(newcomer.link)
    await page.get_by_label("Organisation").fill("Acme")
    await page.get_by_label("App name").fill("Acme's <Hostler>")
    await page.get_by_label("Public address").fill("localhost:8477")
    await page.get_by_text("GitHub Enterprise").click()
    await page.get_by_label("GitHub's address").fill(github.url)
    await page.get_by_role("button", name="Continue").click()
    await expect(page.get_by_role("alert")).to_contain_text("GitHub cannot reach this address")
    await page.reload()
    await expect(page.get_by_label("App name")).to_have_value("Acme's <Hostler>")
    await page.get_by_label("Public address").fill("hostler.example.com")
    await page.get_by_role("button", name="Continue").click()
    await expect(page.get_by_role("heading")).to_have_text("Create Acme's <Hostler>")
    await page.go_back()
    await expect(page.get_by_role("heading")).to_have_text("Create Acme's <Hostler>")
    await page.goto(f"{world.url}/setup/app")
    await expect(page.get_by_role("heading")).to_have_text("Create Acme's <Hostler>")
    await page.get_by_role("button", name="Create the App on GitHub").click()
    await page.get_by_role("button", name="Create GitHub App for acme").click()

    await expect(page.get_by_label("API key")).to_be_empty()
    await page.get_by_label("API key").fill(f" {MODEL_KEY} ")
    await page.get_by_label("Daily budget").fill("thirty")
    await page.get_by_text("Use a gateway").click()
    await page.get_by_label("endpoint").fill(world.model.url)
    await page.get_by_role("button", name="Continue").click()
    await expect(page.get_by_role("alert")).to_contain_text("Write an amount")
    await page.get_by_label("Daily budget").fill("$30")
    await page.get_by_role("button", name="Continue").click()
    await page.get_by_role("link", name="Change").click()
    await page.get_by_label("Daily budget").fill("40")
    await page.get_by_role("button", name="Continue").click()
    await expect(page.get_by_text("up to $40.00 a day")).to_be_visible()
    await page.get_by_role("link", name="Install on GitHub").click()
    await page.get_by_role("button", name="Install on acme").click()
    await page.get_by_role("button", name="admin").click()
    await expect(page.get_by_role("link", name="Queue", exact=True)).to_be_visible()

    config = tomllib.loads(world.config_path.read_text())
    assert (config["server"]["admins"], config["server"]["public_url"]) == (["admin"], PUBLIC)
    assert (github.app.hook_url, github.app.callback_urls[0]) == (
        f"{PUBLIC}/webhook",
        f"{PUBLIC}/signin/github/callback",
    )
    for name in ("app.pem", "client-secret", "webhook-secret", "model.key"):
        assert stat.S_IMODE((world.data_dir / name).stat().st_mode) == 0o600
    assert MODEL_KEY not in world.config_path.read_text() + newcomer.server.log

    await github.delivered()
    assert {delivery.status // 100 for delivery in github.deliveries[earlier:]} == {2}

    issue = await world.approve()
    await world.until(lambda: issue.pull_request)
    assert (await world.cli("doctor")).out.endswith("0 faults, 0 warnings\n")
    assert await newcomer.server.stop() == 0


async def test_a_double_click_finishes_set_up_and_the_dashboard_offers_to_install(stopped_world, page):
    world, newcomer = stopped_world, Newcomer(stopped_world)
    await newcomer.serve()
    async with newcomer.browser as browser:
        await browser.get(newcomer.link)
        await browser.get(await newcomer.create(await newcomer.plan()))
        await newcomer.choose_model()
    await newcomer.restart()

    await page.goto(newcomer.link)
    await page.get_by_role("button", name="Install later").dblclick()
    await expect(page.locator("h1")).to_contain_text("Overview")
    await page.goto(newcomer.link)
    await page.get_by_role("link", name="Install the App on GitHub").click()
    await expect(page.get_by_role("heading")).to_have_text(f"Install {world.github.app.name}")
