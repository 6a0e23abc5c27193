"""How an operation is declared."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter
from starlette.requests import Request
from starlette.responses import Response

from dispatch.controls.base import Actor
from dispatch.controls.panel import Controls
from dispatch.controls.tokens import Holder, Kind
from dispatch.views.panel import Views

if TYPE_CHECKING:
    from bot.app import App

Handler = Callable[..., Awaitable[Any]]
Method = Literal["GET", "POST", "PUT"]
JSON = "application/json"


class Audience(Enum):
    USERS = (Kind.PERSON, Kind.AUTOMATION)
    PEOPLE = (Kind.PERSON,)
    MACHINES = (Kind.MACHINE,)

    def __str__(self) -> str:
        return " or ".join(self.value)


class Parameters(BaseModel):
    """What a caller sends: the query of a GET, or the JSON body of anything else."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)


@dataclass(frozen=True)
class ApiCall:
    app: "App"
    request: Request
    holder: Holder
    headers: dict[str, str] = field(default_factory=dict)
    """For the answer."""

    @property
    def by(self) -> Actor:
        return self.holder.actor

    @property
    def controls(self) -> Controls:
        return self.app.dispatcher.controls

    @property
    def views(self) -> Views:
        return self.app.dispatcher.views


@dataclass(frozen=True)
class Operation:
    method: Method
    path: str
    who: Audience
    handler: Handler
    media_type: str

    @property
    def description(self) -> str:
        return inspect.getdoc(self.handler) or ""

    @cached_property
    def ask(self) -> type[BaseModel] | None:
        return get_type_hints(self.handler).get("ask")

    @cached_property
    def result(self) -> TypeAdapter[Any] | None:
        """None where the handler makes its own Response."""
        returned = get_type_hints(self.handler)["return"]
        if returned is Response:
            return None
        return TypeAdapter(returned)


def operation(
    method: Method, path: str, who: Audience = Audience.USERS, *, media_type: str = JSON
) -> Callable[[Handler], Operation]:
    """Declares `async def handler(call: Call[, ask: SomeAsk]) -> Result`, described by its docstring.

    With no `ask` and a `media_type` other than JSON, the handler reads the body itself, under its own limit.
    """
    return lambda handler: Operation(method, path, who, handler, media_type)
