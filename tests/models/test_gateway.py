"""The gateway, called with the real `openai` SDK, in front of a scripted server."""

import json
import socket
from contextlib import closing, contextmanager

import openai
import pytest
from support.memory import Bench
from support.private.kernel import Budget, BudgetExhausted, InfrastructureError, LedgerMeter, Limits
from support.private.models import Address, FlatPrice, Gateway, Route, client
from support.server import Raw, chat
from support.tasks import rig, simple

import jumar

HELLO = {"model": "alias", "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(client, "PAUSES", (0.0,) * 2)
    monkeypatch.setenv("JUMAR_API_KEY", "dummy-real-key")


@contextmanager
def through(server, cost=None):
    state = Bench.of(None).state
    route = Route(("alias",), Address.parse("real-name", server.url), FlatPrice(10, 20))
    with (
        closing(Gateway([route])) as gateway,
        gateway.admit(LedgerMeter(state, Budget(Limits(cost=cost)))) as session,
    ):
        url, key = session.variables["OPENAI_BASE_URL"], session.variables["OPENAI_API_KEY"]
        client = openai.OpenAI(base_url=url, api_key=key, max_retries=0)
        client.state = state
        yield client


def stream(*events, done=True):
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n" * done
    return Raw(200, text.encode(), {"Content-Type": "text/event-stream"})


def chunk(delta, finish=None):
    return {
        "model": "real-name",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
    }


def test_a_call_is_capped_and_billed_and_neither_key_nor_model_shows(serve):
    reply = chat("Hi")
    reply.body["system_fingerprint"] = "fp_real"
    server = serve(reply)
    with through(server) as client:
        answer = client.chat.completions.create(**HELLO, temperature=0.3)
        assert [model.id for model in client.models.list()] == ["alias"]
    assert (answer.choices[0].message.content, answer.model, answer.system_fingerprint) == (
        "Hi",
        "alias",
        None,
    )
    assert server.requests[0].body == {
        **HELLO,
        "model": "real-name",
        "temperature": 0.3,
        "max_tokens": 8192,
    }
    assert server.requests[0].headers["authorization"] == "Bearer dummy-real-key"
    assert client.state.cost == pytest.approx(0.002)


def test_a_stream_with_a_tool_call_passes_through_and_is_billed(serve):
    call = {"tool_calls": [{"index": 0, "id": "1", "function": {"name": "f", "arguments": "{}"}}]}
    usage = {
        "choices": [],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 150},
    }
    server = serve(stream(chunk({"content": "Hi"}), chunk(call, "tool_calls"), usage))
    with through(server) as client:
        first, second = client.chat.completions.create(**HELLO, stream=True)
    assert (first.model, first.choices[0].delta.content) == ("alias", "Hi")
    assert second.choices[0].delta.tool_calls[0].function.name == "f"
    assert server.requests[0].body["stream_options"] == {"include_usage": True}
    assert client.state.cost == pytest.approx(0.002)


def test_the_responses_format_plain_and_streamed(serve):
    ended = {
        "type": "response.completed",
        "response": {"model": "real-name", "usage": {"input_tokens": 100, "output_tokens": 50}},
    }
    server = serve(
        "Hi", stream({"type": "response.output_text.delta", "delta": "Hi"}, ended, done=False)
    )
    with through(server) as client:
        assert client.responses.create(model="alias", input="Hello").output_text == "Hi"
        delta, end = client.responses.create(model="alias", input="Hello", stream=True)
    assert (delta.delta, end.response.model) == ("Hi", "alias")
    assert server.requests[0].body["store"] is False
    assert client.state.cost == pytest.approx(0.004)


@pytest.mark.parametrize(
    "changes",
    [
        {"model": "real-name"},
        {"max_tokens": -1},
        {"web_search_options": {"search_context_size": "high"}},
        {"tools": [{"type": "web_search"}]},
        {
            "messages": [
                {
                    "role": "user",
                    "content": [{"type": "image_url", "image_url": {"url": "http://127.0.0.1/x"}}],
                }
            ]
        },
    ],
)
def test_what_has_no_bound_is_refused(serve, changes):
    server = serve("Hi")
    with through(server) as client, pytest.raises(openai.APIStatusError):
        client.chat.completions.create(**{**HELLO, **changes})
    assert not server.requests


def test_a_token_of_ones_own_making_is_refused(serve):
    with through(serve("Hi")) as client, pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="dummy-real-key").chat.completions.create(**HELLO)


def test_the_cap_holds_and_voids_the_trial(serve):
    server = serve(
        lambda request: chat("Hi", usage=(20, request.body["n"] * request.body["max_tokens"]))
    )
    with (
        pytest.raises(BudgetExhausted, match="cost"),
        through(server, cost=0.05) as client,
        pytest.raises(openai.APIStatusError),
    ):
        while True:
            client.chat.completions.create(**HELLO, max_tokens=200, n=3)
    assert 0.04 < client.state.cost <= 0.05


@pytest.mark.parametrize(
    ("reply", "streamed", "void"),
    [
        (Raw(503), False, InfrastructureError),
        (Raw(200, b"<html>"), False, InfrastructureError),
        (stream(chunk({"content": "H"}), done=False), True, InfrastructureError),
        (Raw(401), False, jumar.JumarError),
    ],
)
def test_a_providers_fault_voids_the_trial_even_if_the_harness_swallows_it(
    serve, reply, streamed, void
):
    with pytest.raises(void), through(serve(reply)) as client, pytest.raises(openai.APIError):
        list(client.chat.completions.create(**HELLO, stream=streamed))


