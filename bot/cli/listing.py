"""A list from the API, as a table or as JSON."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bot.cli.client import connect
from bot.cli.output import say_json, table

Item = dict[str, Any]
Columns = Mapping[str, str | Callable[[Item], object]]
"""For each heading, the item's key or a function of the item."""


def listing(path: str, columns: Columns, as_json: bool, /, **query: object) -> None:
    items = connect().get(path, **query)
    if as_json:
        say_json(items)
    else:
        show(items, columns)


def show(items: Sequence[Item], columns: Columns) -> None:
    table(
        {
            name: [item[cell] for item in items] if isinstance(cell, str) else list(map(cell, items))
            for name, cell in columns.items()
        }
    )
