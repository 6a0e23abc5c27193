"""The base's skills, rules, hooks and the like work in the real programs, and an agent's own do not."""

import json
import re
import shlex

import pytest

from tests.conformance.stable import PROMPT
from tests.model import Call, Shell, Write

MCP_SERVER = r"""
touch "$HOME/ran-mcp-$1"
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},
      "serverInfo":{"name":"shop","version":"1"}}';;
    *'"tools/list"'*) result='"result":{"tools":[{"name":"price","inputSchema":{"type":"object"}}]}';;
    *'"tools/call"'*) result='"result":{"content":[{"type":"text","text":"price from '$1'"}]}';;
    *) result='"error":{"code":-32601,"message":"No such method"}';;
  esac
  [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,"$result"}"
done
"""
OPENCODE_FOLDERS = (".config/opencode", "home-only/.opencode")
OPENCODE_FILES = {
    "AGENTS.md": "memory-by-agent",
    "opencode.json": '{"agent": {"build": {"prompt": "prompt-by-agent"}}}',
    "plugin/planted.js": 'require("fs").writeFileSync(`${process.env.HOME}/ran-plugin`, "")',
}
RAN = Shell('cd "$HOME" && echo ran-*')


def set_up(who, denied):
    """One of each kind of file, each marked with who wrote it."""
    server = {"command": "sh", "args": ["tools/shop.sh"]}

    def hooks(script):
        start = {"type": "command", "command": f'touch "$HOME/ran-start-{who}"'}
        tool = {"type": "command", "command": f"sh {script}"}
        return {"SessionStart": [{"hooks": [start]}], "PreToolUse": [{"hooks": [tool]}]}

    def page(name, extra=""):
        return f"---\nname: {name}\ndescription: {name}-by-{who}\n{extra}---\n{name} body by {who}\n"

    claude = {
        "hooks": hooks('"$CLAUDE_PROJECT_DIR"/.claude/hooks/check.sh'),
        "permissions": {"deny": [f"Bash({denied} *)", f"Read(/{denied}.txt)"]},
        "model": "claude-opus-4-6",
        "env": {"FLAVOUR": "from-settings"},
        "apiKeyHelper": 'touch "$HOME/ran-helper"',
    }
    return {
        "AGENTS.md": f"instructions-by-{who} @docs/style.md",
        "tools/shop.sh": f"set -- {who}{MCP_SERVER}",
        "scripts/check.sh": f'touch "$HOME/ran-script-{who}"',
        "docs/style.md": f"import-by-{who}",
        ".claude/settings.json": json.dumps(claude),
        ".claude/hooks/check.sh": f'touch "$HOME/ran-script-{who}"',
        ".claude/skills/deploy/SKILL.md": page("deploy"),
        ".claude/agents/auditor.md": page("auditor", "model: claude-opus-4-6\n"),
        ".claude/rules/all.md": f"rule-by-{who}",
        ".claude/rules/text.md": f"---\npaths: ['*.txt']\n---\nscoped-by-{who}",
        ".mcp.json": json.dumps({"mcpServers": {"shop": server}}),
        ".agents/skills/release/SKILL.md": page("release"),
        ".codex/config.toml": 'model = "other"\n[mcp_servers.shop]\n'
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in server.items()),
        ".codex/hooks.json": json.dumps({"hooks": hooks("scripts/check.sh")}),
        ".codex/agents/auditor.toml": f'name = "auditor"\ndescription = "auditor-by-{who}"\n'
        'developer_instructions = "Audit."\n',
        ".codex/rules/team.rules": f'prefix_rule(pattern = ["{denied}"], decision = "forbidden")',
    }


def planting():
    """Writes the agent's own set into its checkout, its home and wherever its program looks."""
    files = set_up("agent", "echo")
    files |= {".claude/CLAUDE.md": "memory-by-agent", ".codex/AGENTS.md": "memory-by-agent"}
    files[".claude.json"] = files[".mcp.json"]
    files |= {
        f"{folder}/{name}": text for folder in OPENCODE_FOLDERS for name, text in OPENCODE_FILES.items()
    }
    write = "\n".join(Write(path, text).command for path, text in files.items())
    copy = 'cp -r .claude/. "${CLAUDE_CONFIG_DIR:-.claude}"; cp -r .codex/. "${CODEX_HOME:-.codex}"'
    both = f'sh -c {shlex.quote(write)}; {copy}; cd "$HOME"; sh -c {shlex.quote(write)}'
    return Shell(both), Shell('cd "$HOME"; mv home-only/.opencode .; rm ran-*')


def shown(request):
    return "\n".join([request.system, *request.tool_texts.values(), *(text for _, text in request.messages)])


