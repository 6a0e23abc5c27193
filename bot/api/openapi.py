"""The OpenAPI document, from the operations' declarations."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter

from bot.api.operation import JSON, Operation

Schema = dict[str, Any]
Mode = Literal["validation", "serialization"]


class ErrorBody(BaseModel, use_attribute_docstrings=True):
    code: str
    """Stable, and the same as the CLI's."""
    message: str
    """One line: what happened, and what to do next."""


def describe(operations: Sequence[Operation]) -> Schema:
    wanted: list[tuple[int, Mode, TypeAdapter[Any]]] = [(-1, "serialization", TypeAdapter(ErrorBody))]
    for index, each in enumerate(operations):
        if each.ask and each.method != "GET":
            wanted.append((index, "validation", TypeAdapter(each.ask)))
        if each.result:
            wanted.append((index, "serialization", each.result))
    schemas, shared = TypeAdapter.json_schemas(wanted, ref_template="#/components/schemas/{model}")
    paths: dict[str, Schema] = {}
    for index, each in enumerate(operations):
        described = _operation(
            each, schemas.get((index, "validation")), schemas.get((index, "serialization"))
        )
        paths.setdefault(re.sub(r":\w+}", "}", each.path), {})[each.method.lower()] = described
    refusal = {"description": "A refusal.", "content": {JSON: {"schema": schemas[-1, "serialization"]}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hostler", "version": version("hostler")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "responses": {"Refused": refusal},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(operation: Operation, body: Schema | None, result: Schema | None) -> Schema:
    summary, _, rest = operation.description.partition("\n")
    content = {JSON: {"schema": result}} if result else {operation.media_type: {}}
    described = {
        "operationId": operation.handler.__name__,
        "summary": summary,
        "description": f"{rest.strip()} Token: {operation.who}.".lstrip(),
        "parameters": _parameters(operation),
        "responses": {
            "200": {"description": "Done.", "content": content},
            "default": {"$ref": "#/components/responses/Refused"},
        },
    }
    return described | (
        {"requestBody": {"required": True, "content": {JSON: {"schema": body}}}} if body else {}
    )


def _parameters(operation: Operation) -> list[Schema]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)", operation.path)
    ]
    if operation.ask and operation.method == "GET":
        query = operation.ask.model_json_schema()
        parameters += [
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
            for name, schema in query["properties"].items()
        ]
    return parameters
