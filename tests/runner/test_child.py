"""A sandbox's commands close their own descriptors and no others, on either event loop."""

import asyncio
import os
import stat
from contextlib import suppress

import pytest
import uvloop

from dispatch.runner.sandbox.child import PipeEnd
from dispatch.runner.sandbox.running import SandboxSpec, open_sandbox
from tests.world.waiting import until

on_either_loop = pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])


def pipes():
    found = set()
    for name in os.listdir("/dev/fd"):  # noqa: PTH208
        with suppress(OSError):
            if stat.S_ISFIFO((about := os.fstat(int(name))).st_mode):
                found.add(about.st_ino)
    return found


@on_either_loop
def test_closing_a_pipe_spares_a_file_that_has_just_taken_its_number(run, tmp_path):
    opened = []

    class Overtaken(PipeEnd):
        def close(self):
            opened.append((tmp_path / "another-threads").open("wb", buffering=0))
            super().close()

    async def close_a_pipe():
        ours, theirs = os.pipe()
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(asyncio.Protocol, Overtaken(ours))
        transport.close()
        os.close(theirs)
        await until(lambda: opened)

    run(close_a_pipe())

    with opened[0] as file:
        assert file.write(b"still open") == 10


@on_either_loop
def test_a_command_that_is_cancelled_at_any_step_leaves_no_descriptor(run, tmp_path):
    spec = SandboxSpec(view=None, proxy=None, cwd=tmp_path, home=tmp_path, scratch=tmp_path, env={})

    async def echo(sandbox):
        async with sandbox.launch(["/bin/cat"], {}) as child:
            return (await child.communicate(b"said"))[0]

    async def cancel_at_each_step():
        async with open_sandbox(spec) as sandbox:
            for steps in range(20):
                echoing = asyncio.create_task(echo(sandbox))
                for _ in range(steps):
                    await asyncio.sleep(0)
                echoing.cancel()
                with suppress(asyncio.CancelledError):
                    await echoing
            assert await echo(sandbox) == b"said"

    run(cancel_at_each_step())  # a loop's first use opens descriptors that last
    before = pipes()
    run(cancel_at_each_step())
    assert pipes() <= before
