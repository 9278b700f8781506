"""Each gets one message with the cause and the mend, before anything is spent."""

import pytest
from support.private.project import Config, load, units
from support.tasks import TRAIN, jumar, simple, toml, write

import jumar as api

GOOD = toml()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"jumar.toml": GOOD.replace("metric", "metrc")},
            "unknown key `metrc`. Did you mean `metric`?",
        ),
        ({"jumar.toml": GOOD + "trials = 3"}, "belongs under [budget]"),
        ({"jumar.toml": GOOD + "exact = true"}, "belongs at the top"),
        (
            {"jumar.toml": GOOD.replace('direction = "min"', "")},
            "no `direction`. Say which is better",
        ),
        ({"jumar.toml": GOOD.replace('"min"', '"down"')}, "'min' or 'max', not 'down'"),
        ({"jumar.toml": GOOD.replace('"min"', "\u201cmin\u201d")}, "curly quotes"),
        ({"jumar.toml": GOOD + "timeout = 5m"}, "durations in quotes"),
        ({"jumar.toml": GOOD + "memory = 4"}, '"4GB"'),
        ({"jumar.toml": GOOD.encode("utf-16")}, "Save it as UTF-8"),
        ({"jumar.toml": toml(edit="trian.py")}, "matches no file. Did you mean train.py?"),
        ({"jumar.toml": toml(edit="../train.py")}, "inside the task's folder"),
        ({"jumar.toml": toml(top='require = ["fast"]')}, "a comparison and a number"),
        ({"jumar.toml": GOOD + 'hidden = ["labels"]'}, "`public.hidden` names labels"),
        ({"jumar.toml": GOOD + 'hidden = ["train.py"]'}, "both editable and hidden"),
        (
            {"jumar.toml": toml(top='context = "y"') + 'hidden = "y"', "y": "1"},
            "cannot be `context`",
        ),
        (
            {"jumar.toml": GOOD + 'hidden = "y"', "y": "the labels", "y.bak": "the labels"},
            "y.bak is a copy",
        ),
        ({"jumar.toml": toml(top='prepare = "exit 4"')}, "`prepare` (exit 4) exited with status 4"),
        ({"train.py": "import nothing"}, "No module named 'nothing'"),
        ({"train.py": "print('val_loss: 1')"}, "--metric val_loss"),
        ({"train.py": "print('loss: nan')"}, "not a finite number"),
        ({"train.py": b"# caf\xe9\n"}, "train.py is not UTF-8 text (line 1)"),
        ({"train.py": "# EVOLVE-BLOCK-START\n" + TRAIN}, "needs one EVOLVE-BLOCK-END"),
        ({"jumar.toml": toml(public='run = "echo loss: 1"')}, "A broken candidate must fail"),
    ],
)
def test_a_bad_task(root, serve, files, message):
    server = serve("never asked")
    with pytest.raises(api.InputError) as refusal:
        api.run(simple(root, files), model="m", base_url=server.url, workers=1)
    assert message in str(refusal.value)
    assert not server.requests
    assert api.runs(root) == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "openai:gpt-5"], "OPENAI_API_KEY"),
        (["--model", "m", "--base-url", "http://127.0.0.1:1", "--cost", "1"], "--price"),
        (["--model", "m", "--base-url", "http://127.0.0.1:1", "--price", "3"], "IN,OUT"),
        (["--agent", "climber"], "--model"),
        (["--agent", "nobody"], "no agent 'nobody'"),
        (["--trials", "0"], "--trials"),
        (["--time", "soon"], "--time: 'soon' is not a duration"),
        (["--cost", "nan"], "--cost"),
        (["--minimize", "--maximize"], "not both"),
        (["elsewhere"], "There is no elsewhere"),
    ],
)
def test_bad_flags_exit_with_status_2(root, flags, message):
    done = jumar(simple(root), "run", "--json", *flags)
    assert (done.status, done.err.count("Error:")) == (2, 1)
    assert message in done.err
    assert done.out.startswith('{"error": ')


def test_an_empty_folder_says_how_to_begin(root):
    assert "--edit train.py" in jumar(root, "run").err
    assert (jumar(root, "show").status, jumar(root, "runs").status) == (2, 0)


def test_a_task_file_as_people_save_it(root):
    messy = "\ufeff" + GOOD.replace('["train.py"]', "'.\\train.py'").replace('"min"', '"Minimize"')
    write(root, {"a.toml": GOOD, "b.toml": messy.replace("\n", "\r\n").encode()})
    assert load(root / "a.toml", {}) == load(root / "b.toml", {})


def test_a_config_survives_being_stored(root):
    text = GOOD + 'timeout = "1.5m"\nmemory = "1.5GB"\n[anchors]\nuninformative = inf'
    config = load(write(root, {"a.toml": text}) / "a.toml", {})
    assert Config.model_validate(config.model_dump(mode="json")) == config


@pytest.mark.parametrize(
    ("text", "seconds"), [(90, 90), ("1h30m", 5400), ("2 min", 120), (".5S", 0.5)]
)
def test_durations(text, seconds):
    assert units.seconds(text) == seconds
