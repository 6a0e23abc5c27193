"""How the CLI finds its server, and tokens and backups."""

import asyncio
import shutil
from contextlib import asynccontextmanager

from tests.scenarios.cli.reading import cells, done, get, order, post, refusal, token

NO_CONFIG = {"HOSTLER_CONFIG": ""}


@asynccontextmanager
async def some_other_server():
    heard = []

    async def answer(reader, writer):
        heard.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 502 Bad Gateway\r\ncontent-length: 6\r\n\r\n<html>")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", heard


async def test_the_config_may_be_named_anywhere_on_the_line(world):
    named, elsewhere = ["--config", world.config_path], {"HOSTLER_CONFIG": "elsewhere.toml"}
    for words in ([*named, "job", "list"], ["job", *named, "list"], ["job", "list", *named]):
        assert (await world.cli(*words, "--json", env=elsewhere)).json() == []
    assert refusal(await world.cli("status", env=NO_CONFIG))[0] == "config_missing"


async def test_a_new_token_reaches_the_server_with_no_config_until_it_is_revoked(world):
    secret = await done(world, "token", "create", "Laptop")
    remote = NO_CONFIG | {"HOSTLER_URL": f"{world.url}/", "HOSTLER_TOKEN": secret}
    assert len(secret.split()) == 1
    assert [row[:2] for row in cells(await done(world, "token", "list", env=remote))] == [
        ["laptop", "person"]
    ]
    assert refusal(await world.cli("token", "create", "laptop"))[0] == "token_exists"

    await done(world, "token", "revoke", "laptop")
    assert refusal(await world.cli("status", env=remote))[0] == "unauthorized"


async def test_the_operators_token_goes_only_to_its_own_server(world):
    await done(world, "status", env={"HOSTLER_URL": world.url})
    async with some_other_server() as (url, heard):
        assert refusal(await world.cli("status", env={"HOSTLER_URL": url}))[0] == "unauthorized"
        await world.stop()
        # As a crash leaves them, with another program now on the port.
        (world.data_dir / "url").write_text(url)
        (world.data_dir / "operator-token").write_text("hostler_left_behind")
        assert refusal(await world.cli("status"))[0] == "no_server"
    assert heard == []


async def test_a_wrong_address_is_named_and_never_answered_from_the_local_queue(world):
    async def code(url):
        return refusal(await world.cli("queue", env={"HOSTLER_URL": url, "HOSTLER_TOKEN": "made-up"}))[0]

    await world.stop()
    async with some_other_server() as (url, _):
        codes = await asyncio.gather(code(url), code(world.url), code(url.removeprefix("http://")))
    assert codes == ["bad_answer", "no_server", "bad_url"]


async def test_a_backup_from_a_running_stopped_or_remote_server_restores_it(world):
    await world.configure(machines={"local": {"max_agents": 0}})
    for text in ("First", "Second"):
        await post(world, "tasks/run", text=text, repo="app")
    await post(world, "queue/move", task="app#2", top=True)
    remote = NO_CONFIG | {"HOSTLER_URL": world.url, "HOSTLER_TOKEN": await token(world, "laptop")}
    await world.settle()
    files = [world.folder / f"{name}.db" for name in ("running", "remote", "stopped")]
    await done(world, "backup", files[0])
    await done(world, "backup", files[1], env=remote)
    await world.stop()
    files[2].write_bytes(files[0].read_bytes()[:100])
    await done(world, "backup", files[2])

    for file in files:
        assert file.stat().st_mode & 0o777 == 0o600
        await world.stop()
        shutil.rmtree(world.data_dir)
        world.data_dir.mkdir()
        shutil.copy(file, world.data_dir / "hostler.db")
        await world.start()
        assert await order(world) == ["acme/app#2", "acme/app#1"]
        assert [each["name"] for each in await get(world, "tokens")] == ["laptop"]


async def test_a_backup_replaces_nothing_but_an_earlier_backup(world):
    await world.stop()
    for file in (world.config_path, world.data_dir / "hostler.db"):
        before = file.stat()
        assert refusal(await world.cli("backup", file))[0] == "backup_failed"
        assert file.stat().st_ino == before.st_ino
    assert "No such file or directory" in refusal(await world.cli("backup", "absent/copy.db"))[1]


async def test_the_shell_completes_the_names_that_the_server_knows(busy):
    words = {"_HOSTLER_COMPLETE": "bash_complete", "COMP_WORDS": "hostler task pause ac", "COMP_CWORD": "3"}
    assert await done(busy, env=words) == "plain,acme/app#1\n"
    await busy.stop()
    assert (await done(busy, env=words)).strip() == ""
