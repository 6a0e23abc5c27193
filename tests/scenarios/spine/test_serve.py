import asyncio
import io
import json
import logging
import select
import signal
import socket
import stat
import sys
from pathlib import Path

import httpx
import pytest
import structlog
import uvloop
from sse_starlette import EventSourceResponse
from starlette.responses import Response

from bot import http, logs
from bot.app import open_app
from bot.config.file import ConfigFile
from dispatch.refusal import Refusal
from dispatch.runner.secrets import Secrets
from tests.model import Hold, Write
from tests.world.waiting import until


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=lambda one: one.name)
async def test_a_signal_pauses_the_runs_and_the_next_start_finishes_them(stopped_world, number):
    world, hold = stopped_world, Hold()
    world.model.script(Write("first-half.txt", "Kept\n"), hold)
    server = await world.spawn()
    issue = await world.approve()
    await hold.reached()

    assert await server.stop(number) == 0
    events = [json.loads(line) for line in server.log.splitlines()]
    assert events[-1]["event"] == "stopped"
    assert [event for event in events if event["level"] == "error"] == []
    assert not (world.data_dir / "url").exists()

    await world.start()
    assert await world.repo.read("first-half.txt", issue.pull_request.head) == "Kept\n"


async def test_an_open_event_stream_does_not_hold_up_a_stop(monkeypatch):
    monkeypatch.setattr(http, "GRACE", 0.05)

    async def endless():
        yield "first"
        await asyncio.Event().wait()

    async with httpx.AsyncClient(verify=False, trust_env=False) as client:
        with http.listen("127.0.0.1:0") as listener:
            async with http.serving(EventSourceResponse(endless()), listener):
                response = await client.send(client.build_request("GET", http.url_of(listener)), stream=True)
                lines = response.aiter_lines()
                assert await anext(lines) == "data: first"
        with pytest.raises(httpx.TransportError):
            [line async for line in lines]


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
@pytest.mark.parametrize("turns", range(5))
def test_a_connection_made_just_before_a_stop_is_closed(run, turns):
    async def connect_and_stop():
        with http.listen("127.0.0.1:0") as listener:
            async with http.serving(Response(), listener):
                client = socket.create_connection(listener.getsockname())
                for _ in range(turns):
                    await asyncio.sleep(0)
        with client:
            await until(lambda: select.select([client], [], [], 0)[0])

    run(connect_and_stop())


async def test_the_data_folder_is_private_and_says_where_the_server_listens(stopped_world):
    world = stopped_world
    world.data_dir.mkdir(mode=0o755)
    await world.configure(server={"listen": "127.0.0.1:0"})
    await world.start()
    assert stat.S_IMODE(world.data_dir.stat().st_mode) == 0o700
    url = (world.data_dir / "url").read_text()
    assert (await world.http.get(f"{url}/healthz")).status_code == 200


async def test_a_folder_that_others_use_is_not_closed_to_them(stopped_world):
    (stopped_world.data_dir / "photos").mkdir(parents=True)
    stopped_world.data_dir.chmod(0o755)
    with pytest.raises(Refusal, match=r"data_folder_shared: .* already holds photos/"):
        await stopped_world.start()
    assert stat.S_IMODE(stopped_world.data_dir.stat().st_mode) == 0o755


async def test_a_damaged_inbox_is_named_with_the_remedy(stopped_world):
    stopped_world.data_dir.mkdir()
    (stopped_world.data_dir / "inbox.db").write_text("not a database" * 100)
    with pytest.raises(Refusal, match=r"inbox\.db cannot be opened .* delete the file"):
        await stopped_world.start()


async def test_a_second_serve_on_one_data_folder_is_refused_and_harms_nothing(world):
    result = await world.cli("serve")
    assert result.code == 1
    (line,) = result.err.splitlines()
    assert line.startswith("already_serving: another Hostler (process ")
    assert (world.data_dir / "url").read_text() == world.url


async def test_a_busy_port_is_named_before_any_work_starts(stopped_world):
    world = stopped_world
    await world.approve()
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        await world.configure(server={"listen": address})
        with pytest.raises(Refusal, match=f"port_busy: another program listens on {address}"):
            async with open_app(world.config_path):
                pass
    assert world.github.calls == []


@pytest.mark.parametrize(
    ("file", "text", "says"),
    [
        ("hostler.toml", "[github]\napp_idd = 1\n", "hostler.toml, line 2: github.app_idd: unknown key"),
        ("secrets/app.pem", "", "key_missing: "),
        ("secrets/app.pem", "not a key", "key_invalid: "),
    ],
)
async def test_serve_says_in_one_line_why_it_cannot_start(stopped_world, file, text, says):
    (stopped_world.folder / file).write_text(text)
    result = await stopped_world.cli("serve")
    (line,) = result.err.splitlines()
    assert (result.code, says in line, file in line) == (1, True, True)


async def test_a_config_broken_while_serving_stops_no_work(world):
    world.config_path.write_text("[github")
    issue = await world.approve()
    await world.advance(60)
    assert issue.pull_request
    assert len(world.logged("config is broken")) == 1


def test_logs_are_json_lines_with_no_known_secret_in_them(monkeypatch, request):
    before = structlog.get_config()
    request.addfinalizer(lambda: structlog.configure(**before))
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging, "captureWarnings", bool)
    secret, secrets, scrubber, stream = 'a "quoted" secret é', Secrets(), logs.Scrubber(), io.StringIO()
    secrets.learn(secret)
    scrubber.scrub = secrets.scrub
    logs.configure(stream, scrubber)

    structlog.get_logger().error("it failed", exc_info=ValueError(secret), seen={"in": [secret]}, tries=2)
    logging.getLogger("a.library").warning("sent %s", secret)
    own, library = map(json.loads, stream.getvalue().splitlines())
    assert (own["event"], own["level"], own["tries"]) == ("it failed", "error", 2)
    assert "ValueError" in own["exception"]
    assert library["event"].startswith("sent ")
    assert "quoted" not in stream.getvalue()


async def test_the_test_world_runs_by_itself_and_writes_a_config_that_loads(tmp_path):
    command = sys.executable, "-m", "tests.world", "--dir", tmp_path, "--repos", "acme/app", "other/lib"
    process = await asyncio.create_subprocess_exec(
        *command, cwd=Path(__file__).parents[3], stdout=asyncio.subprocess.PIPE
    )
    try:
        assert await process.stdout.readline() == b"ready\n"
        facts = json.loads((tmp_path / "world.json").read_text())
        assert facts.keys() == {"api_url", "hostler_url", "tokens"}
        assert facts["tokens"].keys() == {"admin", "writer", "triager", "stranger"}
        settings = ConfigFile(tmp_path / "hostler.toml").settings
        assert (settings.credentials["main"].harness, settings.defaults.sandbox) == ("claude", "auto")

        headers = {"authorization": f"Bearer {facts['tokens']['writer']}"}
        writer = httpx.AsyncClient(base_url=facts["api_url"], headers=headers, trust_env=False)
        async with open_app(tmp_path / "hostler.toml") as app, writer:
            assert app.url == facts["hostler_url"]
            await writer.post(
                "/repos/other/lib/issues", json={"title": "Do it", "labels": ["ready-for-agent"]}
            )

            async def pulls():
                return (await writer.get("/repos/other/lib/pulls")).json()

            (pull,) = await until(pulls)
        assert pull["head"]["ref"] == "hostler/issue-1"
    finally:
        process.terminate()
        await process.wait()
