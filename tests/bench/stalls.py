"""The event loop's longest stall, as the slowest answer to another process that asks for /healthz every 5 ms.

That also holds any time for which the server had no core.
"""

import asyncio
import time
from contextlib import asynccontextmanager, contextmanager

from tests.bench import load
from tests.bench.apart import apart
from tests.bench.figures import Figure

TARGET = 100  # ms
LONGEST = 900  # seconds


class Stalls:
    def __init__(self):
        self.figures = []
        """One for each phase, once the watch has ended."""
        self._phases = {}

    @contextmanager
    def phase(self, name):
        began = time.monotonic()
        yield
        self._phases[name] = began, time.monotonic()

    @asynccontextmanager
    async def watching(self, world):
        stop = world.folder / "stop"
        asking = asyncio.create_task(apart(load.pulse, world.http.base_url.port, LONGEST, stop))
        try:
            await asyncio.sleep(1)  # the other process starts
            yield
        finally:
            stop.touch()
            await asyncio.wait([asking])
        pulse = asking.result()
        for name, (began, ended) in self._phases.items():
            beats = zip(pulse.sent, pulse.milliseconds, strict=True)
            longest = max(ms for sent, ms in beats if began <= sent + ms / 1000 and sent <= ended)
            note = f"over {ended - began:.0f} s"
            self.figures.append(Figure(f"longest stall, {name}", longest, "ms", TARGET, note))
