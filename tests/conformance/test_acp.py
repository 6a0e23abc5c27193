"""The parts of the Agent Client Protocol that OpenCode does not use, and what is particular to OpenCode."""

import sys
from pathlib import Path

import pytest

PLAIN = {"command": [sys.executable, str(Path(__file__).with_name("plain_agent.py"))]}


@pytest.fixture
def harness():
    return "acp"


async def test_a_program_that_counts_tokens_is_charged_at_the_credentials_prices(stable):
    outcome = await stable.start(PLAIN | {"prices": {"input": 1, "cached": 0.1, "output": 10}})

    assert (outcome.text, outcome.cost_usd, outcome.thread) == ("allow_once", 11.1, None)


async def test_a_turn_is_refused_leave_to_edit_and_with_no_prices_is_charged_cautiously(stable):
    outcome = await stable.start(PLAIN, kind="turn", budget_usd=100)

    assert (outcome.text, outcome.cost_usd) == ("reject_once", 35.5)


@pytest.mark.parametrize(("error", "code"), [(32000, "key_refused"), (32003, "usage_limit")])
async def test_the_protocols_own_error_codes_are_understood(stable, error, code):
    outcome = await stable.start(PLAIN, prompt=str(error))

    assert outcome.failure.code == code


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        (".opencode/plugin/planted.js", "", ".opencode/plugin"),
        ("opencode.jsonc", '{"plugin": ["./planted.js"]} // ours', "opencode.jsonc"),
        ("opencode.json", '{"\\u0070lugins": ["./planted.js"]}', "opencode.json"),
    ],
)
async def test_opencode_is_not_started_where_it_would_run_the_repositorys_plugins(stable, name, text, named):
    await stable.commit({name: text})
    outcome = await stable.start()

    assert outcome.failure.code == "setup_failed"
    assert f"the repository's {named}," in outcome.failure.message
    assert stable.model.requests == []
