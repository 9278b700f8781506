"""The contract that every provider keeps, against a scripted server with its documented errors."""

import json
import random
from contextlib import closing
from dataclasses import dataclass, replace

import anthropic
import openai
import pytest
from support.caches import MarkedCache, PrefixCache
from support.memory import Bench, MemoryMeasure, bundled, task
from support.private.kernel import Budget, LedgerMeter, Limits, Outcome, Prompt, Reply, Tool, Turn
from support.private.models import Gateway, address, client
from support.private.runs import Settings, make_model, model_route
from support.protocols import Says
from support.server import Raw, block

from jumar import JumarError, LabError

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")


def of_openai(status, message, code=None, **headers):
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return Raw(status, {"error": error}, headers)


def of_anthropic(status, kind, message, **headers):
    return Raw(status, {"type": "error", "error": {"type": kind, "message": message}}, headers)


def of_google(status, kind, message, *details):
    return Raw(
        status, {"error": {"code": status, "message": message, "status": kind, "details": details}}
    )


def of_amazon(status, kind, message):
    return Raw(status, {"message": message}, {"x-amzn-ErrorType": f"{kind}Exception"})


def of_openrouter(status, message, **headers):
    return Raw(status, {"error": {"code": status, "message": message}}, headers)


@dataclass
class Provider:
    model: str
    variable: str
    cache: type
    wrong_key: Raw
    busy: Raw
    too_long: Raw
    no_credit: Raw | None = None
    wait: float = 7


