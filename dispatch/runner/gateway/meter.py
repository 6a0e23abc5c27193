"""Charges one model call to the Run's bill."""

from dispatch.runner.gateway.bill import Bill
from dispatch.runner.gateway.calls import ModelCall
from dispatch.runner.gateway.prices import PriceList
from dispatch.runner.gateway.usage import UsageReader


class CallMeter:
    def __init__(self, call: ModelCall, usage: UsageReader, prices: PriceList, bill: Bill) -> None:
        self.usage = usage
        self._call = call
        self._prices = prices
        self._bill = bill
        self._charged = 0.0
        self._counted: object = None

    def feed(self, data: bytes) -> bytes:
        """Returns what to pass on. The charge comes first, since the next call may follow at once."""
        passed = self.usage.feed(data)
        if self.usage.complete:
            self.settle()
        return passed

    def end(self, data: bytes) -> bytes:
        return self.usage.feed(data) + self.usage.end()

    def settle(self) -> None:
        """Charge what is known, and has not been charged."""
        if (counted := self.usage.tokens()) == self._counted:
            return
        context = {"speed": "fast"} if self._call.fast else {}
        context |= {"service_tier": self.usage.service_tier} if self.usage.service_tier else {}
        usd = sum(self._prices.cost(tokens, (model, self._call.model), context) for model, tokens in counted)
        self._bill.charge(usd - self._charged)
        self._charged, self._counted = usd, counted
