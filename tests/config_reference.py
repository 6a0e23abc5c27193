"""Writes the reference in docs/config.md from the settings' own docstrings."""

import json
from pathlib import Path

from bot.config.problems import dotted
from bot.config.schema import TABLES
from frontier.rules.levels import Level
from frontier.settings import UNITS, Table

PAGE = Path(__file__).parents[1] / "docs/config.md"
MARK = "<!-- The rest of this page is written by `make docs`. -->\n"


def default(field):
    value = field.default
    if field.is_required():
        return "required"
    if field.default_factory or value in (None, ()):
        return ""
    if field.annotation is float and any(hasattr(rule, "func") for rule in field.metadata):
        unit = next(unit for unit in reversed(UNITS) if value % UNITS[unit] == 0)
        value = f"{value // UNITS[unit]}{unit}"
    return f"`{json.dumps(str(value) if isinstance(value, Level | Path) else value)}`"


def section(table, model):
    shared = TABLES[("defaults",)].model_fields if table[0] == "projects" else {}
    lines = [f"\n### `[{dotted(table)}]`\n"]
    lines += ["Any key of `[defaults]`, and:\n"] if shared else []
    lines += ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in model.model_fields.items():
        if key not in shared:
            assert field.description, f"{dotted((*table, key))} needs a docstring"
            lines.append(f"| `{key}` | {default(field)} | {' '.join(field.description.split())} |")
    return "\n".join(lines) + "\n"


def page():
    sections = (
        section(table, model) for table, model in TABLES.items() if table and issubclass(model, Table)
    )
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
