"""A change of the config reaches every entry of a queue that is too long to refile at once."""

import pytest

from dispatch.scheduler import waiting


@pytest.mark.config(fleet={"auto_dispatch": False}, machines={"local": {"tags": ["gpu"]}})
async def test_no_issue_starts_under_the_settings_from_before(world, monkeypatch):
    monkeypatch.setattr(waiting, "REFILED_AT_ONCE", 1)
    for _ in range(6):
        await world.approve()
    await world.settle()

    await world.configure(fleet={"auto_dispatch": True}, defaults={"tags": ["arm"], "level": "high"})

    rows = await world.dispatcher.views.queue.rows()
    assert [(row["level"], "arm" in row["why"]) for row in rows] == [("high", True)] * 6
    assert not world.model.prompts