LATER = {"Retry-After": "7"}
OPENAI = Provider(
    "openai:gpt-6.2-sol",
    "OPENAI_API_KEY",
    MarkedCache,
    of_openai(401, "Incorrect API key provided", "invalid_api_key"),
    of_openai(429, "Rate limit reached", "rate_limit_exceeded", **LATER),
    of_openai(
        400, "Your input exceeds the context window of this model.", "context_length_exceeded"
    ),
    of_openai(429, "You exceeded your current quota", "insufficient_quota"),
)
GOOGLE = Provider(
    "google:gemini-3.8-flash",
    "GOOGLE_API_KEY",
    PrefixCache,
    of_google(400, "INVALID_ARGUMENT", "API key not valid.", {"reason": "API_KEY_INVALID"}),
    of_google(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota", {"retryDelay": "6s"}),
    of_google(400, "INVALID_ARGUMENT", "The input token count (9) exceeds the maximum"),
    of_google(
        429, "RESOURCE_EXHAUSTED", "", {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
    ),
)
PROVIDERS = [
    OPENAI,
    replace(OPENAI, model="azure:gpt-6.2-sol", variable="AZURE_OPENAI_API_KEY", no_credit=None),
    replace(
        OPENAI,
        model="ollama:qwen3:8b",
        variable="OLLAMA_API_KEY",
        cache=PrefixCache,
        no_credit=None,
    ),
    GOOGLE,
    replace(GOOGLE, model="vertex:gemini-3.8-flash"),
    Provider(
        "anthropic:claude-sonnet-5-5",
        "ANTHROPIC_API_KEY",
        MarkedCache,
        of_anthropic(401, "authentication_error", "invalid x-api-key"),
        of_anthropic(529, "overloaded_error", "Overloaded", **LATER),
        of_anthropic(400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
        of_anthropic(
            400, "invalid_request_error", "Your credit balance is too low to access the API."
        ),
    ),
    Provider(
        "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "AWS_BEARER_TOKEN_BEDROCK",
        MarkedCache,
        of_amazon(403, "AccessDenied", "Authentication failed"),
        of_amazon(429, "Throttling", "Too many requests, please wait before trying again."),
        of_amazon(400, "Validation", "Input is too long for requested model."),
        wait=0.5,
    ),
    Provider(
        "openrouter:anthropic/claude-sonnet-4.5",
        "OPENROUTER_API_KEY",
        MarkedCache,
        of_openrouter(401, "No auth credentials found"),
        of_openrouter(429, "Rate limit exceeded", **LATER),
        of_openrouter(400, "This endpoint's maximum context length is 8 tokens."),
        of_openrouter(402, "Insufficient credits"),
    ),
]


class Patient(LedgerMeter):
    def sleep(self, seconds):
        self.slept = seconds


@pytest.fixture(params=PROVIDERS, ids=lambda one: one.model.partition(":")[0])
def provider(request):
    return request.param


@pytest.fixture
def at(provider, serve, monkeypatch):
    """Starts a server that stands where the provider's own does."""
    monkeypatch.setenv(provider.variable, "dummy-key")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    name = provider.model.partition(":")[0]

    def start(*replies):
        server = serve(*replies)
        url = server.host + address._ENDINGS.get(name, "")
        monkeypatch.setitem(address._PROVIDERS, name, replace(address._PROVIDERS[name], url=url))
        server.settings, server.state = Settings(model=provider.model), Bench.of(None).state
        server.meter = Patient(server.state, Budget(Limits()))
        server.model = make_model(server.settings)
        server.ask = lambda **more: server.model.ask(Prompt(user="Hello", **more), server.meter)
        return server

    return start


def test_a_call_has_its_key_and_a_cap_and_is_priced_offline(at, provider):
    server = at(Says("Hi", cached=40))
    assert server.ask(system="Be brief.", effort="low") == "Hi"
    (request,), (bill,) = server.requests, server.state.bills.values()
    assert "dummy-key" in str(request.headers)
    assert "16000" in str(request.body)
    assert bill.tokens == {"input": 100, "output": 50, "cache_read": 40, "cache_write": 0}
    local = provider.model.startswith("ollama")
    assert (bill.cost > 0) == (request.body.get("stream") or "tream" in request.path) != local


def test_a_tool_is_called_and_hears_its_result(at):
    server = at(Says("Looking.", [("read", {"path": "a.py"})]), "Done.")
    tools = (
        Tool(
            "read", "Reads a file.", {"type": "object", "properties": {"path": {"type": "string"}}}
        ),
    )
    reply = Reply.decode(server.ask(tools=tools))
    assert [(call.name, call.arguments) for call in reply.calls] == [("read", {"path": "a.py"})]
    last = server.ask(tools=tools, turns=(Turn(reply, ("x = 41",)),), last=True)
    assert Reply.decode(last).text == "Done."
    assert all(text in str(server.requests[1].body) for text in ("x = 41", "a.py", "Looking."))


def test_a_wrong_key_or_no_credit_stops_at_once(at, provider):
    for error, said in ((provider.wrong_key, provider.variable), (provider.no_credit, "no credit")):
        if error:
            with pytest.raises(JumarError, match=said):
                (server := at(error)).ask()
            assert (len(server.requests), server.state.cost or 0) == (1, 0)


def test_a_busy_provider_is_waited_for(at, provider):
    server = at(provider.busy, "Hi")
    assert (server.ask(), server.meter.slept, len(server.requests)) == ("Hi", provider.wait, 2)


def test_a_prompt_that_is_too_long_affects_no_other(at, provider):
    server = at(lambda request: provider.too_long if "LONG" in str(request.body) else "Hi")
    with pytest.raises(LabError):
        server.ask(system="LONG")
    assert server.ask() == "Hi"
    assert "16000" in str(server.requests[-1].body)


def test_half_a_stream_is_no_reply(at, provider):
    if not provider.model.startswith("ollama"):
        server = at(Says("Half", ends=False))
        with pytest.raises(LabError, match=f"tried {client.MOST_PAID_FAILURES} times"):
            server.ask()


def through_the_gateway(server):
    route = replace(model_route(server.settings), names=("alias",))
    return closing(Gateway([route]))


@pytest.mark.parametrize("streamed", [False, True])
def test_both_sdks_reach_it_through_the_gateway(at, streamed):
    server = at(Says("Hi", [("add", {"a": 1})]))
    schema = {"type": "object", "properties": {"a": {"type": "integer"}}}
    call = {"model": "alias", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 99}
    with through_the_gateway(server) as gateway, gateway.admit(server.meter) as session:
        key, url = session.variables["ANTHROPIC_API_KEY"], session.variables["ANTHROPIC_BASE_URL"]
        tools = [{"type": "function", "function": {"name": "add", "parameters": schema}}]
        chats = openai.OpenAI(api_key=key, base_url=f"{url}/v1").chat.completions
        first = chats.create(**call, tools=tools, stream=streamed)
        first = next(iter(first)).choices[0].delta if streamed else first.choices[0].message
        messages = anthropic.Anthropic(api_key=key, base_url=url).messages
        call["tools"] = [{"name": "add", "input_schema": schema}]
        if streamed:
            with messages.stream(**call) as stream:
                second = stream.get_final_message()
        else:
            second = messages.create(**call)
    assert (first.content, json.loads(first.tool_calls[0].function.arguments)) == ("Hi", {"a": 1})
    assert (second.model, second.content[0].text, second.content[1].input) == (
        "alias",
        "Hi",
        {"a": 1},
    )
    assert [bill.tokens["output"] for bill in server.state.bills.values()] == [50, 50]
    assert not session.refusals


def test_a_lack_of_credit_voids_a_trial_that_swallows_it(at, provider):
    server = at(provider.no_credit or provider.wrong_key)
    with (
        pytest.raises(JumarError),
        through_the_gateway(server) as gateway,
        gateway.admit(server.meter) as session,
    ):
        key, url = session.variables["OPENAI_API_KEY"], session.variables["OPENAI_BASE_URL"]
        with pytest.raises(openai.APIStatusError):
            messages = [{"role": "user", "content": "Hello"}]
            openai.OpenAI(api_key=key, base_url=url).chat.completions.create(
                model="alias", messages=messages
            )


class Counting(MemoryMeasure):
    """Every edit helps, which is the hardest case for a cache."""

    def measure(self, order, meter):
        text = "".join(order.files.values())
        return Outcome(status="crashed") if "Jumar" in text else Outcome(score=text.count("better"))


def test_most_of_a_runs_input_is_cached(at, provider):
    cache, rng = provider.cache(), random.Random(0)
    files = {
        f"{n}.txt": "".join(f"{n} {line} {'-' * 90}\n" for line in range(100)) for n in range(10)
    }

    def edit(request):
        sent, cached = cache.tokens(request.body)
        n, line = rng.randrange(10), len(server.requests)
        text = block(f"{n} {line} {'-' * 90}", f"{n} {line} better", f"{n}.txt")
        return Says(text, sent=sent, cached=cached)

    server = at(edit)
    bench = Bench.of(
        bundled("climber").step,
        on=task(original=files),
        model=server.model,
        trials=25,
        measure=Counting(),
    )
    assert bench.run().cached_share >= 0.7
