"""After a weekend, the Overview and History tell it all, and every other interface agrees."""

import re
from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from frontier.wording import dollars
from tests.scenarios.dashboard.visitor import Visitor, words
from tests.weekend import CONFIG, PROJECTS, play_weekend

WORDS = {
    "question": "Question",
    "decision": "Decision",
    "stopped": "Stopped",
    "budget": "Budget spent",
    "cycle": "Cycle",
    "blocker": "Stuck",
    "unapproved": "Not approved",
    "hold": "On hold",
    "review": "Pull request #",
}


def rows_of_needs(page):
    return {ref: words(row) for ref, row in re.findall(r'<li id="waiting-(.*?)">(.*?)</li>', page, re.DOTALL)}


def rows_of_history(page):
    rows = re.findall(r'<tr>\s*<td class="lead.*?<small>(.*?)</small>(.*?)</tr>', page, re.DOTALL)
    return {ref: words(row) for ref, row in rows}


def refs_under(title, text):
    section = text.partition(f"\n{title}")[2].partition("\n\n")[0]
    return re.findall(r"^  (?:\d+\. )?(acme/\S+#\d+)", section, re.MULTILINE)


@pytest.mark.repos(*PROJECTS)
@pytest.mark.config(CONFIG)
async def test_every_interface_tells_the_same_true_story_of_a_weekend(world):
    weekend = await play_weekend(world)
    results, spent = weekend.results, sum(weekend.costs.values())
    async with Visitor(world) as operator:
        await operator.by_link()
        overview, history = (await operator.get("/")).text, (await operator.get("/history?days=7")).text

    needs = rows_of_needs(overview)
    assert needs.keys() == weekend.needs.keys()
    for ref, kind in weekend.needs.items():
        assert WORDS[kind] in needs[ref]
        assert ("Round half up, or half to even?" in needs[ref]) == (kind == "question")
        assert ("Retry" in needs[ref]) == (kind == "stopped")
    reviews = [ref for ref in needs if weekend.needs[ref] == "review"]
    assert [weekend.behind[ref] for ref in reviews] == sorted(weekend.behind.values(), reverse=True)
    assert all(f"Holds up {weekend.behind[ref]} other" in needs[ref] for ref in reviews)

    listed = rows_of_history(history)
    assert len(listed) == sum(map(len, results.values()))
    for result, refs in results.items():
        for ref in refs:
            assert listed[ref].startswith(result.replace("_", " ").capitalize())
            assert listed[ref].endswith(dollars(weekend.costs[ref]))
    assert f"Merged pull requests {len(results['merged'])} in" in words(history)
    assert f"Spend {dollars(spent)}" in words(history)

    status = (await world.api.get("/api/status")).json()["needs_a_person"]
    assert [(need["task"], need["kind"]) for need in status] == [(ref, weekend.needs[ref]) for ref in needs]
    report = (await world.cli("report", "--since", "3d")).out
    for text in ((await world.cli("status")).out, report):
        assert refs_under("To review, in this order", text) == reviews
        assert refs_under("Needs a person", text) + reviews == list(needs)
    assert sorted(refs_under("Merged", report)) == sorted(results["merged"])
    assert f"Spent: {dollars(spent)}" in report

    families = text_string_to_metric_families((await world.api.get("/metrics")).text)
    samples = {
        each.name: {"".join(sample.labels.values()): sample.value for sample in each.samples if sample.value}
        for each in families
    }
    assert samples["hostler_tasks_needing_a_person"] == {"": len(needs)}
    assert samples["hostler_needs"] == Counter(weekend.needs.values())
    assert samples["hostler_results"] == {result: len(refs) for result, refs in results.items()}
    assert samples["hostler_spent_usd"] == {"": pytest.approx(spent)}

    lately = (await world.api.get("/api/report", params={"since": " 12 H", "project": "docs"})).json()
    assert (lately["merged"], lately["unmerged"], lately["spent_usd"]) == ([], [], 0)
    assert [need["task"] for need in lately["to_review"]] == [ref for ref in reviews if "docs" in ref]
    refused = await world.cli("report", "--since", "friday")
    assert "write a length of time with its unit" in refused.err
