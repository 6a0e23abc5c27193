"""A `command` agent, written in the ways that people write one."""

import sys

import pytest

from tests.scenarios.landing.stories import in_review

SCRIPT = "import psutil; open('done.txt', 'w').write('done')\n"


@pytest.mark.parametrize(
    "command",
    [
        ["agent.py"],
        [sys.executable, "agent.py"],
        ["env", sys.executable, "./agent.py"],
        ["sh", "-c", f"cat >/dev/null; '{sys.executable}' FOLDER/agent.py"],
    ],
)
async def test_a_script_beside_the_config_runs_in_the_sandbox(world, command):
    script = world.config_path.with_name("agent.py")
    script.write_text(f"#!{sys.executable}\n{SCRIPT}")
    script.chmod(0o755 if len(command) == 1 else 0o644)
    command = [word.replace("FOLDER", str(script.parent)) for word in command]
    await world.configure(credentials={"main": {"command": command}})

    _, pull = await in_review(world)
    assert await world.repo.read("done.txt", pull.head_sha) == "done"


async def test_a_program_behind_a_version_managers_shim_runs_in_the_sandbox(world, tmp_path):
    shim, real = tmp_path / "pyenv/shims/agent", tmp_path / "pyenv/versions/3.12/bin/agent"
    for file, line in ((shim, f"exec '{real}'"), (real, "echo done >done.txt")):
        file.parent.mkdir(parents=True)
        file.write_text(f"#!/bin/sh\n{line}\n")
        file.chmod(0o755)
    await world.configure(credentials={"main": {"command": [str(shim)]}})

    _, pull = await in_review(world)
    assert await world.repo.read("done.txt", pull.head_sha) == "done\n"


async def test_naming_a_private_file_does_not_show_it(world, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    home.mkdir()
    plan, login, others = tmp_path / "plan.json", home / ".netrc", world.data_dir / "other-run.py"
    for file in (plan, login, others):
        file.write_text("text")
    files = [plan, login, others, world.data_dir / "operator-token", world.config_path]
    look = 'for file; do test -e "$file" && basename "$file"; done >seen.txt; true'
    await world.configure(credentials={"main": {"command": ["sh", "-c", look, "sh", *map(str, files)]}})

    _, pull = await in_review(world)
    assert await world.repo.read("seen.txt", pull.head_sha) == "plan.json\n"


@pytest.mark.parametrize(
    ("word", "text", "mode", "remedy"),
    [
        ("./agent.sh", "#!/bin/sh\r\ntrue\r\n", 0o755, "has Windows line ends"),
        ("./agent.sh", "#!/bin/sh\ntrue\n", 0o644, "is not executable. Run `chmod +x`"),
        ("sh ./agent.sh", "true\n", 0o644, "write each argument as a string of its own"),
    ],
)
async def test_a_script_that_cannot_start_waits_with_the_remedy(world, word, text, mode, remedy):
    script = world.config_path.with_name("agent.sh")
    script.write_text(text)
    script.chmod(mode)
    await world.configure(credentials={"main": {"command": [word]}})
    issue = await world.approve("Add the table")
    await world.settle()
    assert remedy in issue.comments[0].body
