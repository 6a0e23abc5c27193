"""Writes the references in docs/cli.md and docs/api.md from the commands and the operations themselves."""

import inspect
import re
from pathlib import Path

import click

from bot.api.openapi import describe
from bot.api.operation import Audience
from bot.api.routes import operations
from bot.api.serving import STATUSES
from bot.cli.main import hostler

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- The rest of this page is written by `make docs`. -->\n"
SHARED = ("config", "help")


def commands(parent=None):
    """The context of every command that does something, in the order of `--help`."""
    parent = parent or click.Context(hostler, info_name="hostler")
    for name in parent.command.list_commands(parent):
        command = parent.command.get_command(parent, name)
        context = click.Context(command, parent, name)
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield context
        if isinstance(command, click.Group):
            yield from commands(context)


def row(*cells):
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def command_section(context):
    command = context.command
    arguments = [each.make_metavar(context) for each in command.params if isinstance(each, click.Argument)]
    lines = [f"\n### `{' '.join([context.command_path, *arguments])}`\n"]
    lines += [" ".join(inspect.cleandoc(command.help).split()) + "\n"]
    options = [each for each in command.params if isinstance(each, click.Option) and each.name not in SHARED]
    if records := [each.get_help_record(context) for each in options if each.name != "as_json"]:
        lines += [
            "| Option | Meaning |",
            "|---|---|",
            *(row(f"`{name}`", text) for name, text in records),
            "",
        ]
    return "\n".join([*lines, "```sh", *command.examples, "```\n"])


def type_name(schema):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        return " or ".join(type_name(each) for each in schema["anyOf"] if each.get("type") != "null")
    return f"list of {type_name(schema['items'])}" if "items" in schema else schema.get("type", "any")


def operation_section(operation, document):
    described = document["paths"][re.sub(r":\w+}", "}", operation.path)][operation.method.lower()]
    [(media_type, content)] = described["responses"]["200"]["content"].items()
    result = type_name(content["schema"]) if content else media_type
    text = " ".join(operation.description.split())
    who = "" if operation.who is Audience.USERS else f" Token: {operation.who}."
    lines = [f"\n### `{operation.method} {operation.path}`\n", f"{text}{who} Returns `{result}`."]
    if operation.ask:
        schema = operation.ask.model_json_schema()
        lines += ["", "| Field | Type | Meaning |", "|---|---|---|"]
        for name, field in schema.get("properties", {}).items():
            required = ", required" if name in schema.get("required", ()) else ""
            lines.append(row(f"`{name}`", type_name(field) + required, field.get("description", "")))
    return "\n".join(lines) + "\n"


def api_reference():
    document = describe(operations())
    statuses = [
        row(str(status), ", ".join(f"`{code}`" for code in codes)) for status, codes in STATUSES.items()
    ]
    refusals = "\n".join(["\n| Status | Codes |", "|---|---|", *statuses, row("409", "Every other code")])
    return f"{refusals}\n\n## Operations\n" + "".join(
        operation_section(each, document) for each in operations()
    )


def pages():
    references = {"cli.md": "".join(map(command_section, commands())), "api.md": api_reference()}
    return {
        DOCS / name: (DOCS / name).read_text("utf-8").partition(MARK)[0] + MARK + reference
        for name, reference in references.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
