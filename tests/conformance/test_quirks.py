"""What each real program does in its own way, and that would otherwise cut a Run short or waste it."""

import pytest

from tests.conformance.stable import PROMPT
from tests.model import Call, Refuse, Say, Shell, TooLong, Write

CURRENT_MODEL = {"model": None}


@pytest.mark.parametrize(
    ("harness", "step"),
    [
        ("claude", Refuse()),
        ("claude", TooLong()),
        ("codex", Refuse()),
        ("codex", TooLong()),
        ("acp", Refuse()),
    ],
)
async def test_a_thread_that_the_model_cannot_continue_is_dropped_and_its_checkout_kept(stable, step):
    stable.model.script(Write("first.txt", "kept"), step)
    stable.model.script(step, times=9)  # for the program's own attempts to recover
    refused = await stable.start()
    assert refused.failure.code == "model_error"

    stable.model.forget_scripts()
    stable.model.script(Shell("cat first.txt"))
    again = await stable.start(thread=refused.thread, followup="Try again.")
    assert again.kind == "done"
    prompt = stable.model.prompts[-1]
    assert prompt.history == f"{PROMPT}\n\nTry again."
    assert "kept" in prompt.outputs[0]


@pytest.mark.parametrize("harness", ["claude"])
async def test_claude_code_gives_a_command_the_runs_timeout_and_starts_no_workflow(stable):
    await stable.start(timeout=7200)
    request = stable.model.requests[0]
    assert "Workflow" not in request.tools
    assert "7200000" in request.tool_texts["Bash"]
    assert "120000" not in request.tool_texts["Bash"]
    assert "600000" not in request.tool_texts["Bash"]


@pytest.mark.parametrize("harness", ["codex"])
async def test_codexs_current_model_works_through_its_exec_tool_at_an_effort_that_it_has(stable):
    stable.model.script(Write("a.txt", "hello\n"), Shell("tr a-z A-Z < a.txt"), Say("Title: Greet"))
    run = stable.start(CURRENT_MODEL | {"effort": "minimal"})
    outcome = await run

    request = stable.model.requests[0]
    assert ("exec" in request.tools, "exec_command" in request.tools, request.effort) == (True, False, "low")
    assert (outcome.title, await stable.read(outcome, "a.txt")) == ("Greet", "hello\n")
    assert "tr a-z A-Z" in run.texts("tool")[-1]
    assert run.texts("output")[-1] == "HELLO\n"


@pytest.mark.parametrize("harness", ["codex"])
async def test_a_question_that_codex_asks_with_its_tool_is_the_runs_question(stable):
    ask = Call("request_user_input_async", {"questions": [{"title": "Which store?", "options": ["A", "B"]}]})
    stable.model.script(ask, Write("a.txt", "meanwhile"), Say("The rest is ready."))
    outcome = await stable.start(CURRENT_MODEL)

    assert (outcome.kind, outcome.text) == ("question", "Which store?\n- A\n- B\n\nThe rest is ready.")
    assert await stable.read(outcome, "a.txt") == "meanwhile"
