"""The installed `hostler` command, run as an operator runs it."""

import asyncio
import json
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

HOSTLER = Path(sys.executable).with_name("hostler")


def environment(config_path, extra):
    """Nothing of the caller's own but its PATH, so that no real key can reach an agent."""
    home = config_path.parent / "home"
    home.mkdir(exist_ok=True)
    base = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "COLUMNS": "200", "HOME": str(home)}
    return base | {"HOSTLER_CONFIG": str(config_path)} | (extra or {})


@dataclass
class Result:
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


async def run_command(arguments, env, stdin):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(
        HOSTLER, *map(str, arguments), env=env, cwd=env["HOME"], **pipes
    )
    try:
        out, err = await process.communicate(stdin.encode())
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return Result(process.returncode, out.decode(), err.decode())


class Server:
    """A `hostler serve` or `hostler worker` process."""

    def __init__(self, process, log_path):
        self.process = process
        self.pid = process.pid
        self._log_path = log_path

    @classmethod
    async def start(cls, program, env, log_path, arguments=("serve",)):
        with log_path.open("wb") as log:
            streams = {"stdin": asyncio.subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = await asyncio.create_subprocess_exec(
                program, *arguments, env=env, cwd=env["HOME"], **streams
            )
        return cls(process, log_path)

    @property
    def running(self):
        return self.process.returncode is None

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def events(self):
        return [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]

    def descendants(self):
        return psutil.Process(self.pid).children(recursive=True)

    async def stop(self, number=signal.SIGTERM):
        if self.running:
            self.process.send_signal(number)
        return await self.process.wait()

    async def kill(self):
        await self.stop(signal.SIGKILL)
