"""A Runner in a process of its own, for tests to kill: DATA_DIR ORDER."""

import asyncio
import sys
from pathlib import Path

from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.local import Runner
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import RunSpec
from frontier.clock import Clock


async def main(data, order):
    runner = Runner(data, GitMirrors(data / "mirrors"), Clock(), Secrets(), list, lambda: 0)
    print(await runner.execute(order, print, asyncio.Event()))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), RunSpec.model_validate_json(sys.argv[2])))
