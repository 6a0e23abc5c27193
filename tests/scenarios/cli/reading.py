"""Reading what the CLI and the API say."""

import re


def cells(text):
    """A table's rows, without its headings."""
    return [re.split(r" {2,}", line) for line in text.splitlines()[1:]]


def refusal(result):
    """The code and the message of a command that was refused."""
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1), result
    return tuple(result.err.strip().split(": ", 1))


async def done(world, *arguments, **more):
    result = await world.cli(*arguments, **more)
    assert result.code == 0, result.err
    return result.out


async def get(world, path, **query):
    response = await world.api.get(f"/api/{path}", params=query)
    assert response.status_code == 200, response.text
    return response.json()


async def post(world, path, **body):
    response = await world.api.post(f"/api/{path}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


async def order(world):
    return [row["task"] for row in await get(world, "queue")]


async def token(world, name, **kind):
    return (await post(world, "tokens/create", name=name, **kind))["token"]


def bearing(token):
    return {"authorization": f"Bearer {token}"}
