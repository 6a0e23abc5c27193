"""What an answer costs. The expected sums are worked out by hand, from the providers' list prices."""

import json

import pytest

from dispatch.runner.gateway.bill import Bill
from dispatch.runner.gateway.calls import ModelCall
from dispatch.runner.gateway.meter import CallMeter
from dispatch.runner.gateway.prices import PriceList
from dispatch.runner.gateway.usage import UsageReader
from dispatch.runner.spec import Prices

SONNET = "claude-sonnet-4-6"
K = 1000
OPENING = {
    "input_tokens": 10 * K,
    "cache_read_input_tokens": 100 * K,
    "cache_creation_input_tokens": 30 * K,
    "cache_creation": {"ephemeral_5m_input_tokens": 20 * K, "ephemeral_1h_input_tokens": 10 * K},
    "output_tokens": 1,
}
OPENING_USD = 0.03 + 0.03 + 0.075 + 0.06
MESSAGE = [
    {"type": "message_start", "message": {"model": SONNET, "usage": OPENING}},
    {"type": "ping"},
    {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "word" * K}},
    {"type": "message_delta", "usage": {"output_tokens": K}},
    {"type": "message_delta", "usage": {"output_tokens": 2 * K, "input_tokens": None}},
    {"type": "message_stop"},
]


def stream(events, line_end="\n"):
    return "".join(f"event: any{line_end}data: {json.dumps(each)}{line_end * 2}" for each in events).encode()


def completed(fresh, cached=0, output=0, written=0, **more):
    details = {"cached_tokens": cached, "cache_write_tokens": written}
    usage = {
        "input_tokens": fresh + cached + written,
        "input_tokens_details": details,
        "output_tokens": output,
    }
    return stream([{"type": "response.completed", "response": {"usage": usage, **more}}])


def charged(api, answer, model=SONNET, prices=None, piece=1 << 20, request_size=0, notes=None):
    bill = Bill(100, lambda _: None)
    price_list = PriceList(
        prices and Prices(**prices), "https://model.test", ([] if notes is None else notes).append
    )
    meter = CallMeter(ModelCall(model, True, True, False), UsageReader(api, request_size), price_list, bill)
    passed = b"".join(meter.feed(answer[at : at + piece]) for at in range(0, len(answer), piece))
    assert passed + meter.end(b"") == answer
    meter.settle()
    return pytest.approx(bill.cost_usd, abs=1e-5)


@pytest.mark.parametrize(("piece", "line_end"), [(1 << 20, "\n"), (1, "\n"), (7, "\r\n")])
def test_a_stream_costs_the_same_however_it_is_cut_into_pieces(piece, line_end):
    assert charged("messages", stream(MESSAGE, line_end), piece=piece) == OPENING_USD + 0.03


def test_an_answer_that_is_no_stream_is_charged():
    answer = json.dumps({"type": "message", "usage": OPENING | {"output_tokens": 2 * K}}, indent=2).encode()

    assert charged("messages", answer, piece=10) == OPENING_USD + 0.03


def test_a_credentials_prices_replace_the_tables_with_the_usual_surcharge_for_writing_to_the_cache():
    prices = {"input": 30, "cached": 3, "output": 150}

    assert charged("messages", stream(MESSAGE), prices=prices) == 10 * (OPENING_USD + 0.03)
    assert charged("responses", completed(0, written=100 * K), prices=prices) == 3.75


def test_steps_that_the_totals_leave_out_are_charged():
    steps = [{"type": "compaction", "input_tokens": 100 * K}, {"type": "message", "output_tokens": K}]
    answer = json.dumps({"usage": {"output_tokens": K, "iterations": steps}}).encode()

    assert charged("messages", answer) == 0.3 + 0.015


@pytest.mark.parametrize(
    ("answer", "usd"),
    [
        (completed(100 * K, cached=100 * K, output=10 * K), 0.5 + 0.05 + 0.3),
        (completed(100 * K, service_tier="flex"), 0.25),
        (completed(400 * K, output=10 * K), 4 + 0.45),
    ],
    ids=["standard", "flex", "long context"],
)
def test_openais_tiers_are_charged(answer, usd):
    assert charged("responses", answer, "gpt-5.5") == usd


@pytest.mark.parametrize("model", [SONNET, f"anthropic/{SONNET}", f"us.anthropic.{SONNET}", SONNET.upper()])
def test_a_model_is_priced_under_a_routers_name_for_it(model):
    answer = stream([{"choices": [], "usage": {"prompt_tokens": 100 * K, "completion_tokens": K}}])

    assert charged("chat", answer + b"data: [DONE]\n\n", model) == 0.315


def test_a_model_with_no_known_price_is_charged_dearly_and_named():
    notes = []

    assert charged("responses", completed(100 * K, output=K), "made-up", notes=notes) == 0.53
    assert "'made-up'" in notes[0]


def test_a_cut_stream_is_charged_for_what_is_known_and_an_estimate_of_the_rest():
    deltas = stream([{"type": "response.output_text.delta", "delta": "word" * K}])

    assert charged("messages", stream(MESSAGE[:3])) == OPENING_USD + 0.015
    assert charged("responses", deltas, "gpt-5.5", request_size=400 * K) == 0.5 + 0.03


def test_an_error_in_place_of_an_answer_is_free():
    error = stream([{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}])

    assert charged("messages", error, request_size=400 * K) == 0


@pytest.mark.parametrize(
    "usage", [None, 3, "many", [], {"input_tokens": -5, "output_tokens": "x", "iterations": 1}]
)
def test_figures_that_make_no_sense_are_passed_on_and_never_credited(usage):
    assert charged("messages", stream([{"usage": usage, "choices": [None], "message": 1}])) == 0


def test_a_programs_report_counts_only_where_the_gateway_could_not_meter():
    bill = Bill(100, lambda _: None)
    bill.report(5)
    alone = bill.cost_usd
    bill.charge(2)
    metered = bill.cost_usd
    bill.has_unmetered_calls = True
    bill.report(6)

    assert (alone, metered, bill.cost_usd) == (5, 2, 6)
