"""How a repository's files for agents are read from its base, and made fit to load."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from dispatch.runner.git import files as commit_files
from dispatch.runner.harness import claude_config, instructions, skills
from dispatch.runner.harness.agent_files import read_agent_files
from dispatch.runner.harness.base_scripts import BaseScripts
from dispatch.runner.spec import AgentSpec
from dispatch.runner.workspace import Workspace
from tests.runner.yard import commit


async def read(yard, warnings=None, **fields):
    spec = await yard.order("true", agent=AgentSpec(credential="main", harness="claude"), **fields)
    workspace = Workspace(yard.folder, "files")
    workspace.folder.mkdir(exist_ok=True)
    workspace.agent_files.mkdir(exist_ok=True)
    return await read_agent_files(yard.mirror, spec, workspace, ([] if warnings is None else warnings).append)


async def test_links_are_followed_within_the_commit_and_nowhere_else(yard):
    (yard.folder / "private.md").write_text("not for agents")
    (yard.origin / ".claude").mkdir()
    links = {
        "CLAUDE.md": "AGENTS.md",
        ".claude/CLAUDE.md": yard.folder / "private.md",
        ".claude/rules": "../..",
        ".claude/loop": "loop",
        ".claude/skills": "../shared skills",
    }
    for name, target in links.items():
        (yard.origin / name).symlink_to(target)
    commit(yard.origin, {"AGENTS.md": "\ufeffUse tabs.\0", "shared skills/one/SKILL.md": "A skill."})
    files = await read(yard)

    assert files.beneath(".claude") == {"skills/one/SKILL.md": b"A skill."}
    assert files.instructions == f"{instructions.PREAMBLE}\n\n# AGENTS.md\n\nUse tabs."


async def test_imports_are_followed_except_in_code_out_of_the_repository_or_to_a_folder(yard):
    text = "See @docs/a.md. Ask @someone, not `@docs/code.md`, @../up.md, @/etc/hosts or @docs\n"
    docs = {"docs/a.md": "First @b.md", "docs/b.md": "Second @a.md", "docs/code.md": "Quoted"}
    commit(yard.origin, {"CLAUDE.md": text} | docs)

    assert set((await read(yard)).contents) == {"CLAUDE.md", "docs/a.md", "docs/b.md"}


async def test_a_plans_branch_gives_no_settings(yard):
    base = commit(yard.origin, {"AGENTS.md": "From the base."})
    commit(yard.origin, {"AGENTS.md": "From the plan.", ".mcp.json": "{}"})

    assert (await read(yard, setup_commit=base)).contents == {"AGENTS.md": b"From the base."}


async def test_what_is_too_large_or_broken_is_left_out_and_named(yard, monkeypatch):
    monkeypatch.setattr(commit_files, "MOST_BYTES", 100)
    settings = '\ufeff{"permissions": {"deny": ["Read(/.env)", "Read(//etc/x)", "Bash(/bin/rm *)", 3]}}\r\n'
    commit(yard.origin, {".claude/big.bin": "x" * 101, ".claude/settings.json": settings, ".mcp.json": "{"})
    warnings = []
    files = await read(yard, warnings)

    assert claude_config.denied(files.table(".claude/settings.json"), Path("/work")) == [
        "Read(//work/.env)",
        "Read(//etc/x)",
        "Bash(/bin/rm *)",
    ]
    assert files.table(".mcp.json") == files.table(".mcp.json") == {}
    assert [".claude/big.bin" in warnings[0], ".mcp.json" in warnings[1], len(warnings)] == [True, True, 2]


def test_long_instructions_say_where_the_rest_is():
    text = instructions.render({"AGENTS.md": b"a\xff" * instructions.MAX_BYTES})
    assert text.endswith(f"\n{'a' * (instructions.MAX_BYTES // 2)}\n\n(Read the rest in AGENTS.md.)")


@pytest.mark.parametrize("folder", [".claude/hooks", "tools/agents"])
@pytest.mark.parametrize(
    "command",
    [
        '"$CLAUDE_PROJECT_DIR"/FOLDER/a.sh',
        'sh "${CLAUDE_PROJECT_DIR}/FOLDER/a.sh" # check',
        "$CLAUDE_PROJECT_DIR/FOLDER/a.sh",
        'sh "$(git rev-parse --show-toplevel)/FOLDER/a.sh"',
        "true && ./FOLDER/a.sh",
        "sh 'FOLDER/a.sh' 2>FOLDER.log",
        "if true; then A=1 timeout 5 /bin/sh -e FOLDER/a.sh; fi",
        ["./FOLDER/a.sh"],
        ["env", "A=two words", "sh", "FOLDER/a.sh", "it's"],
        ["sh", "-c", "true; exec FOLDER/a.sh"],
    ],
    ids=str,
)
def test_a_hook_runs_the_checkouts_script_only_while_it_is_the_bases(tmp_path, command, folder):
    checkout, copy = tmp_path / "checkout", tmp_path / "the copy"
    for root in (checkout, copy):
        (root / folder).mkdir(parents=True)
        (root / folder / "a.sh").write_text('#!/bin/sh\ncd "$(dirname "$0")" && . ./beside.sh')
        (root / folder / "a.sh").chmod(0o755)
        (root / folder / "beside.sh").write_text("cd ../.. && pwd")
    subprocess.run(["git", "init", "-q"], cwd=checkout, check=True)
    entry = {"command": command} if isinstance(command, str) else {"command": command[0], "args": command[1:]}
    entry = json.loads(json.dumps(entry).replace("FOLDER", folder))
    hook = BaseScripts([f"{folder}/a.sh"], copy, checkout).pinned(entry)
    argv = [hook["command"], *hook["args"]] if "args" in hook else ["sh", "-c", hook["command"]]

    def output():
        env = {"CLAUDE_PROJECT_DIR": str(checkout), "PATH": os.environ["PATH"]}
        return subprocess.check_output(argv, cwd=checkout, env=env, text=True).strip()

    assert output() == str(checkout)
    (checkout / folder / "beside.sh").write_text("echo changed")
    assert output() == str(copy)


@pytest.mark.parametrize(
    "command", ["ruff check src/a.py", "python -m pytest src/a.py", "uv run mypy src/a.py", "cat <src/a.py"]
)
def test_a_file_that_a_hook_only_reads_is_the_agents(command):
    hook = {"command": command}
    assert BaseScripts(["src/a.py"], Path("/copy"), Path("/checkout")).pinned(hook) == hook


async def test_a_scripts_copy_has_its_folder_and_leads_to_the_checkout_for_the_rest(yard):
    servers = {"mcpServers": {"a": {"command": "node", "args": ["tools/mcp/a.js", "src/data.json"]}}}
    names = ["tools/mcp/a.js", "tools/mcp/lib/b.js", "tools/other.js", "src/data.json"]
    commit(yard.origin, dict.fromkeys(names, "text") | {".mcp.json": json.dumps(servers)})
    files = await read(yard)
    claude_config.write(files, read_only=False)

    copy = files.folder / "base"
    assert (copy / "tools/mcp/lib/b.js").read_text() == "text"
    for name in ("tools/other.js", "src", "node_modules"):
        assert (copy / name).readlink() == files.inside.checkout / name


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (b"---\nname: a\ndescription: >\n  Two\n  lines\n---\nBody", ("a", "Two lines")),
        (b"\xef\xbb\xbf---\r\nname: a\r\ndescription: Use when: asked\r\n---\r\n", ("a", "Use when: asked")),
        (b"---\n- a list\n---\n", ("", "")),
        (b"No front matter", ("", "")),
    ],
)
def test_a_skills_front_matter_is_read_as_people_write_it(page, expected):
    assert skills.described(page) == expected


def test_only_the_front_matters_model_is_removed():
    page = b"---\r\nname: a\r\nmodel: opus\r\n---\r\nmodel: stays\r\n"
    assert claude_config.without_model(page) == b"---\r\nname: a\r\n---\r\nmodel: stays\r\n"
