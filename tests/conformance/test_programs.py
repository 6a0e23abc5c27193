"""What every Harness must do, on the real Claude Code, the real Codex and the real OpenCode."""

import pytest

from tests.conformance.stable import KEY, PROMPT
from tests.model import Fail, Hold, Say, Shell, Spend, Write


async def test_an_edit_becomes_a_commit_with_a_title_a_cost_and_a_transcript(stable):
    stable.model.script(
        Write("greeting.txt", "hello\n"),
        Spend(1),
        Shell("tr a-z A-Z < greeting.txt"),
        Say("Title: Greet the reader\n\nAdds a greeting."),
    )
    run = stable.start({"effort": "high"})
    outcome = await run

    assert (outcome.kind, outcome.failure, outcome.refused_hosts) == ("done", None, ())
    assert (outcome.title, outcome.text) == ("Greet the reader", "Adds a greeting.")
    assert await stable.mirror.git("diff", "--name-only", stable.base, outcome.head) == "greeting.txt"
    assert await stable.read(outcome, "greeting.txt") == "hello\n"
    assert outcome.cost_usd == pytest.approx(1, abs=0.01)
    [prompt] = stable.model.prompts
    assert (prompt.text, prompt.key, prompt.effort) == (PROMPT, KEY, "high")
    assert stable.agent["model"].endswith(prompt.model)
    assert "tr a-z A-Z" in run.texts("tool")[-1]
    assert "HELLO" in run.texts("output")[-1]
    assert run.texts("text") == ["Title: Greet the reader\n\nAdds a greeting."]


async def test_an_interrupted_thread_resumes_with_its_work_and_pays_only_its_own_share(stable):
    stable.model.script(Spend(2), Write("first.txt", "1"), Shell("true"), hold := Hold())
    run = stable.start()
    await run.during(hold.reached())
    await run.reports(lambda event: event.kind == "thread")
    await run.reports(lambda event: event.cost_usd > 0)
    run.stop.set()
    paused = await run

    assert paused.kind == "interrupted"
    assert await stable.read(paused, "first.txt") == "1"
    assert paused.cost_usd == pytest.approx(2, abs=0.01)
    assert stable.processes() == []

    stable.model.script(Spend(1), Write("second.txt", "2"))
    resumed = await stable.start({"effort": "low"}, thread=paused.thread, followup="Now the second file.")

    assert resumed.kind == "done"
    assert [await stable.read(resumed, name) for name in ("first.txt", "second.txt")] == ["1", "2"]
    assert resumed.cost_usd == pytest.approx(1, abs=0.01)
    before, after = stable.model.prompts
    assert (after.thread, after.text, after.effort) == (before.thread, "Now the second file.", "low")
    assert PROMPT in after.history
    assert "first.txt" in after.history


async def test_a_thread_that_is_gone_starts_anew_with_the_whole_task(stable):
    run = stable.start(thread="0190a0a0-0000-7000-8000-000000000000", followup="Mend the check.")
    outcome = await run

    assert outcome.kind == "done"
    assert [prompt.text for prompt in stable.model.prompts] == [f"{PROMPT}\n\nMend the check."]
    assert not outcome.thread.startswith("0190a0a0")
    assert any("could not be resumed" in step for step in run.texts("step"))


async def test_a_timeout_ends_a_running_command_and_keeps_the_work(stable):
    stable.model.script(Write("early.txt", "kept"), Shell("sleep 987"))
    run = stable.start()
    await run.reports(lambda event: event.kind == "tool" and "sleep 987" in event.text)
    stable.clock.ring(3600)
    outcome = await run

    assert outcome.failure.code == "timeout"
    assert await stable.read(outcome, "early.txt") == "kept"
    assert stable.processes() == []


async def test_a_refused_key_is_named_as_such(stable):
    stable.model.faults[KEY] = Fail(401)
    outcome = await stable.start()

    assert outcome.failure.code == "key_refused"
    assert len(stable.model.requests) <= 4


async def test_a_usage_limit_tells_when_it_resets_and_the_thread_goes_on_afterwards(stable):
    reset = stable.clock.now() + 7200
    stable.model.script(Spend(1), Write("first.txt", "1"), Fail(429, resets_at=reset))
    limited = await stable.start()

    assert limited.failure.code == "usage_limit"
    assert reset <= limited.failure.resets_at <= reset + 60

    stable.model.script(Fail(429))
    again = await stable.start(thread=limited.thread, followup="The limit has reset.")

    assert (again.failure.code, again.failure.resets_at) == ("usage_limit", None)
    assert again.cost_usd < 0.01
    assert "first.txt" in stable.model.prompts[-1].history


async def test_a_killed_agent_is_no_success_and_what_it_spent_counts(stable):
    stable.model.script(Spend(1), Write("early.txt", "kept"), hold := Hold())
    run = stable.start()
    await run.during(hold.reached())
    await run.reports(lambda event: event.cost_usd > 0)
    stable.kill_the_agent()
    outcome = await run

    assert outcome.failure.code == "agent_killed"
    assert outcome.cost_usd > 0
    assert await stable.read(outcome, "early.txt") == "kept"


async def test_the_budget_stops_an_agent_that_would_go_on(stable):
    stable.model.script(Spend(2), Shell("true"), Shell("true"), Hold())
    outcome = await stable.start(budget_usd=1.5)

    assert outcome.failure.code == "budget_spent"
    assert outcome.cost_usd == pytest.approx(2, abs=0.01)


async def test_a_turn_streams_its_reply_and_changes_nothing(stable):
    stable.model.script(Shell("echo changed > README.md"), Say("Question: who is it for, and why?"))
    run = stable.start(kind="turn")
    outcome = await run

    assert (outcome.kind, outcome.text, outcome.head) == ("done", "Question: who is it for, and why?", None)
    assert len(run.texts("delta")) > 1
    assert "".join(run.texts("delta")) == outcome.text
    assert {path.read_text() for path in stable.folder.glob("data/workspaces/*/*/README.md")} == {"An app.\n"}


@pytest.mark.parametrize("harness", ["claude"])
async def test_a_gateway_that_reads_only_bearer_tokens_gets_its_key(stable):
    (stable.folder / "key").write_text("gateway-made-up-key")
    await stable.start()
    assert [prompt.key for prompt in stable.model.prompts] == ["gateway-made-up-key"]
