"""What the CLI does with no server: tables, pipes, terminals, help and `parse`."""

import json
import os
import pty
import shlex
import subprocess

import click
import pytest

from tests import cli_reference
from tests.world.processes import HOSTLER, environment

SAMPLE = """\
POS  TASK          LEVEL           WHERE           FROM        WAITED  WHY NOT YET
1    acme/app#41   high (was low)  machine gpu-1   task run    1h      machine gpu-1 is full (2/2)
2    acme/app#52   high            flock nightly   job deps    6m      flock nightly is full
3    acme/lib#7    normal          flock default   frontier    2d      paced by acme/lib#5, #6, #9
4    acme/web#13   normal          flock default   frontier    3h      next pass: local has room
"""
KEYS = ("pos", "task", "level", "was", "where", "from", "waited_s", "why")
ROWS = [
    (1, "acme/app#41", "high", "low", "machine gpu-1", "task run", 3700, "machine gpu-1 is full (2/2)"),
    (2, "acme/app#52", "high", None, "flock nightly", "job deps", 400, "flock nightly is full"),
    (3, "acme/lib#7", "normal", None, "flock default", "frontier", 180_000, "paced by acme/lib#5, #6, #9"),
    (4, "acme/web#13", "normal", None, "flock default", "frontier", 11_000, "next pass: local has room"),
]


@pytest.fixture
def shell(tmp_path):
    def run(line, rows=ROWS, stdout=subprocess.PIPE):
        (tmp_path / "hostler.toml").write_bytes(b'\xef\xbb\xbf[server]\r\ndata_dir = "kept"\r\n[broken')
        (tmp_path / "kept").mkdir(exist_ok=True)
        stored = {
            "at": 0,
            "names": {},
            "unadopted": 0,
            "rows": [dict(zip(KEYS, row, strict=True), code="waits") for row in rows],
        }
        (tmp_path / "kept/queue.json").write_text(json.dumps(stored))
        env = environment(tmp_path / "hostler.toml", {"COLUMNS": "40"})
        env["PATH"] = f"{HOSTLER.parent}:{env['PATH']}"
        streams = {"stdout": stdout, "stderr": subprocess.PIPE}
        return subprocess.run(["bash", "-c", line], env=env, cwd=tmp_path, text=True, **streams)

    return run


def test_a_table_is_aligned_and_whole_however_narrow_the_window(shell):
    assert shell("hostler queue").stdout == SAMPLE


def test_wide_characters_and_line_breaks_keep_a_table_in_line(shell):
    rows = [(*ROWS[1][:5], "job 依存関係更新", 5, "two\nlines"), ROWS[1]]
    _, wide, plain = shell("hostler queue", rows).stdout.splitlines()
    assert (wide.index("5s") + 6, wide.endswith("two lines")) == (plain.index("6m"), True)


def test_a_reader_that_leaves_early_gets_no_traceback(shell):
    result = shell("hostler queue | head -1", ROWS * 2000)
    assert (result.stdout[:3], result.stderr.count("\n")) == ("POS", 1)


@pytest.mark.parametrize(("variables", "bold"), [("", True), ("NO_COLOR=1", False)])
def test_headings_are_bold_on_a_terminal_unless_told_otherwise(shell, variables, bold):
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as output:
        shell(f"{variables} hostler queue", stdout=output)
        assert shown.read(4096).startswith(b"\x1b[1mPOS" if bold else b"POS")


@pytest.mark.parametrize("words", ["queue", "--help"])
def test_the_cli_loads_nothing_of_the_server(shell, words):
    lines = shell(f"PYTHONPROFILEIMPORTTIME=1 hostler {words}").stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "click" in loaded
    assert not loaded & {"asyncio", "httpx", "pydantic", "rich", "sqlalchemy", "starlette", "structlog"}


def test_bash_completes_commands_with_the_printed_script(shell):
    typing = "COMP_WORDS=(hostler task pr) COMP_CWORD=2; _hostler_completion hostler; echo $COMPREPLY"
    assert shell(f'eval "$(hostler completion bash)"; {typing}').stdout == "priority\n"


def test_parse_needs_no_config_and_prints_a_line_for_each_file(shell, tmp_path):
    (tmp_path / "body.md").write_bytes(b"\xef\xbb\xbfBlocked by #7, Acme/Lib#2\r\n\r\nBlocks #101\r\n")
    line = "echo '/Priority HIGH' | HOSTLER_CONFIG=absent hostler parse --as Acme/App#100 body.md - absent.md"
    result = shell(line)
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"blocked_by": ["acme/app#7", "acme/lib#2"], "blocks": ["acme/app#101"], "commands": []},
        {"blocked_by": [], "blocks": [], "commands": [{"name": "priority", "args": ["high"]}]},
    ]
    assert (result.returncode, result.stderr) == (
        1,
        "bad_text: absent.md cannot be read (No such file or directory)\n",
    )


def test_text_past_the_limit_is_refused_without_reading_it_all(shell):
    assert shell("yes | hostler parse --as acme/app#1 -").stderr.startswith("too_large: stdin")


def test_every_command_has_examples_and_each_is_a_valid_command_line():
    for context in cli_reference.commands():
        assert context.command.examples, context.command_path
        for example in context.command.examples:
            typed = example.partition(context.command_path)[2].replace("$(date +%F)", "today")
            words = shlex.split(typed.partition("<")[0].partition("|")[0].partition(')"')[0])
            assert isinstance(context.command.make_context(context.info_name, words), click.Context)


def test_the_manuals_references_match_the_code():
    for path, text in cli_reference.pages().items():
        assert path.read_text("utf-8") == text, f"run `make docs` for {path.name}"
