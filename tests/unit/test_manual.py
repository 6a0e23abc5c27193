"""The README and the pages under docs/ say nothing that a reader would try and find broken."""

import re
import shlex
import tomllib
from pathlib import Path

import click
import pytest
import tomlkit

from bot.cli.main import hostler
from bot.config.parse import parse

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(
    r"(?:^|[$|] |\$\(|bin/|=\S* |(?<=hostler) )"  # a prompt, a pipe, a path, a variable or a user's name
    r"hostler (?!hostler|/)((?:[^|<)#]|#\d)*)"
)
SMALLEST = {
    "github": {"app_id": 123, "private_key_file": "app.pem", "owners": ["acme"]},
    "credentials": {"main": {"key_env": "MODEL_KEY"}},
}


def blocks(*languages):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (language, text) in enumerate(FENCED.findall(page.read_text("utf-8")))
        if language in languages
    ]


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def read_command(words, *, whole):
    """Parses without running. A mention in a sentence need not be `whole`: it may leave arguments out."""
    command, context = hostler, click.Context(hostler)
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        _, command, words = command.resolve_command(context, words)
    if whole:
        command.make_context(command.name, words)
    else:
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known


@pytest.mark.parametrize("example", blocks("toml"))
def test_an_example_of_config_loads(example, tmp_path):
    tables = tomllib.loads(example)
    tables |= {name: keys | tables.get(name, {}) for name, keys in SMALLEST.items()}
    if "activities" in (main := tables["credentials"]["main"]) and len(main) == 1:
        main |= SMALLEST["credentials"]["main"]

    assert parse(tomlkit.dumps(tables).encode(), tmp_path / "hostler.toml").warnings == []


def test_every_command_line_in_an_example_is_valid():
    texts = [block.values[0].replace("$(date +%F)", "today") for block in blocks("sh", "ini", "")]
    lines = [line for text in texts for row in text.splitlines() for line in COMMAND.findall(row)]

    assert len(lines) > 50
    for line in lines:
        read_command(shlex.split(line), whole=True)


def test_every_command_and_option_named_in_a_sentence_exists():
    mentions = [line for page in PAGES for line in re.findall(r"`hostler ([^`]+)`", prose(page))]

    assert len(mentions) > 50
    for line in mentions:
        read_command(line.split(), whole=False)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_every_relative_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
