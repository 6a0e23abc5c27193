"""The real Temporal server, and workers for a world."""

import asyncio
import shutil
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from dispatch.remote.worker import Worker
from tests.world import processes, waiting


class Temporal:
    """`temporal server start-dev`. It keeps its state in a file, so it can be killed and started again."""

    def __init__(self, folder, *options):
        self._options = options
        self._folder = folder
        self._port = _free_port()
        self._process = None
        self.address = f"127.0.0.1:{self._port}"

    def start(self):
        program = shutil.which("temporal") or Path(sys.executable).with_name("temporal")
        arguments = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self._port)]
        with (self._folder / "temporal.log").open("ab") as log:
            self._process = subprocess.Popen(
                [program, *arguments, *self._options, "--db-filename", self._folder / "temporal.db"],
                env={"HOME": str(self._folder)},
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + waiting.PATIENCE
        while not self._listening():
            assert self._process.poll() is None, (self._folder / "temporal.log").read_text()
            assert time.monotonic() < deadline, "Temporal did not start"
            time.sleep(waiting.POLL)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@contextmanager
def running_temporal(folder, *options):
    temporal = Temporal(folder, *options)
    temporal.start()
    try:
        yield temporal
    finally:
        temporal.kill()


async def connected(world):
    return {each["name"] for each in (await world.api.get("/api/machines")).json() if each["connected"]}


async def until_connected(world, *names):
    async def all_there():
        return set(names) <= await connected(world)

    await world.until(all_there)


async def machine_token(world, name):
    answer = await world.api.post("/api/tokens/create", json={"name": name, "machine": name})
    return answer.raise_for_status().json()["token"]


@asynccontextmanager
async def working(world, name):
    """A worker in this process, on the world's clock."""
    folder, stop = world.folder / name, asyncio.Event()
    worker = Worker(world.url, await machine_token(world, name), folder, world.clock)
    serving = asyncio.create_task(worker.serve(stop))
    try:
        await until_connected(world, name)
        yield folder
    finally:
        stop.set()
        await serving


async def spawn_worker(world, name, token):
    """A `hostler worker` process with a folder of its own, and no config."""
    env = processes.environment(world.config_path, {"HOSTLER_URL": world.url, "HOSTLER_TOKEN": token})
    del env["HOSTLER_CONFIG"]
    arguments = ("worker", "--data-dir", world.folder / name)
    log_path = world.folder / f"{name}-{len(world.servers)}.log"
    worker = await processes.Server.start(processes.HOSTLER, env, log_path, arguments)
    world.servers.append(worker)
    return worker
