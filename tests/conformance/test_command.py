"""The `command` Harness: any executable."""

import sys
import tracemalloc

import pytest

from dispatch.runner.spec import RunMessage
from tests.conformance.stable import ISSUE, KEY, PROMPT
from tests.model import Exit, Fail, Hold, Say, Shell, Spend, Work


@pytest.fixture
def harness():
    return "command"


def shell(script):
    return {"command": ["sh", "-c", script]}


async def test_it_is_told_its_task_its_key_and_its_model(stable):
    outcome = await stable.start({"model": "small", "effort": "low"}, prompt="Grüße, $(id) 'world'")

    assert (outcome.kind, outcome.title) == ("done", "Resolve issue 12")
    assert await stable.read(outcome, "issue-12.md") == "A scripted change.\n"
    [prompt] = stable.model.prompts
    assert (prompt.issue, prompt.key, prompt.model, prompt.effort) == (ISSUE, KEY, "small", "low")
    assert prompt.text == "Grüße, $(id) 'world'\n"


async def test_a_key_from_a_variable_keeps_that_variables_name(stable, monkeypatch):
    monkeypatch.setenv("ACME_KEY", KEY)
    agent = shell('test "$ACME_KEY" = "$HOSTLER_MODEL_KEY" && echo "$ACME_KEY"')
    outcome = await stable.start(agent | {"key_file": None, "key_env": "ACME_KEY"})

    assert outcome.text.startswith("sk-hostler-")


async def test_resuming_runs_it_again_on_its_checkout_with_the_task_and_the_followup(stable):
    stable.model.script(Spend(0.5), Work(), hold := Hold())
    run = stable.start()
    await run.during(hold.reached())
    await run.reports(lambda event: event.cost_usd == 0.5)
    run.stop.set()
    paused = await run
    await stable.model.until(lambda: not stable.model.held)
    resumed = await stable.start(thread=paused.thread, followup="Go on.")

    assert (paused.kind, paused.cost_usd, resumed.cost_usd) == ("interrupted", 0.5, 0)
    assert await stable.read(resumed, "issue-12.md") == "A scripted change.\n" * 2
    before, after = stable.model.prompts
    assert (after.thread, after.text) == (before.thread, f"{PROMPT}\n\nGo on.\n")


async def test_it_can_ask_a_question(stable):
    stable.model.script(Shell("echo Title: only a log line"), Say("Question: tabs or spaces?"))
    outcome = await stable.start()

    assert (outcome.kind, outcome.text) == ("question", "tabs or spaces?")


@pytest.mark.parametrize(
    ("step", "code", "words"),
    [
        (Exit(3), "agent_failed", "exited with status 3"),
        (Shell("kill -9 $$"), "agent_killed", "SIGKILL"),
        (Fail(401), "key_refused", "answered 401"),
        (Fail(429), "usage_limit", "answered 429"),
        (Fail(500), "provider_down", "answered 500"),
        (Fail(400), "model_error", "answered 400"),
        (Spend(21), "budget_spent", "spent $21.00, and $20.00 was left"),
    ],
)
async def test_each_way_to_fail_has_its_code_and_keeps_the_work(stable, step, code, words):
    stable.model.script(Work(), step)
    outcome = await stable.start()

    assert outcome.failure.code == code
    assert words in outcome.failure.message
    assert outcome.head


@pytest.mark.parametrize(("seconds", "believed"), [(600, True), (-600, False), (10**9, False)])
async def test_only_a_plausible_reset_is_believed(stable, seconds, believed):
    reset = stable.clock.now() + seconds
    stable.model.script(Fail(429, resets_at=reset))
    outcome = await stable.start()

    assert outcome.failure.resets_at == (reset if believed else None)


async def test_a_malformed_report_is_shown_and_ignored(stable):
    run = stable.start(shell("""echo 'hostler-report: {"cost_usd": -5}' >&2"""))
    outcome = await run

    assert (outcome.kind, outcome.cost_usd) == ("done", 0)
    assert "ignored a report" in "".join(run.texts("output"))


async def test_it_need_not_read_a_long_prompt_or_end_what_it_started(stable):
    outcome = await stable.start(shell(r"sleep 987 & printf 'caf\351!'"), prompt="word " * 200_000)

    assert (outcome.kind, outcome.text) == ("done", "caf\ufffd!")
    assert stable.processes() == []


async def test_a_missing_program_is_named(stable):
    outcome = await stable.start({"command": ["no-such-agent"]})

    assert outcome.failure.code == "harness_missing"
    assert "'no-such-agent' of Credential main" in outcome.failure.message


async def test_a_script_is_shown_in_the_sandbox_without_the_files_beside_it(stable):
    script = stable.folder / "agent.py"
    script.write_text("import os, psutil; print(*sorted(os.listdir(os.path.dirname(__file__))))")
    outcome = await stable.start({"command": [sys.executable, str(script)]})

    assert (outcome.failure, outcome.text) == (None, "agent.py data")


@pytest.mark.parametrize(
    ("harness", "flood"),
    [
        ("command", "yes | head -c 500M; head -c 500M /dev/zero >&2; echo; echo The end."),
        ("acp", "printf '{'; head -c 1G /dev/zero; echo The end. >&2"),
    ],
)
async def test_a_gigabyte_of_output_does_not_grow_hostlers_memory(stable, flood):
    await stable.start(shell("true"))
    tracemalloc.start()
    try:
        outcome = await stable.start(shell(flood))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert (outcome.text or outcome.failure.message).endswith("The end.")
    assert peak < 40 * 2**20


async def test_a_message_gets_it_a_further_round_and_may_answer_its_question(stable):
    stable.model.script(hold := Hold(), Say("Question: Which port?"))
    run = stable.start()
    await run.during(hold.reached())
    run.inbox.put(RunMessage(id="1", text="Use port 80."))
    hold.release()
    outcome = await run

    assert (outcome.kind, outcome.heard) == ("done", ("1",))
    assert stable.model.prompts[1].text.startswith(f"{PROMPT}\n\nUse port 80.")


async def test_a_message_that_comes_during_verify_is_given_before_the_run_ends(stable):
    run = stable.start(environment={"verify": "true"})
    await run.reports(lambda event: event.text == "Running verify")
    run.inbox.put(RunMessage(id="1", text="One more line."))
    outcome = await run

    assert (outcome.heard, outcome.verified) == (("1",), True)
    assert await stable.read(outcome, "issue-12.md") == "A scripted change.\n" * 2


async def test_a_message_that_the_budget_has_no_room_for_stays_unheard(stable):
    stable.model.script(hold := Hold(), Spend(1))
    run = stable.start(budget_usd=1)
    await run.during(hold.reached())
    run.inbox.put(RunMessage(id="1", text="One more line."))
    hold.release()
    outcome = await run

    assert (outcome.kind, outcome.heard, len(stable.model.prompts)) == ("done", (), 1)


async def test_a_flood_of_reports_becomes_a_few_costs(stable):
    run = stable.start(shell("""seq -f 'hostler-report: {"cost_usd": %g.0e-4}' 20000 >&2"""))
    outcome = await run

    assert outcome.cost_usd == 2
    assert len(run.texts("cost")) < 500
