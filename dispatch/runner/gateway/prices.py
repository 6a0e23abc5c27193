"""What tokens cost: at the Credential's `prices`, else from genai-prices' table, else cautiously."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from dispatch.runner.spec import Prices

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot

CAUTIOUS_PRICES = Prices(input=5, cached=0.5, output=30)
WRITE_SURCHARGE, HOUR_WRITE_SURCHARGE = 0.25, 0.75
"""Parts of the input price that providers add for writing to the cache, and again for an hour's life."""
ROUTERS_PREFIX = re.compile(r".*(/|\banthropic\.|\bopenai\.)")


@cache
def _table() -> "DataSnapshot":
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


async def load_table() -> None:
    """On a thread, since it takes a quarter of a second."""
    if not _table.cache_info().currsize:
        await asyncio.to_thread(_table)


def is_provider(url: str) -> bool:
    """Whether the table knows a provider at this address."""
    return any(re.fullmatch(each.api_pattern, url) for each in _table().providers)


def at_prices(prices: Prices, tokens: Counter[str]) -> float:
    """Input tokens include those read from the cache and written to it."""
    read = tokens["cache_read_tokens"]
    fresh = tokens["input_tokens"] - read + tokens["cache_write_tokens"] * WRITE_SURCHARGE
    fresh += tokens["cache_write_1h_tokens"] * HOUR_WRITE_SURCHARGE
    cached_price = prices.input if prices.cached is None else prices.cached
    return (fresh * prices.input + read * cached_price + tokens["output_tokens"] * prices.output) / 1e6


class PriceList:
    def __init__(self, own: Prices | None, endpoint: str, note: Callable[[str], None]) -> None:
        self._own = own
        self._endpoint = endpoint
        self._note = note

    async def load(self) -> None:
        if self._own is None:
            await load_table()

    def cost(self, tokens: Counter[str], models: Sequence[str], context: Mapping[str, str]) -> float:
        """On the first of these names that the table has. `context` names a service tier or a speed."""
        if self._own:
            return at_prices(self._own, tokens)
        from genai_prices import Usage

        for model, address in _readings(models, self._endpoint):
            with suppress(LookupError, ValueError):
                return float(_table().calc(Usage(**+tokens), model, None, address, None, context).total_price)
        self._note(
            f"No price is known for {models[-1]!r}, so it is charged dearly. Set the Credential's `prices`."
        )
        return at_prices(CAUTIOUS_PRICES, tokens)


def _readings(models: Iterable[str], endpoint: str) -> Iterator[tuple[str, str | None]]:
    """The endpoint's own price, and else the maker's."""
    for model in filter(None, models):
        yield from ((model, endpoint), (model, None), (ROUTERS_PREFIX.sub("", model), None))
