"""GitHub's own example of every webhook."""

import json

from bot.webhooks.hints import EVENTS
from tests import npm


async def test_every_public_example_payload_is_taken_and_starts_nothing(stopped_world):
    world = stopped_world
    package = npm.install("@octokit/webhooks-examples", "7.6.1")
    events = json.loads((package / "api.github.com/index.json").read_text("utf-8"))
    # Most examples are about this repository, so their hints are followed and not just dropped.
    repo = world.github.add_repo("Codertocat/Hello-World", files={"README.md": "Hello\n"})
    await repo.open_issue("Spelling error in the README file")
    await world.configure(github={"owners": ["acme", "codertocat"]})
    await world.start()
    writes, refused = len(world.github.writes), []

    for event in events:
        for example in event["examples"]:
            answer = await world.deliver(event["name"], example)
            if answer.status_code != 202:
                refused.append((event["name"], example.get("action"), answer.text))
    await world.settle()

    assert refused == []
    assert EVENTS.keys() - {event["name"] for event in events} <= {"issue_dependencies", "sub_issues"}
    assert (len(world.app.backlog), len(world.github.writes), world.model.prompts) == (0, writes, [])
