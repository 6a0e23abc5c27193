"""Which tables the config has and which keys each takes, read off the settings' classes."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from bot.config.problems import Key
from dispatch.settings import Settings

ANY_NAME = "NAME"


def tables(model: type[BaseModel] = Settings, under: Key = ()) -> Iterator[tuple[Key, type[BaseModel]]]:
    """Every table, the top level first. ANY_NAME stands where the operator chooses the name."""
    yield under, model
    for name, field in model.model_fields.items():
        if inner := _model_in(field.annotation):
            named = (ANY_NAME,) if get_origin(field.annotation) is dict else ()
            yield from tables(inner, (*under, name, *named))


def keys_of(table: Key) -> list[str]:
    """The keys that this table takes; none if it is no table, or its keys are the operator's own."""
    for shape, model in TABLES.items():
        if len(shape) == len(table) and all(a in (b, ANY_NAME) for a, b in zip(shape, table, strict=True)):
            return list(model.model_fields)
    return []


def _model_in(annotation: Any) -> type[BaseModel] | None:
    options = (annotation, *get_args(annotation))
    return next((one for one in options if isinstance(one, type) and issubclass(one, BaseModel)), None)


TABLES = dict(tables())
