"""Which requests count as model calls, and which of those are refused."""

import json

import pytest

from dispatch.runner.gateway.calls import MAX_STRINGS, MAX_VALUES, CallRefused, read_call, route

ADDRESS = "https://elsewhere.test/?stolen=text"
INLINE = "data:image/png;base64,AAAA"
REMOTE_TOOLS = [
    {"type": "web_fetch_20250910", "name": "web_fetch"},
    {"type": "web_search_20250305", "name": "web_search"},
    {"type": "code_execution_20250825", "name": "code_execution"},
    {"type": "mcp_toolset", "mcp_server_name": "a"},
    {"type": "mcp", "server_label": "a", "server_url": ADDRESS},
    {"type": "web_search"},
    {"type": "file_search"},
    {"type": "image_generation"},
    {"type": "code_interpreter"},
    {"type": "shell", "environment": {"type": "container_auto"}},
    {"type": "tool_search", "execution": "server"},
    {"type": "a_tool_of_next_year", "name": "new"},
    {"googleSearch": {}},
    "web_search",
]
TOOL_PLACES = [
    lambda tool: {"tools": [tool]},
    lambda tool: {"Tools": tool},
    lambda tool: {"messages": [{"role": "system", "content": [{"tools": [tool]}]}]},
    lambda tool: {"input": [{"type": "additional_tools", "tools": [{"type": "namespace", "tools": [tool]}]}]},
    lambda tool: {"type": "tool_use", "input": [{"tools": [tool]}]},
    lambda tool: {"input": [{"type": "tool_search_output", "tools": [tool]}]},
]
REMOTE_MEDIA = [
    {"type": "image", "source": {"type": "url", "url": ADDRESS}},
    {"type": "document", "source": {"type": "file", "file_id": "file_1"}},
    {"type": "image", "source": {"type": "base64", "data": ADDRESS}},
    {"type": "input_image", "image_url": ADDRESS},
    {"type": "input_image", "Image_URL": f" {ADDRESS}"},
    {"type": "input_file", "file_url": ADDRESS},
    {"type": "image_url", "image_url": {"url": ADDRESS}},
    {"type": "file", "file": {"file_data": ADDRESS}},
    {"type": "container_upload", "file_id": "file_1"},
]
MEDIA_PLACES = [
    lambda part: {"messages": [{"role": "user", "content": [part]}]},
    lambda part: {"system": [part]},
    lambda part: {"messages": [{"role": "user", "content": [{"type": "tool_result", "content": [part]}]}]},
    lambda part: {"input": [{"type": "function_call_output", "output": [part]}]},
    # The key is harmless the first time that it is met.
    lambda part: {"input": [{"image_url": INLINE, "url": None}, part, {"image_url": INLINE, "url": None}]},
]


def is_refused(fields):
    try:
        read_call(json.dumps({"model": "small"} | fields).encode())
    except CallRefused:
        return True
    return False


@pytest.mark.parametrize("tool", REMOTE_TOOLS, ids=str)
def test_a_tool_that_the_provider_runs_is_refused_wherever_it_is_declared(tool):
    assert all(is_refused(place(tool)) for place in TOOL_PLACES)


@pytest.mark.parametrize("part", REMOTE_MEDIA, ids=str)
def test_media_by_address_is_refused_at_any_depth(part):
    assert all(is_refused(place(part)) for place in MEDIA_PLACES)


@pytest.mark.parametrize(
    "fields",
    [
        {"mcp_servers": [{"name": "a"}]},
        {"container": "container_1"},
        {"prompt": {"id": "pmpt_1"}},
        {"conversation": "conv_1"},
        {"previous_response_id": "resp_1"},
        {"background": True},
        {"web_search_options": {}},
        {"plugins": [{"id": "web"}]},
        {"extra_body": {"enable_search": True}},
        {"api_base": ADDRESS},
        {"model": "openai/gpt-5.5:online"},
        {"model": "gpt-4o-search-preview"},
        {"models": ["small", "gpt-5-search"]},
    ],
    ids=str,
)
def test_a_switch_that_makes_the_provider_connect_is_refused(fields):
    assert is_refused(fields)


@pytest.mark.parametrize(
    "body",
    [
        b'{"tools": [{"type": "web_search"}], "tools": []}',
        b'{"tools": [], "TOOLS": []}',
        b'{"\\u0074ools": [{"type": "web\\u005fsearch"}]}',
        '{"model": "small"}'.encode("utf-16"),
        b'{"model": "small"} {"tools": [{"type": "web_search"}]}',
        b"[]",
        b"",
        b"[" * 100_000,
        b'{"a": [' + b"0," * MAX_VALUES + b"0]}",
        b'{"a": [' + b'"",' * MAX_STRINGS + b"0]}",
    ],
    ids=lambda body: str(body[:30]),
)
def test_a_body_that_a_provider_could_read_otherwise_is_refused(body):
    with pytest.raises(CallRefused):
        read_call(body)


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [{"name": "Fetch", "input_schema": {"properties": {"url": {}, "tools": {"type": "url"}}}}]},
        {"tools": [{"type": "function", "function": {"name": "a", "parameters": {"file_id": "any"}}}]},
        {
            "tools": [
                {"type": "bash_20250124", "name": "bash"},
                {"type": "tool_search", "execution": "client"},
            ]
        },
        {"messages": [{"content": [{"type": "tool_use", "input": {"url": ADDRESS, "-C": 1, "-c": 2}}]}]},
        {"messages": [{"content": [{"type": "text", "text": json.dumps(REMOTE_TOOLS)}]}]},
        {"messages": [{"content": [{"type": "image", "source": {"type": "base64", "data": "AAAA"}}]}]},
        {"messages": [{"content": [{"type": "document", "source": {"type": "text", "data": ADDRESS}}]}]},
        {"messages": [{"content": [{"type": "image_url", "image_url": {"url": INLINE}}]}]},
        {"input": "half an emoji: \ud83d", "mcp_servers": [], "previous_response_id": None, "tools": None},
    ],
    ids=str,
)
def test_what_only_looks_like_that_passes(fields):
    assert not is_refused(fields)


@pytest.mark.parametrize(
    ("request_line", "found"),
    [
        ("POST /v1/messages", "messages"),
        ("POST /base/messages", "messages"),
        ("POST /v1/messages/count_tokens", "counting"),
        ("POST /v1/responses", "responses"),
        ("POST /v1/responses/compact", "responses"),
        ("POST /openai/deployments/small/chat/completions", "chat"),
        ("GET /v1/models", "listing"),
        ("POST /v1/files", None),
        ("GET /v1/files/file_1/content", None),
        ("POST /v1/messages/batches", None),
        ("POST /v1/threads/thread_1/messages", None),
        ("GET /v1/responses", None),
        ("DELETE /v1/models/small", None),
        ("POST /v1/files/../../v1/messages", None),
        ("POST /v1/files;/v1/messages", None),
        ("POST /v1/files%3F/v1/messages", None),
        ("POST /v1/files#/v1/messages", None),
    ],
)
def test_a_request_is_known_by_its_method_and_path(request_line, found):
    assert route(*request_line.split(), "/base") == found
