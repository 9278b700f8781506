"""What `tuner` takes for a constant."""

import json
import runpy
import tomllib
from textwrap import dedent

import pytest
from support.private.runs import BUNDLED_AGENTS

from jumar import InputError

KNOBS = runpy.run_path(str(BUNDLED_AGENTS / "tuner/knobs.py"))
find_knobs, rewrite = KNOBS["find_knobs"], KNOBS["rewrite"]


def found(path, text):
    return [(knob.name, knob.value) for knob in find_knobs({path: dedent(text)})]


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
    assert (knob.name, knob.whole, knob.range_around(8)) == ("TILE", True, (1, 64, True))


def test_a_malformed_comment_names_its_line():
    with pytest.raises(InputError, match=r"a\.py, line 2"):
        find_knobs({"a.py": "a = 1\nb = 1  # tune: 5 to 1"})


def test_only_constants_inside_the_markers_are_tuned():
    assert found("a.py", "a = 1\n# EVOLVE-BLOCK-START\nb = 2\n# EVOLVE-BLOCK-END\nc = 3") == [
        ("b", 2)
    ]


def test_rewriting_changes_only_the_literals():
    files = {"a.toml": "lr = 0.01  # rate\nn = 10\n"}
    knobs = find_knobs(files)
    text = rewrite(files, knobs, {knobs[0].key: 1e-5, knobs[1].key: 200})["a.toml"]
    assert text == "lr = 1.0e-05  # rate\nn = 200\n"
    assert tomllib.loads(text) == {"lr": 1e-5, "n": 200}
