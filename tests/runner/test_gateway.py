"""The model gateway, called as a command in the sandbox could call it."""

import asyncio
import gzip
import json
import ssl
from urllib.parse import urlsplit

import httpx
import pytest
from starlette.responses import JSONResponse, Response

from dispatch.runner.gateway import authority
from dispatch.runner.gateway.model import MAX_IN_FLIGHT
from dispatch.runner.harness.base import HarnessError, ThreadUnusableError
from dispatch.runner.harness.provider import PATIENCE
from tests.runner.gateway import CALL, CLOSING, KEY, OPENING, Provider, event, open_gateway, streamed
from tests.runner.internet import open_internet
from tests.world.waiting import until


@pytest.fixture
async def provider():
    async with Provider().serve() as provider:
        yield provider


@pytest.fixture
async def inside(provider):
    async with open_gateway(provider.url) as inside:
        yield inside


def failing(status, message="Overloaded"):
    return lambda _: JSONResponse({"error": {"message": message}}, status)


async def test_a_call_passes_unchanged_but_for_its_key_and_is_charged(provider, inside):
    headers = {"authorization": f"Bearer {inside.token}", "anthropic-beta": "a,b", "accept-encoding": "br"}
    sent = inside.request("/v1/messages?beta=true", headers=headers)
    answer = await inside.http.send(sent)

    [seen] = provider.requests
    assert (answer.content, await seen.body(), seen.url.query) == (
        OPENING + CLOSING,
        sent.content,
        "beta=true",
    )
    assert [seen.headers[name] for name in headers] == [f"Bearer {KEY}", "a,b", "identity"]
    assert inside.token.startswith("sk-ant-api03-")
    assert inside.progress.cost_usd == 1


async def test_counting_tokens_and_listing_models_are_free_even_when_the_budget_is_spent(provider):
    async with open_gateway(provider.url, harness="claude", budget_usd=0) as inside:
        answers = [
            await inside.call("/v1/messages/count_tokens"),
            await inside.call("/v1/models", None, method="GET"),
        ]

    assert ([answer.status_code for answer in answers], inside.progress.cost_usd) == ([200, 200], 0)


async def test_a_token_is_refused_from_another_run_and_after_its_own(provider, inside):
    async with open_gateway(provider.url) as other:
        assert (await inside.call(headers={"x-api-key": other.token})).status_code == 401
    assert (await inside.call(headers={"x-api-key": other.token})).status_code == 401
    assert (await inside.call(headers={})).status_code == 401
    assert provider.requests == []


async def test_between_prompts_the_models_host_is_closed_even_if_it_is_listed(yard, web):
    server = web()
    program = f'import urllib.request as r; r.urlopen("http://{server}")'
    fetch = f"python3 -IS -c '{program}' && echo open || echo closed"
    outcome = await yard.done(
        f"cat ~/said; {fetch}", base_url=f"http://{server}", hosts=[server], services=[f"({fetch}) >~/said"]
    )

    assert outcome.text.split() == ["closed", "open"]


async def test_a_strangers_key_is_dropped_and_the_credentials_second_key_is_kept(provider):
    async with open_gateway(provider.url, env={"HEADERS": "api-key: the-routers-own"}) as inside:
        await inside.call(
            headers={"x-api-key": "a-strangers", "api-key": "the-routers-own", "authorization": inside.token}
        )

    assert [provider.requests[0].headers.get(name) for name in ("x-api-key", "api-key")] == [
        None,
        "the-routers-own",
    ]


async def test_the_key_goes_in_a_programs_own_header_and_in_no_other_that_a_provider_might_quote(
    provider, inside
):
    await inside.call(headers={"x-house-key": inside.token})
    await inside.call(headers={"x-house-key": inside.token, "anthropic-beta": inside.token})

    assert [each.headers["x-house-key"] for each in provider.requests] == [KEY, KEY]
    assert provider.requests[1].headers["anthropic-beta"] == inside.token


async def test_a_key_that_the_provider_quotes_does_not_come_back(provider, inside):
    more = asyncio.Event()
    provider.answer = streamed(b"bad key " + KEY[:9].encode(), more, KEY[9:].encode() + b" sk")
    pieces = (await inside.http.send(inside.request(), stream=True)).aiter_bytes()
    first = await anext(pieces)
    more.set()
    rest = b"".join([piece async for piece in pieces])
    provider.answer = lambda _: Response(
        gzip.compress(KEY.encode()), 400, {"content-encoding": "gzip", "x-seen": KEY}
    )
    packed = await inside.call()

    assert (first, rest.decode()) == (b"bad key ", f"{inside.token} sk")
    assert (packed.text, packed.headers["x-seen"]) == (inside.token, inside.token)


