"""Tokens, which only people may manage."""

from bot.api.operation import ApiCall, Audience, Parameters, operation
from dispatch.controls.base import Answer
from dispatch.controls.tokens import NewToken, TokenView


class AboutToken(Parameters):
    name: str
    """The token's name, which says who acted."""


class TokenWanted(AboutToken):
    automation: bool = False
    """For a script: it cannot use `now`, tokens or backups."""
    machine: str | None = None
    """For this Machine's worker, and nothing else."""


@operation("GET", "/api/tokens", Audience.PEOPLE)
async def list_tokens(call: ApiCall) -> list[TokenView]:
    """The tokens' names and kinds."""
    return call.controls.tokens.views()


@operation("POST", "/api/tokens/create", Audience.PEOPLE)
async def create_token(call: ApiCall, ask: TokenWanted) -> NewToken:
    """Make a token. It is shown only in this answer."""
    return call.controls.tokens.create(ask.name, call.by, automation=ask.automation, machine=ask.machine)


@operation("POST", "/api/tokens/revoke", Audience.PEOPLE)
async def revoke_token(call: ApiCall, ask: AboutToken) -> Answer:
    """Revoke a token, at once."""
    return call.controls.tokens.revoke(ask.name)