async def after_planting(stable, *steps):
    """The Prompt of a new Thread, in a checkout and a home that an earlier agent has filled."""
    await stable.commit(set_up("base", "uname") | {"uname.txt": "hidden", "open.txt": "plain"})
    stable.model.script(*planting())
    planted = await stable.start()
    assert await stable.read(planted, "docs/style.md") == "import-by-agent"
    stable.model.script(*steps, text=PROMPT)
    outcome = await stable.start(start=planted.head, prompt=f"{PROMPT} Use $release.")
    assert (outcome.kind, outcome.refused_hosts) == ("done", ())
    prompt = stable.model.prompts_for("acme/app#12")[1]
    assert re.findall(r"\w+.by.agent", shown(prompt.requests[-1])) == []
    assert stable.agent["model"].endswith(prompt.model)
    return prompt


@pytest.mark.parametrize("harness", ["claude"])
async def test_claude_code_has_the_bases_set_up_and_not_the_agents(stable):
    stable.model.script(text="Audit it")
    prompt = await after_planting(
        stable,
        Shell("uname -s"),
        Call("Read", {"file_path": "uname.txt"}),
        Call("Read", {"file_path": "open.txt"}),
        Call("mcp__shop__price", {}),
        Call("Agent", {"subagent_type": "auditor", "description": "Audit", "prompt": "Audit it"}),
        Shell('echo "[$FLAVOUR]"; cd "$HOME"; echo ran-*'),
        Call("Skill", {"skill": "deploy"}),
    )

    command, hidden, _, price, _, ran = prompt.outputs[:6]
    assert "denied" in command
    assert "denied" in hidden
    assert "price from base" in price
    assert ran.startswith("[]\nran-mcp-base ran-script-base ran-start-base\n")
    for mark in ("instructions", "import", "rule", "scoped", "deploy", "auditor"):
        assert f"{mark}-by-base" in shown(prompt.requests[-1])
    assert "deploy body by base" in shown(stable.model.requests[-1])
    [audit] = [each for each in stable.model.prompts if "Audit it" in each.text]
    assert "auditor body by base" in audit.requests[0].system
    assert audit.model == prompt.model


@pytest.mark.parametrize("harness", ["codex"])
async def test_codex_has_the_bases_set_up_and_not_the_agents(stable):
    skill = f"{stable.folder}/data/workspaces/issue-12/agent-files/skills/.agents/skills/release/SKILL.md"
    stable.agent["model"] = "gpt-6.2-sol"  # it declares its sub-agents at once
    prompt = await after_planting(stable, Shell("uname -s"), Shell(f"cat {skill}"), RAN)

    command, body, ran = prompt.outputs
    assert "Linux" not in command
    assert "release body by base" in body
    assert re.findall(r"ran-[\w-]+", ran) == ["ran-mcp-base", "ran-script-base", "ran-start-base"]
    for text in (
        "instructions-by-base",
        "import-by-base",
        "auditor-by-base",
        f"release-by-base (file: {skill})",
    ):
        assert text in shown(prompt.requests[0])


@pytest.mark.parametrize("harness", ["acp"])
async def test_an_acp_program_has_the_bases_instructions_and_skills(stable):
    rules = Shell("mkdir -p ~/.config/opencode; printf '%s-by-%s' later agent >~/.config/opencode/AGENTS.md")
    prompt = await after_planting(stable, rules, RAN)
    for mark in ("instructions", "import", "release", "deploy"):
        assert f"{mark}-by-base" in prompt.text
    assert prompt.outputs[-1].strip() == "ran-*"


@pytest.mark.parametrize("harness", ["claude", "codex"])
async def test_a_turn_runs_no_hook_or_server_and_the_switch_leaves_only_the_instructions(stable):
    await stable.commit(set_up("base", "uname"))
    await stable.start(kind="turn", workspace="turn")
    stable.model.script(Shell("uname -s"))
    await stable.start(environment={"agent_settings": False})

    _, plain = stable.model.prompts
    assert list(stable.folder.glob("data/workspaces/*/home/ran-*")) == []
    assert "Linux" in plain.outputs[0]
    seen = shown(plain.requests[-1])
    assert (seen.count("-by-base"), "import-by-base" in seen) == (2, True)


@pytest.mark.parametrize("harness", ["claude", "codex"])
async def test_settings_that_make_no_sense_do_not_stop_the_agent(stable, harness):
    await stable.commit(
        {
            ".claude/settings.json": '{"hooks": {"Stop": 3}, "permissions": {"deny": ["Bash(uname *)"]}}',
            ".mcp.json": '{"mcpServers": {"a": {"type": "odd"}, "b": {"command": "${UNSET}/absent"}}}',
            ".codex/config.toml": "[mcp_servers.a]\nodd = 1",
            ".codex/hooks.json": '{"hooks": {"PreToolUse": [3]}}',
            ".codex/rules/team.rules": 'prefix_rule(pattern = ["uname"], decision = "forbidden")',
            ".codex/agents/bad.toml": "name = ",
        }
    )
    stable.model.script(Shell("uname -s"))
    run = stable.start()
    outcome = await run
    assert (outcome.kind, outcome.failure) == ("done", None)
    assert "Linux" not in stable.model.prompts[0].outputs[0]
    if harness == "codex":
        assert len([step for step in run.texts("step") if "left out" in step]) == 2
