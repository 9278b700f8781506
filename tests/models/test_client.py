"""The model client, over real HTTP on loopback."""

import socket

import pytest
from genai_prices import Usage, calc_price
from support.memory import Bench
from support.private.kernel import Budget, BudgetExhausted, LedgerMeter, Limits, Prompt
from support.private.models import client
from support.private.runs import Settings, make_model, require_prices
from support.server import Raw, chat

from jumar import InputError, JumarError, LabError


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(client, "PAUSES", (0.0,) * 5)


class Asker:
    def __init__(self, url, model="scripted", cost=None, **settings):
        self.state, self.budget = Bench.of(None).state, Budget(Limits(cost=cost))
        self.model = make_model(Settings(model=model, base_url=url, **settings))

    def __call__(self, text="Hello", **options):
        prompt = Prompt(system="Be brief.", user=text, **options)
        return self.model.ask(prompt, LedgerMeter(self.state, self.budget))

    @property
    def warnings(self):
        return " ".join(self.state.warnings)


def listed_price(model, **tokens):
    provider, _, name = model.partition(":")
    return pytest.approx(float(calc_price(Usage(**tokens), name, provider_id=provider).total_price))


def refusing(field, message):
    return lambda request: (
        Raw(400, {"error": {"message": message}}) if field in request.body else "ok"
    )


def test_a_compatible_server_needs_no_key_and_gets_only_what_was_set(serve):
    server = serve("Hi")
    ask = Asker(server.url, "qwen2.5:7b")
    assert ask() == "Hi"
    assert server.requests[0].path == "/v1/chat/completions"
    assert server.requests[0].body.keys() <= {"model", "messages", "max_tokens", "stream"}
    assert server.requests[0].body["model"] == "qwen2.5:7b"
    assert ask.state.cost is None


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "anthropic:claude-sonnet-4-5"}, "export ANTHROPIC_API_KEY"),
        ({"model": "gpt-5"}, "provider:name"),
        ({"model": "m", "base_url": "localhost:1"}, "must look like"),
        ({"model": "gpt-5", "base_url": "http://127.0.0.1:1/v1"}, "--price IN,OUT"),
    ],
)
def test_a_model_that_cannot_work_is_refused_before_any_call(settings, cause):
    with pytest.raises(InputError, match=cause):
        require_prices(Settings(**settings), [], Limits(cost=1))


def test_cached_and_reasoning_tokens_are_billed_once(serve):
    details = {
        "prompt_tokens_details": {"cached_tokens": 40},
        "completion_tokens_details": {"reasoning_tokens": 400},
    }
    server = serve(chat("Hi", usage=(100, 500), **details))
    flat, listed = Asker(server.url, price=(2, 10)), Asker(server.url, "openai:gpt-6.2-sol")
    flat(), listed()
    assert flat.state.cost == pytest.approx((100 * 2 + 500 * 10) / 1e6)
    assert listed.state.cost == listed_price(
        "openai:gpt-6.2-sol", input_tokens=100, cache_read_tokens=40, output_tokens=500
    )


def test_a_server_that_uses_every_token_it_may_cannot_pass_the_cap(serve):
    server = serve(
        lambda request: chat("Hi", usage=(len(request.text), request.body["max_tokens"]))
    )
    ask = Asker(server.url, price=(10, 10), cost=0.1)
    with pytest.raises(BudgetExhausted, match="cost"):
        while True:
            ask()
    assert 0.09 < ask.state.cost <= 0.1


def test_passing_faults_are_retried_and_a_call_with_no_usage_is_not_free(serve):
    server = serve(
        Raw(429, headers={"Retry-After": "0.01"}),
        Raw(500),
        Raw(200, b"<html>busy</html>"),
        Raw(200, {"id": "x", "object": "chat.completion"}),
        chat("Hi", usage=None),
    )
    ask = Asker(server.url, price=(1, 1))
    assert ask() == "Hi"
    costs = [bill.cost for bill in ask.state.bills.values()]
    assert costs == [0, 0, *[ask.state.calls[-1].held] * 3]
    assert costs[-1] > 0


def test_a_server_that_is_down_fails_the_step_and_costs_nothing():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        ask = Asker(f"http://127.0.0.1:{unused.getsockname()[1]}/v1", price=(1, 1))
        with pytest.raises(LabError, match="tried 6 times"):
            ask()
    assert ask.state.cost == 0


