"""A clock that runs fast, and `hostler serve` on it: `python -m tests.faults.fast_clock ORIGIN SPEED`.

GitHub's limits are by the hour. With the stand-in and the server on one such clock, the limits, the life of
a token and every schedule keep their true sizes, and an hour passes in seconds.
"""

import os
import sys
import time
from pathlib import Path

from bot.serve import serve
from frontier.clock import Clock


class FastClock(Clock):
    errors = ()

    def __init__(self, origin, speed):
        self.origin, self.speed = origin, speed

    def now(self):
        return self.origin + (time.time() - self.origin) * self.speed

    def call_later(self, seconds, callback):
        return super().call_later(seconds / self.speed, callback)

    async def sleep(self, seconds):
        await super().sleep(seconds / self.speed)

    def fire_due(self):
        return False


if __name__ == "__main__":
    serve(Path(os.environ["HOSTLER_CONFIG"]), FastClock(*map(float, sys.argv[1:])))