async def test_another_protocol_passes_with_its_key_but_not_what_is_known_as_no_model_call(provider, inside):
    other = f"/v1beta/models/small:generateContent?key={inside.token}"
    answers = [
        await inside.call(other, headers={}),
        await inside.call(),
        await inside.call(other, headers={}),
    ]
    answers += [await inside.call(path) for path in ("/v1/files", "/v1//%6Dessages/")]

    assert [answer.status_code for answer in answers] == [200, 200, 200, 400, 400]
    assert provider.requests[0].query_params["key"] == KEY


async def test_a_program_that_begins_with_a_known_protocol_gets_model_calls_only(inside):
    assert [(await inside.call(path)).status_code for path in ("/v1/messages", "/any")] == [200, 400]


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("/v1/files", {}, {}),
        ("/v1/messages/batches", {}, {}),
        ("/v1/messages", CALL | {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}, {}),
        (
            "/v1/messages/count_tokens",
            {"messages": [{"source": {"type": "url", "url": "https://a.test"}}]},
            {},
        ),
        ("/v1/messages", CALL, {"content-encoding": "gzip"}),
        ("/v1/messages?_method=DELETE", CALL, {}),
    ],
)
async def test_a_refusal_reaches_no_provider_and_is_told_to_the_program_and_the_transcript(
    provider, path, body, headers
):
    async with open_gateway(provider.url, harness="claude") as inside:
        answer = await inside.call(path, body, {"x-api-key": inside.token} | headers)

    assert (answer.status_code, provider.requests) == (400, [])
    assert answer.json()["error"]["message"] in inside.events[0].text


async def test_large_calls_all_pass_and_one_past_the_limit_does_not(provider, inside, monkeypatch):
    monkeypatch.setattr("dispatch.runner.gateway.model.MAX_BODY", 6 << 20)
    huge, large, too_large = (CALL | {"system": "a" * (megabytes << 20)} for megabytes in (5, 2, 7))
    searching = huge | {"tools": [{"type": "web_search\ud83d"}]}
    requests = [inside.request(body=body) for body in (huge, too_large, large)]
    requests.append(inside.http.build_request("POST", requests[0].url, content=json.dumps(searching)))
    requests[-1].headers["x-api-key"] = inside.token
    answers = await asyncio.gather(*map(inside.http.send, requests))

    assert [answer.status_code for answer in answers] == [200, 413, 200, 400]
    assert "web_search" in answers[-1].text
    assert {await each.body() for each in provider.requests} == {requests[0].content, requests[2].content}


async def test_a_caller_that_hangs_up_is_charged_in_full(provider, inside):
    provider.answer = streamed(OPENING, more := asyncio.Event(), *[event(type="ping")] * 200, CLOSING)
    answer = await inside.http.send(inside.request(), stream=True)
    assert await anext(answer.aiter_bytes()) == OPENING  # so nothing is buffered
    await answer.aclose()
    more.set()

    await until(lambda: inside.progress.cost_usd == 1)


async def test_a_stream_that_the_provider_cuts_is_cut_for_the_caller_and_charged(provider, inside):
    provider.answer = streamed(OPENING, ConnectionError())
    with pytest.raises(httpx.TransportError):
        await inside.call()

    assert inside.progress.cost_usd == 0.25


async def test_a_stream_that_the_runs_end_cuts_is_charged(provider):
    provider.answer = streamed(OPENING, asyncio.Event())
    async with open_gateway(provider.url) as inside:
        await anext((await inside.http.send(inside.request(), stream=True)).aiter_bytes())

    assert inside.progress.cost_usd == 0.25


async def test_a_budget_is_overshot_only_by_the_calls_in_flight(provider):
    provider.answer = streamed(OPENING, more := asyncio.Event(), CLOSING)
    async with open_gateway(provider.url, budget_usd=0.5) as inside:
        calls = asyncio.gather(*(inside.call() for _ in range(40)))
        await provider.until(lambda: len(provider.requests) == MAX_IN_FLIGHT)
        more.set()
        statuses = [answer.status_code for answer in await calls]

    assert (statuses.count(200), statuses.count(402)) == (MAX_IN_FLIGHT, 40 - MAX_IN_FLIGHT)
    assert (inside.progress.cost_usd, inside.progress.failure.code) == (MAX_IN_FLIGHT, "budget_spent")


async def test_a_chat_stream_is_asked_for_its_usage_which_its_caller_is_spared(provider, inside):
    words = event(choices=[{"delta": {"content": "Hi"}}], usage=None)
    provider.answer = streamed(
        words, event(choices=[], usage={"completion_tokens": 2000}), b"data: [DONE]\n\n"
    )
    answer = await inside.call("/v1/chat/completions")

    assert json.loads(await provider.requests[0].body()) == CALL | {"stream_options": {"include_usage": True}}
    assert answer.content.split() == (words + b"data: [DONE]").split()
    assert inside.progress.cost_usd == 2