def test_the_callers_own_fault_is_passed_back_under_the_alias(serve):
    with through(serve(Raw(400, {"error": {"message": "too long for real-name"}}))) as client:
        with pytest.raises(openai.BadRequestError, match="too long for alias"):
            client.chat.completions.create(**HELLO)
        assert client.state.cost == 0


ASK = """
import json, os, urllib.request
N = 1
body = json.dumps({"model": "judge", "messages": []}).encode()
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
try:
    urllib.request.urlopen(urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers))
    print(os.environ["OPENAI_API_KEY"], "loss:", N)
except OSError:
    print("loss: 99")
"""


def judged_task(root, server):
    return simple(
        root,
        {"train.py": ASK},
        top=f'models = [{{name = "judge", model = "m", base_url = "{server.url}", price = [10, 20]}}]',
    )


def test_each_trial_has_its_own_token_and_no_other_port(root, serve):
    with (
        rig(judged_task(root, serve("Hi"))) as task,
        socket.create_server(("127.0.0.1", 0)) as other,
    ):
        tokens = {task.trial().log.split()[0] for _ in range(2)}
        assert len(tokens - {"dummy-real-key"}) == 2
        reason = task.trial(
            f"import socket\nsocket.create_connection({other.getsockname()})"
        ).reason
        assert "ConnectionRefusedError" in reason or "PermissionError" in reason


def test_an_outage_is_not_the_candidates_failure(root, serve):
    server = serve(*[Raw(500)] * 3, "Hi")
    found = jumar.check(judged_task(root, server), trials=1)
    assert (found.scores, found.trial_cost) == ((1, 1), pytest.approx(0.002))


def test_a_trial_with_its_own_key_is_unmetered_and_never_free(root):
    result = jumar.run(simple(root, top='network = true\nenv = ["OPENAI_API_KEY"]'), trials=1)
    assert (result.cost, result.unmetered) == (None, True)
    assert any("unmetered" in caveat for caveat in result.caveats)


def test_a_timeout_while_the_provider_is_retried_is_an_outage(root, serve):
    judged_task(root, serve(Raw(429, headers={"Retry-After": "5"})))
    (root / "jumar.toml").write_text((root / "jumar.toml").read_text() + 'timeout = "3s"')
    with rig(root) as task, pytest.raises(InfrastructureError, match="429"):
        task.trial()


def test_an_endpoint_that_the_server_lacks_is_the_callers_fault(serve):
    with through(serve(Raw(404))) as client, pytest.raises(openai.NotFoundError):
        client.responses.create(model="alias", input="Hello")


def test_other_remote_media_is_refused(serve):
    part = {"type": "video_url", "video_url": {"url": "http://127.0.0.1/x"}}
    with through(serve("Hi")) as client, pytest.raises(openai.BadRequestError):
        client.chat.completions.create(
            model="alias", messages=[{"role": "user", "content": [part]}]
        )


def test_harmless_fields_pass_and_a_dearer_tier_is_not_bought(serve):
    with through(server := serve("Hi")) as client:
        for tier in ("auto", "priority"):
            client.chat.completions.create(**HELLO, service_tier=tier, modalities=["text"])
    assert [request.body.get("service_tier") for request in server.requests] == ["auto", None]


def test_the_cap_gets_the_name_that_the_server_wants(serve):
    refusal = Raw(400, {"error": {"message": "Use 'max_completion_tokens' instead."}})
    with through(server := serve(lambda r: refusal if "max_tokens" in r.body else "Hi")) as client:
        client.chat.completions.create(**HELLO, max_completion_tokens=77)
    assert server.requests[-1].body["max_completion_tokens"] == 77


def test_embeddings_are_billed_and_not_stored(serve):
    usage = {"prompt_tokens": 100, "total_tokens": 100}
    reply = {"data": [{"index": 0, "embedding": [0.123]}], "model": "real-name", "usage": usage}
    with through(server := serve(Raw(200, reply))) as client:
        assert client.embeddings.create(model="alias", input=["a"]).data[0].embedding == [0.123]
    assert (server.requests[0].path, client.state.cost) == ("/v1/embeddings", pytest.approx(0.001))
    assert "0.123" not in client.state.ledger.get(client.state.bills[0].reply)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"messages"', '"audio": {"voice": "x"}, "messages"', "`audio`"),
        ('"judge"', '"other"', "not among"),
        ('os.environ["OPENAI_API_KEY"]}', '"EMPTY"}', "Use the key"),
    ],
)
def test_a_refused_call_fails_preflight_even_if_the_harness_swallows_it(
    root, serve, old, new, said
):
    judged_task(root, serve("Hi"))
    (root / "train.py").write_text(ASK.replace(old, new))
    with pytest.raises(jumar.InputError, match=f"1 of its 1 call to a model were refused.*{said}"):
        jumar.check(root)


def test_an_input_that_a_filter_catches_is_counted_and_its_score_stands(root, serve):
    server = serve(Raw(400, {"error": {"code": "content_filter", "message": "Filtered."}}))
    with rig(judged_task(root, server)) as task:
        assert task.trial().score == 99
        assert any("refused 1 of" in warning for warning in task.state.warnings)
