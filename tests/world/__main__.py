"""`python -m tests.world --dir D --repos acme/app acme/lib`: the stand-ins, until ended."""

import argparse
import asyncio
import json
import re
import shutil
import signal
from pathlib import Path

from tests.world.world import REPOS, open_world


async def run(folder, repos):
    ended = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, ended.set)
    async with open_world(folder, repos, strict=False, real_time=True, harness="claude") as world:
        facts = {"api_url": world.github.url, "hostler_url": world.url, "tokens": world.github.tokens}
        (folder / "world.json").write_text(json.dumps(facts, indent=2) + "\n")
        print("ready", flush=True)
        await ended.wait()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.world", description=__doc__)
    parser.add_argument("--dir", type=Path, required=True, help="for hostler.toml and world.json")
    parser.add_argument("--repos", nargs="+", default=REPOS, metavar="OWNER/NAME")
    arguments = parser.parse_args()
    folder = arguments.dir.absolute()
    if wrong := [name for name in arguments.repos if not re.fullmatch(r"[\w-]+/[\w.-]+", name)]:
        parser.error(f"write a repository as OWNER/NAME, not {wrong[0]}")
    if (folder / "world.json").exists():
        # The stand-in starts empty, so an earlier world's store would speak of Issues that are gone.
        for leftover in ("data", "github"):
            shutil.rmtree(folder / leftover, ignore_errors=True)
    elif (folder / "hostler.toml").exists():
        parser.error(f"{folder} holds a hostler.toml that is not a test world's; choose another folder")
    asyncio.run(run(folder, list(dict.fromkeys(arguments.repos))))


if __name__ == "__main__":
    main()