def test_a_refused_key_stops_at_once_and_is_not_shown(serve, monkeypatch):
    monkeypatch.setenv("JUMAR_API_KEY", "dummy-key")
    server = serve(Raw(401, {"error": {"message": "dummy-key is wrong"}}))
    ask = Asker(server.url)
    with pytest.raises(JumarError, match=rf"(?s){server.url}.*401.*JUMAR_API_KEY") as refusal:
        ask()
    assert len(server.requests) == 1
    assert "dummy-key" not in str(refusal.value) + str(ask.state.bills)


def test_a_refused_effort_is_dropped_once_with_a_warning(serve):
    server = serve(refusing("reasoning_effort", "Unsupported parameter: 'reasoning_effort'"))
    ask = Asker(server.url, effort="high")
    assert (ask(), ask()) == ("ok", "ok")
    assert ["reasoning_effort" in request.body for request in server.requests] == [
        True,
        False,
        False,
    ]
    assert "dropped" in ask.warnings
    assert [bill.sent["effort"] for bill in ask.state.bills.values()] == ["high", None, None]


def test_the_cap_is_renamed_or_lowered_for_a_server_that_asks(serve):
    renaming = serve(refusing("max_tokens", "Use 'max_completion_tokens' instead of 'max_tokens'."))
    assert Asker(renaming.url)() == "ok"
    assert renaming.requests[1].body["max_completion_tokens"] == 16000
    small = serve(
        lambda r: (
            Raw(400, {"error": "max_tokens is too large"}) if r.body["max_tokens"] > 4096 else "ok"
        )
    )
    assert Asker(small.url)() == "ok"


def test_reasoning_that_uses_the_whole_cap_is_named_and_billed(serve):
    ask = Asker(serve(chat(None, finish="length", usage=(10, 16000))).url, price=(0, 1))
    assert ask() == ""
    assert "reasoning used all of it. Raise --max-tokens" in ask.warnings
    assert ask.state.cost == pytest.approx(0.016)


@pytest.mark.parametrize(
    "content",
    [
        "<think>\n```\nnot this\n```\n</think>Hi",
        [{"type": "thinking", "thinking": "not this"}, {"type": "text", "text": "Hi"}],
    ],
)
def test_a_models_reasoning_is_no_part_of_its_reply(serve, content):
    assert Asker(serve(chat(content)).url)() == "Hi"


def test_a_reply_may_hold_think_tags_and_lack_idle_fields(serve):
    text = 'x = re.sub("<think>.*</think>", "", x)'
    assert Asker(serve(Raw(200, {"choices": [{"message": {"content": text}}]})).url)() == text


def test_a_long_prompt_lowers_only_its_own_cap(serve):
    def answer(request):
        fits = len(request.text) + request.body["max_tokens"] < 20_000
        said = "This model's maximum context length is 20000 tokens. However, you requested more."
        return "ok" if fits else Raw(400, {"error": {"message": said}})

    ask = Asker((server := serve(answer)).url)
    assert (ask("x" * 17_000), ask()) == ("ok", "ok")
    assert server.requests[-1].body["max_tokens"] == 16_000


def test_a_server_that_cuts_the_prompt_stops_the_run(serve):
    ask = Asker(serve(chat("ok", usage=(4096, 5))).url)
    assert ask("x" * 15_000) == "ok"
    with pytest.raises(JumarError, match="OLLAMA_CONTEXT_LENGTH=32768"):
        ask("x" * 71_000)


def test_a_routers_own_figure_is_billed_and_the_cap_still_holds(serve):
    def answer(request):
        tokens = request.body["max_tokens"]
        return chat('"cost": 9', usage=(10, tokens), cost=3e-6 * (10 + tokens))

    ask = Asker(serve(answer).url, price=(1, 1), cost=0.2)
    with pytest.raises(BudgetExhausted):
        while True:
            ask()
    assert ask.state.bills[0].cost == pytest.approx(3e-6 * 16_010)
    assert 0.15 < ask.state.cost <= 0.2


def test_a_socks_proxy_is_no_obstacle(serve, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    assert Asker(serve("Hi").url)() == "Hi"
    assert Asker("https://models.example/v1").model._client.connection
