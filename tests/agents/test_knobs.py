"""What `tuner` takes for a constant."""

import json
import tomllib
from textwrap import dedent

import pytest
from support.private.agents import find_knobs, search_space

from jumar import InputError


def found(path, text):
    return [(knob.name, knob.value) for knob in find_knobs({path: dedent(text)})]


def space_of(files, command=""):
    return search_space(files, files, {}, command, {})


def test_python():
    text = """
        É = "é"; LR = 3e-4
        SIZES = (64, 32)
        SEED, BIAS = 1, -0.5
        FLAG = True
        FIXED = 9  # tune: off
        def train(x, epochs=1_000, *, seed=3):
            total = 0.0
            rng = default_rng(seed=5)
            parser.add_argument("--decay", default=0.1)
            parser.add_argument("--seed", default=1)
            return Tree(depth=4, random_state=0).fit(x.sum(axis=1) * 2, {"alpha": 0.2})
    """
    assert found("a.py", text) == [
        *[("LR", 3e-4), ("SIZES", 64), ("SIZES", 32), ("BIAS", -0.5), ("epochs", 1000)],
        *[("--decay", 0.1), ("depth", 4), ("alpha", 0.2)],
    ]


def test_python_with_no_named_constant():
    assert found("a.py", "def f(x):\n    seed(2.0)\n    return x[0] * 0.3\n") == [("line 3", 0.3)]


def test_json_toml_and_yaml():
    expected = [("lr", 0.01), ("sizes", 8), ("sizes", 4)]
    data = {"lr": 0.01, "note": "a, b: 3, c", "seed": 1, "net": {"sizes": [8, 4]}}
    assert (
        found("a.json", json.dumps(data)) == found("a.json", json.dumps(data, indent=2)) == expected
    )
    toml = 'lr = 0.01 # was = 3\nday = 2024-01-02\ns = """\nx = 1\n"""\nseed = 1\n[net]\nsizes = [8, 4]'
    assert found("a.toml", toml) == expected
    yaml = "lr: 0.01\ntext: |\n  x: 1\nat: 12:30\nrandom_seed: 1\nnet:\n  sizes: [8, 4]\n"
    assert found("a.yaml", yaml) == expected


def test_a_comment_sets_a_range_in_any_language_but_never_frees_a_seed():
    text = "#define TILE 8 // tune: 1..64 log\nint n = 3;\nint seed = 1; // tune: 1..9\n"
    (knob,) = find_knobs({"a.c": text})
    assert (knob.name, [knob.value_at(at, 8) for at in (0, 1)]) == ("TILE", [1, 64])


def test_a_malformed_comment_names_its_line():
    with pytest.raises(InputError, match=r"a\.py, line 2"):
        find_knobs({"a.py": "a = 1\nb = 1  # tune: 5 to 1"})


def test_only_constants_inside_the_markers_are_tuned():
    assert found("a.py", "a = 1\n# EVOLVE-BLOCK-START\nb = 2\n# EVOLVE-BLOCK-END\nc = 3") == [
        ("b", 2)
    ]


def test_rewriting_changes_only_the_literals():
    files = {"a.toml": "lr = 0.01  # rate\nn = 10\n"}
    space = space_of(files)
    text = space.files(dict(zip(space.values, (1e-5, 200), strict=True)))["a.toml"]
    assert text == "lr = 1.0e-05  # rate\nn = 200\n"
    assert tomllib.loads(text) == {"lr": 1e-5, "n": 200}


def test_ranges_are_valid_and_shapes_are_left_alone():
    text = "weight_decay: 0.0\nmomentum: 0.9\ndropout: 0.1\noutput_size: 10\nnum_workers: 2\n"
    knobs = {knob.name: knob for knob in find_knobs({"a.yaml": text})}
    assert [*knobs] == ["weight_decay", "momentum", "dropout"]
    for knob in knobs.values():
        assert all(0 <= knob.value_at(at, knob.value) < 1 for at in (0, 0.5, 1))


def test_a_width_stays_a_multiple_of_the_heads():
    space = space_of({"a.py": "n_embd = 96\nn_head = 6\nassert n_embd % n_head == 0\n"})
    for knob in space.knobs:
        for position in (0, 0.3, 0.7, 1):
            width, heads = space.moved(space.values, {knob: position}).values()
            assert width % heads == 0


def test_what_the_command_overrides_is_unlikely_to_matter():
    text = """
        parser.add_argument("--lr", default=0.1)
        parser.add_argument("--momentum", default=0.9)
        train(args.lr, args.momentum)
    """
    lr, momentum = space_of({"a.py": dedent(text)}, "python a.py --lr 0.3").knobs
    assert lr.chance < 0.1 < momentum.chance
