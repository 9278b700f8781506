"""`jumar init` on a folder of code."""

import json

import pytest
from support.private.cli import app
from support.private.project import load
from support.tasks import TRAIN, write
from typer.testing import CliRunner

import jumar


def init(root, *flags):
    done = CliRunner().invoke(app, ["init", str(root), *flags, "--json"], catch_exceptions=False)
    found = json.loads(done.stdout)
    assert done.exit_code == (2 if "error" in found else 0)
    return found


def test_an_empty_folder_gets_a_starter_that_passes_check(root):
    assert init(root / "new")["written"] == ["train.py", "jumar.toml"]
    assert jumar.check(root / "new", workers=1).noise > 0


def test_the_command_cannot_write_to_the_folder(root):
    write(root, {"train.py": f"open({str(root / 'ran')!r}, 'w')\n{TRAIN}"})
    assert "The command failed here" in init(root)["notes"][0]
    config = load(root / "jumar.toml", {})
    assert (config.edit, config.public.run) == (["train.py"], "python train.py")
    assert (config.metric, config.direction) == ("loss", "min")
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    ("code", "metric", "direction"),
    [
        ('print(f"epoch={e} val_bpb: {x:.4f}")', "val_bpb", "min"),
        ('print("Test accuracy: %.3f" % x)', "Test accuracy", "max"),
        ('print("rmse = {:.2f}".format(x))', "rmse", "min"),
        ('print("meanReward: " + str(x))', "meanReward", "max"),
        ('r = {"f1": x, "items": y}\nprint(json.dumps(r))', "f1", "max"),
        ('print("train loss:", a)\nprint("test loss:", b)', "test loss", "min"),
        ('print("loss:", a, file=log)\nprint("auc:", b)', "auc", "max"),
    ],
)
def test_the_metric_and_its_direction_are_found(root, code, metric, direction):
    found = init(write(root, {"main.py": code, "plot.py": "print('done')"}))
    assert (found["eval"], found["metric"], found["direction"]) == (
        "python main.py",
        metric,
        direction,
    )


def test_an_evaluator_is_not_made_editable(root):
    write(root, {"evaluate.py": "import solver\nprint('cost:', solver.X)", "solver.py": "X = 1"})
    assert init(root)["edit"] == ["solver.py"]


@pytest.mark.parametrize(
    ("files", "asked", "flags"),
    [
        ({"a.py": TRAIN, "b.py": TRAIN}, "--eval", ["--eval", "python b.py"]),
        ({"a.py": "print('loss:', 1, 'acc:', x, 'f1:', y)"}, "--metric", ["--metric", "f1"]),
        ({"a.py": "print('size:', 4)"}, "--minimize\n  --maximize", ["--minimize"]),
        ({"a.py": "print('neg_loss:', x)"}, "--minimize\n  --maximize", ["--maximize"]),
        ({"a.py": "print('device: 0')"}, "--timed", ["--timed"]),
        ({"a.py": f"{TRAIN}n = sys.argv[1]"}, "needs arguments", ["--eval", "python a.py 3"]),
        ({"evaluate.py": TRAIN, "x.txt": ""}, "--edit", ["--edit", "x.txt"]),
        ({"a.c": ""}, "--eval", ["--eval", 'sh -c "make"', "--edit", "*.c", "--metric", "cost"]),
    ],
)
def test_what_cannot_be_told_is_asked_for(root, files, asked, flags):
    write(root, files)
    assert asked in init(root)["error"]
    assert not (root / "jumar.toml").exists()
    found = init(root, *flags)
    assert load(root / "jumar.toml", {}).public.run == found["eval"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--edit", "trian.py"], "Did you mean train.py"),
        (["--target", "y"], "--data"),
        (["--data", "t.csv"], "--target"),
        (["--data", "t.csv", "--target", "y", "--maximize"], "do not go with it"),
        (["--minimize", "--maximize"], "not both"),
    ],
)
def test_wrong_flags_are_named(root, flags, cause):
    assert cause in init(write(root, {"train.py": TRAIN}), *flags)["error"]


def test_nothing_is_overwritten(root):
    table = "x,y\n" + "".join(f"{n * 7 % 41}.5,{n * n % 37}.25\n" for n in range(40))
    write(root, {"score.py": "mine", "t.csv": table})
    assert "has score.py" in init(root, "--data", str(root / "t.csv"), "--target", "y")["error"]
    write(root, {"jumar.toml": "mine"})
    assert "there already" in init(root)["error"]
    kept = {path.name: path.read_text() for path in root.iterdir()}
    assert kept == {"score.py": "mine", "jumar.toml": "mine", "t.csv": table}


def test_what_the_command_prints_decides(root):
    code = (
        "import sys\nname = 'val ' + 'loss'\nprint(f'step 5: train loss 0.5, {name} {sys.argv[1]}')"
    )
    write(root, {"train.py": code, "bench.py": "print('time per iteration: 3 ms')"})
    assert "--eval 'python bench.py'" in init(root)["error"]
    found = init(root, "--eval", "python train.py 0.7")
    assert (found["metric"], found["edit"]) == ("val loss", ["train.py"])
    assert jumar.check(root, workers=1).original == 0.7


def test_under_hydra_the_composed_configs_may_change(root):
    files = {
        "train.py": '@hydra.main(config_path="conf", config_name="train")\ndef main(cfg): pass',
        "conf/train.yaml": "defaults:\n- model: small\n- paths: here\n",
        **dict.fromkeys(
            ["conf/model/small.yaml", "conf/model/big.yaml", "conf/paths/here.yaml"], ""
        ),
    }
    found = init(write(root, files), "--eval", "python train.py model=big", "--metric", "loss")
    assert found["edit"] == ["conf/train.yaml", "conf/model/big.yaml"]


def test_a_timed_task_keeps_its_flags(root):
    write(root, {"bench.py": "import lib", "lib.py": ""})
    assert init(root, "--eval", "python bench.py", "--timed", "--test", "true")["edit"] == [
        "lib.py"
    ]
    config = load(root / "jumar.toml", {})
    assert (config.timed, config.test) == (True, "true")
