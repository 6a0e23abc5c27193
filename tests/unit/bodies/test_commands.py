import random
from pathlib import Path

import pytest

from bot.commands.parse import COMMANDS, Misuse, SlashCommand, read_attempts, read_commands
from dispatch.refusal import Refusal

CASES = [
    ("/dispatch anyway", ["dispatch anyway"]),
    ("/priority\tcritical  preempt", ["priority critical preempt"]),
    ("/hold cancel", ["release"]),
    ("/hold until Friday\n/pause - wrong table", ["hold", "pause"]),
    ("/why?", ["why"]),
    ("/retry.", ["retry"]),
    ("/approve\n  /next\n/cc @writer\n/pause", ["next", "pause"]),
    ("- a list\n/hold", ["hold"]),
    ("# Heading\n/hold", ["hold"]),
    ("/hold\n---", ["hold"]),
    ("/hold <!-- until the release -->", ["hold"]),
    ("<!-- a\n/abort\n-->\n/hold", ["hold"]),
    ('<img src="a.png">\n/hold', ["hold"]),
    ("<details>\n<pre>\n/abort\n</pre>\n</details>\n/retry", ["retry"]),
    ("~~~\n/abort\n```\n/abort\n~~~\n/retry", ["retry"]),
    ("It's a ` tick\n\n/retry", ["retry"]),
    ("/resume\n\n-- \nSent from my phone", ["resume"]),
    ("On Monday, 2 March, a writer wrote:\n> /pause\n\n/resume", ["resume"]),
    ("/resume\n\nOn Mon, 2 Mar 2026, writer <\nwriter@example.com> wrote:\n\n/pause", ["resume"]),
    ("/resume\n\nAm 02.03.2026 schrieb writer <writer@example.com>:\n\n/pause", ["resume"]),
    ("/resume\n\n________________\nFrom: writer\nSent: Monday\n\n/pause", ["resume"]),
    ("---------- Forwarded message ---------\n\n/abort", []),
    ("```\n-----Original Message-----\n```\n/retry", ["retry"]),
    ("On second thoughts:\n/hold", ["hold"]),
    ("```\n/abort", []),
    ("- a\n  ```\n  /abort\n  ```", []),
    ("Type `this\n/abort\nthere`", []),
    ("a <!--\n/abort\n--> b", []),
    ("<blockquote>\n\n/abort\n\n</blockquote>", []),
    ("\t/abort", []),
    ("Text\n    /abort", []),
    (">/abort", []),
    ("- /abort", []),
    ("**/abort**", []),
    ("\\/abort", []),
    ("//abort", []),
    ("/abort.sh\n/next/page\n/retry-failed\n/hold_on\n/fixup\n/release.md is stale", []),
]


def spelled(body):
    return [" ".join([name, *args]) for name, args in read_commands(body)]


@pytest.mark.parametrize(("body", "expected"), CASES)
def test_a_comment_reads_the_same_however_it_was_typed_or_saved(body, expected):
    for variant in (body, body.upper(), "\ufeff" + body.replace("\n", " \r\n") + "\xa0\r\n"):
        assert spelled(variant) == expected, variant
        assert read_attempts(variant) == read_commands(variant)


@pytest.mark.parametrize("line", ["/priority", "/priority urgent", "/priority preempt high", "/dispatch now"])
def test_wrong_arguments_get_the_usage_and_the_other_commands_stand(line):
    misuse, command = read_attempts(f"{line}\n/why")
    assert isinstance(misuse, Misuse)
    assert COMMANDS[line.split()[0][1:]].usage in misuse.advice
    assert command == SlashCommand("why", [])


def test_a_hold_that_is_nearly_cancelled_is_told_how_to_release():
    [misuse] = read_attempts("/hold cancel please")
    assert misuse.advice.startswith("To lift the hold, type `/release`")


def test_a_command_that_runs_on_from_a_quote_is_explained_and_not_run():
    [misuse] = read_attempts("> Shall we stop?\n/abort")
    assert "empty line" in misuse.advice


@pytest.mark.parametrize(
    ("body", "commands"),
    [
        ("/fix", [("fix", [])]),
        ("/fix, and add a test", [("fix", ["and add a test"])]),
        ("/FIX Rename `Foo`.", [("fix", ["Rename `Foo`."])]),
        (
            "/fix\r\nUse:\r\n```\r\n/abort\r\n```\r\n/hold",
            [("fix", ["Use:\n```\n/abort\n```"]), ("hold", [])],
        ),
        ("/fix the test <!-- a -->\n/lgtm", [("fix", ["the test"])]),
        ("/fix the test\n\n-----Original Message-----\nOld words", [("fix", ["the test"])]),
    ],
)
def test_the_text_of_fix_keeps_its_case_and_goes_on_to_the_next_command(body, commands):
    assert read_commands(body) == commands


def test_more_than_ten_commands_are_refused():
    assert len(read_commands("/why\n" * 10 + "/lgtm\n" * 10)) == 10
    with pytest.raises(Refusal, match=r"too_many_commands.*11 commands"):
        read_commands("/why\n" * 11)


def test_a_command_counts_only_outside_what_hides_it():
    dice = random.Random(1)
    hiding = [
        "```\n{}\n```",
        "> {}",
        "<!--\n{}\n-->",
        "`{}`",
        "Say {} now",
        "<pre>\n{}\n</pre>",
        "~~~~\n{}\n~~~~",
    ]
    for _ in range(300):
        lines = [
            (dice.choice(["hold", "next", "abort"]), dice.choice([*hiding, "{}", " {}"])) for _ in range(8)
        ]
        body = "\n\n".join(shape.format(f"/{name}") for name, shape in lines)
        assert spelled(body) == [name for name, shape in lines if shape not in hiding], body


def test_the_manual_shows_every_command():
    manual = (Path(__file__).parents[3] / "docs/commands.md").read_text("utf-8").replace("\\|", "|")
    assert [one.usage for one in COMMANDS.values() if f"`{one.usage}`" not in manual] == []