async def test_a_server_that_does_not_know_that_option_gets_the_call_as_it_was(provider, inside):
    provider.answer = lambda request: Response(status_code=200 if provider.requests[1:] else 422)

    assert (await inside.call("/v1/chat/completions")).status_code == 200
    assert json.loads(await provider.requests[1].body()) == CALL


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (failing(529), "provider_down"),
        (failing(503), "provider_down"),
        (failing(500), "provider_down"),
        (streamed(OPENING, event(type="error", error={"type": "overloaded_error"})), "provider_down"),
        (failing(403, "Not in your country"), "key_refused"),
        (failing(429), "usage_limit"),
        (failing(400, "Too long"), "agent_failed"),
        (None, "network"),
    ],
)
async def test_a_program_that_only_exits_gets_the_providers_reason(provider, answer, code):
    async def program():
        async with open_gateway(provider.url) as inside:
            provider.answer = answer or streamed(ConnectionError())
            await asyncio.gather(inside.call(), return_exceptions=True)
            raise HarnessError("agent_failed", "It exited with status 1.")

    with pytest.raises(HarnessError) as raised:
        await program()

    assert raised.value.failure.code == code


async def test_a_program_that_retries_for_ever_is_stopped_and_one_that_was_served_in_between_is_not(
    provider, inside
):
    async def calls(*answers):
        for provider.answer in answers:
            await inside.call()
            inside.clock.offset += PATIENCE / 2

    await calls(failing(529), failing(529), streamed(OPENING, CLOSING), failing(529), failing(529))
    assert inside.progress.failure is None
    await calls(failing(529))
    assert inside.progress.failure.code == "provider_down"


@pytest.mark.parametrize(
    ("own", "small", "tries", "code"),
    [
        (failing(500), [200] * 3, 3, "model_error"),
        (streamed(OPENING, event(type="error", error={"type": "api_error"})), [200] * 3, 3, "model_error"),
        (failing(403, "Flagged"), [200], 1, "model_error"),
        (failing(429, "Request too large for small on tokens per min"), [], 1, "model_error"),
        (failing(500), [200] * 2, 2, "provider_down"),
        (failing(500), [200, 500, 200, 200], 4, "provider_down"),
        (failing(529), [], 3, "provider_down"),
    ],
)
async def test_a_conversation_that_alone_fails_is_dropped_and_parks_nothing(
    provider, own, small, tries, code
):
    statuses = list(small)

    def answer(request):
        if request.headers["content-length"] == str(len(json.dumps(CALL, separators=(",", ":")))):
            return own(request)
        return JSONResponse({"usage": {"input_tokens": 1000}}, statuses.pop(0))

    async def program():
        async with open_gateway(provider.url) as inside:
            for _ in range(tries):
                await inside.call()
            assert int(inside.progress.cost_usd) == small.count(200)
            raise HarnessError("agent_failed", "It gave up.")

    provider.answer = answer
    with pytest.raises(HarnessError) as raised:
        await program()

    assert (raised.value.failure.code, statuses) == (code, [])
    assert isinstance(raised.value, ThreadUnusableError) == (code == "model_error")


async def test_one_dropped_connection_and_then_a_long_wait_stop_nothing(provider, inside):
    provider.answer = streamed(ConnectionError())
    await asyncio.gather(inside.call(), return_exceptions=True)
    provider.answer = streamed(more := asyncio.Event(), OPENING, CLOSING)
    call = asyncio.create_task(inside.call())
    await provider.until(lambda: len(provider.requests) == 2)
    inside.clock.offset += 10 * PATIENCE
    inside.clock.fire_due()
    more.set()

    assert ((await call).content, inside.progress.failure) == (OPENING + CLOSING, None)


@pytest.mark.parametrize("base_url", ["https://api.anthropic.com", None])
async def test_a_program_that_knows_its_providers_address_meets_the_gateway_there(
    provider, tmp_path, monkeypatch, base_url
):
    trust = ssl.create_default_context(cadata=authority.certificate().decode())
    async with (
        open_internet(tmp_path, monkeypatch) as internet,
        open_gateway(base_url, hosts=["docs.test", "api.anthropic.com"]) as inside,
        httpx.AsyncClient(proxy=f"http://127.0.0.1:{inside.proxy.port}", verify=trust) as http,
    ):
        internet.sites["api.anthropic.com"] = urlsplit(provider.url).port
        headers = {"x-api-key": inside.token}
        upload = await http.post("https://api.anthropic.com/v1/files", headers=headers)
        await http.post(
            "https://api.anthropic.com/v1/messages", json=CALL, headers=headers | {"host": "a.test"}
        )

    [seen] = provider.requests
    assert (upload.status_code, seen.headers["x-api-key"], seen.headers["host"]) == (
        400,
        KEY,
        "api.anthropic.com",
    )
    assert inside.progress.cost_usd == 1


async def test_a_subscriptions_token_is_never_sent(provider):
    with pytest.raises(HarnessError, match="subscription"):
        async with open_gateway(provider.url, key="sk-ant-oat01-made-up"):
            pass
