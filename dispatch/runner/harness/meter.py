"""The cost of an ACP program whose calls the gateway cannot meter.

It may report dollars, tokens or nothing, and often only at the end.
"""

import re
from collections import Counter

from acp import schema

from dispatch.runner.gateway.prices import CAUTIOUS_PRICES, at_prices
from dispatch.runner.harness.progress import Progress
from dispatch.runner.spec import Prices

CHARACTERS_A_TOKEN = 4
OPENING_TOKENS = 10_000
"""A guess at the program's system prompt and tools."""
WINDOW_TOKENS = 200_000
THREAD = re.compile(r"(?P<session>.*) \$(?P<total>\d+\.\d+)")


class Meter:
    """Reported figures, plus an estimate of what has passed since the last report.

    Reports are sums over the whole session, so the Thread's id carries the last one to the next Run.
    """

    def __init__(self, progress: Progress, thread: str | None, prices: Prices | None) -> None:
        found = THREAD.fullmatch(thread or "")
        self.session = found["session"] if found else thread
        self._progress = progress
        self._prices = prices or CAUTIOUS_PRICES
        self._total = float(found["total"]) if found else 0.0
        self._reported = 0.0
        self._estimated = 0.0
        self._context = float(OPENING_TOKENS)
        self._resumable = False

    def begin(self, session: str, *, resumable: bool) -> None:
        if session != self.session:
            self.session, self._total = session, 0
        self._resumable = resumable
        self._name_thread()

    def on_usage(self, update: schema.UsageUpdate, *, live: bool) -> None:
        self._context = update.used or self._context
        total = self._dollars(update)
        if total is None:
            return
        if live:
            # A sum that has shrunk is from a program that counts afresh each time that it starts.
            self._reported += total - self._total if round(total, 6) >= round(self._total, 6) else total
            self._estimated = 0
            self.settle()
            self._progress.check_budget()
        self._total = total
        self._name_thread()

    def asked(self, text: str) -> None:
        """The model is about to be sent the conversation again, with this added."""
        tokens = len(text) / CHARACTERS_A_TOKEN
        self._estimated += self._price(fresh=tokens, cached=self._context, output=0)
        self._context = min(self._context + tokens, WINDOW_TOKENS)

    def check_budget(self) -> None:
        self.settle()
        self._progress.check_budget(" That is an estimate, which `prices` on the Credential makes closer.")

    def wrote(self, text: str) -> None:
        tokens = len(text) / CHARACTERS_A_TOKEN
        self._estimated += self._price(fresh=0, cached=0, output=tokens)
        self._context += tokens

    def settle(self) -> None:
        self._progress.bill.report(self._reported + self._estimated)

    def _price(self, *, fresh: float, cached: float, output: float) -> float:
        tokens = Counter(input_tokens=round(fresh + cached), cache_read_tokens=round(cached))
        return at_prices(self._prices, tokens + Counter(output_tokens=round(output)))

    def _dollars(self, update: schema.UsageUpdate) -> float | None:
        # Programs report zero for a model whose price they do not know.
        if update.cost and update.cost.amount > 0 and update.cost.currency.upper() == "USD":
            return update.cost.amount
        if not (tokens := update.cumulative_usage):
            return None
        cached, output = tokens.cached_read_tokens or 0, tokens.output_tokens or 0
        return self._price(fresh=tokens.total_tokens - cached - output, cached=cached, output=output)

    def _name_thread(self) -> None:
        if self._resumable:
            self._progress.resumable(f"{self.session} ${self._total:.6f}")
