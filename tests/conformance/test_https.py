"""A real provider is reached by HTTPS, and on many Machines only through their own proxy."""

from urllib.parse import urlsplit

from tests.runner.internet import open_internet


async def test_the_model_is_reached_through_the_machines_proxy_and_no_other_host_is_needed(
    stable, tmp_path, monkeypatch
):
    async with open_internet(tmp_path / "internet", monkeypatch) as internet:
        internet.sites["model.test"] = urlsplit(stable.model.url).port
        outcome = await stable.start({"base_url": "https://model.test"})

    assert (outcome.kind, outcome.failure, outcome.refused_hosts) == ("done", None, ())
    assert set(internet.asked) == {"model.test:443"}
