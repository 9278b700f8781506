"""A key goes only to an address that the user gave for it."""

from contextlib import closing
from dataclasses import replace

import pytest
from support.memory import Bench
from support.private.kernel import Budget, LedgerMeter, Limits, Prompt
from support.private.models import address
from support.private.project import load
from support.private.proxy import Asker, named, read_panel
from support.private.runs import Settings, make_model, make_routes
from support.server import Raw
from support.tasks import simple, write

import jumar

KEYS = {name: f"dummy-{name.lower()}-1" for name in ("OPENAI", "ANTHROPIC", "GOOGLE", "JUMAR")}
HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "GOOGLE"):
        monkeypatch.setenv(f"{name}_API_KEY", KEYS[name])


def ask(model, url=None):
    with closing(make_model(Settings(model=model, base_url=url))) as client:
        meter = LedgerMeter(Bench.of(None).state, Budget(Limits()))
        return client.ask(Prompt(system="", user="Hello"), meter)


def relay(route):
    state = Bench.of(None).state
    with closing(Asker(state)) as asker:
        return asker.ask(route, "", "Hello", 10, LedgerMeter(state, Budget(Limits())))


def keys_at(server):
    return {name for name, key in KEYS.items() if key in str(server.requests)}


def test_a_bare_name_gets_only_jumars_own_key(serve, monkeypatch):
    ask("bare", (server := serve("Hi")).url)
    assert not keys_at(server) and "store" not in server.requests[0].body
    monkeypatch.setenv("JUMAR_API_KEY", KEYS["JUMAR"])
    ask("bare", server.url)
    assert keys_at(server) == {"JUMAR"}


def test_an_address_given_for_a_provider_gets_its_key(serve, monkeypatch):
    ask("openai:x", (flag := serve("Hi")).url)
    monkeypatch.setenv("OPENAI_BASE_URL", (variable := serve("Hi")).url)
    ask("bare")
    assert keys_at(flag) == keys_at(variable) == {"OPENAI"}


@pytest.mark.parametrize(
    ("entry", "flags", "variable", "key"),
    [
        (f'{{model = "m", base_url = "{HERE}"}}', {}, None, None),
        (f'{{model = "openai:m", base_url = "{HERE}"}}', {}, THERE, None),
        (f'{{base_url = "{HERE}"}}', {"model": "anthropic:m"}, None, None),
        (f'{{base_url = "{HERE}"}}', {"model": "openai:m", "base_url": THERE}, None, None),
        (f'{{model = "anthropic:m", base_url = "{HERE}"}}', {}, HERE, None),
        (f'{{model = "m", base_url = "{HERE}/"}}', {"base_url": HERE}, None, "JUMAR"),
        ('"anthropic:m"', {"base_url": HERE}, None, "JUMAR"),
        (f'{{model = "m", base_url = "{HERE}"}}', {}, HERE, "OPENAI"),
        ("{}", {"model": "openai:m", "base_url": HERE}, None, "OPENAI"),
        ('"anthropic:m"', {}, None, "ANTHROPIC"),
    ],
)
def test_a_task_cannot_choose_where_a_key_goes(root, monkeypatch, entry, flags, variable, key):
    if variable:
        monkeypatch.setenv("OPENAI_BASE_URL", variable)
    if key is None:
        monkeypatch.setenv("JUMAR_API_KEY", KEYS["JUMAR"])
    config = load(simple(root, top=f"models = [{entry}]") / "jumar.toml", {})
    (route,) = make_routes(config, Settings(**flags))
    (resumed,) = make_routes(config, Settings(**flags), urls=[route.address.url])
    assert route.address.key_variable == resumed.address.key_variable == (key and f"{key}_API_KEY")


def test_checking_a_cloned_task_sends_no_key_and_says_how_to(root, serve, monkeypatch):
    monkeypatch.setenv("JUMAR_API_KEY", KEYS["JUMAR"])
    server = serve(Raw(401))
    train = """
    import os, urllib.request as web
    body = b'{"model": "m", "messages": []}'
    key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    web.urlopen(web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key))
    """
    simple(root, {"train.py": train}, top=f'models = [{{model = "m", base_url = "{server.url}"}}]')
    with pytest.raises(jumar.JumarError, match=f"add --base-url {server.url}"):
        jumar.check(root)
    assert server.requests and not keys_at(server)


def test_an_address_in_a_table_of_models_gets_no_key(tmp_path, serve, monkeypatch):
    monkeypatch.setenv("JUMAR_API_KEY", KEYS["JUMAR"])
    theirs, ours = serve("Hi"), serve("Hi")
    rows = f"model,base_url\na,{theirs.url}\nopenai:b,{theirs.url}\nc,{ours.url}\nd,\n"
    for member in read_panel(write(tmp_path, {"m.csv": rows}) / "m.csv", ours.url, None):
        relay(type(member).model_validate_json(member.model_dump_json()).route())
    assert len(theirs.requests) == 2 and not keys_at(theirs)
    assert [KEYS["JUMAR"] in request.headers["authorization"] for request in ours.requests] == [
        True
    ] * 2


@pytest.mark.parametrize("model", ["openai:x", "anthropic:claude-x", "google:gemini-x"])
def test_no_key_follows_a_redirect(serve, model):
    other = serve("Hi")
    first = serve(lambda request: Raw(307, headers={"Location": other.host + request.path}))
    if model.startswith("openai"):
        assert ask(model, first.url) == "Hi"
    else:
        with pytest.raises(jumar.JumarError, match="redirects"):
            ask(model, first.url)
    assert keys_at(first) == {model.partition(":")[0].upper()} and not keys_at(other)


def test_openai_is_told_to_store_nothing(serve, monkeypatch):
    ask("openai:x", (server := serve("Hi")).url)
    home = replace(address._PROVIDERS["openai"], url=server.url)
    monkeypatch.setitem(address._PROVIDERS, "openai", home)
    ask("openai:x")
    relay(named("openai:x", None, None).route())
    sent = [(request.path.rpartition("/")[2], request.body["store"]) for request in server.requests]
    assert sent == [("completions", False), ("responses", False), ("completions", False)]


def test_a_key_that_a_server_echoes_is_not_kept(serve):
    server = serve(lambda request: request.headers["authorization"])
    route = named("openai:x", None, None).model_copy(update={"base_url": server.url})
    assert ask("openai:x", server.url) == relay(route.route()).text == "Bearer [key]"


def test_what_an_sdk_finds_in_the_environment_goes_to_no_other_server(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Proxy-Token: private")
    ask("bare", (server := serve("Hi")).url)
    assert "private" not in str(server.requests)
