"""Fixed seeds: which are redrawn, which are spared, and what the verdict then says."""

import json
import random
from dataclasses import replace
from textwrap import dedent

import pytest
from support.memory import Bench, MemoryMeasure, judged, noisy, proposing, task
from support.private.kernel import (
    Budget,
    Limits,
    Outcome,
    Redraw,
    Seeding,
    SeedsChosen,
    TrialRequest,
    Trials,
    may_split,
    only_data,
    preflight,
)
from support.private.verdict import find_pin, seed_warning
from support.tasks import rig, simple

SEED = 1_234_567_890
INIT = Seeding("init", "torch.manual_seed", "train.py", 9, 1337)
BY_HAND = Seeding("by hand", "numpy.random.seed", "train.py", 3, 0)
SPLIT = Seeding("split", "sklearn.model_selection._split", "train.py", 5, 42)
TORCH = """
    from types import SimpleNamespace

    class Generator:
        def manual_seed(self, seed):
            self.seed = seed
            return self

    default = Generator()
    manual_seed = lambda seed: default.manual_seed(seed)
    random, cuda = SimpleNamespace(), SimpleNamespace()
    """
EVERY_WAY = """
    import json, os, pickle, random, subprocess, sys
    import numpy as np, torch
    from numpy.random import PCG64, Generator, RandomState, SeedSequence, default_rng

    class Own(RandomState):
        pass

    random.seed(1), np.random.seed(1), (reseeded := RandomState()).seed(1)
    child = [sys.executable, "-c", "import random; print(random.Random(1).random())"]
    legacy = (np.random, RandomState(seed=1), Own(1), reseeded)
    modern = (default_rng(1), Generator(PCG64(1)), default_rng(SeedSequence(1)))
    groups = [
        [random.random(), random.Random(1).random(), float(subprocess.check_output(child))],
        [one.rand() for one in legacy],
        [pickle.loads(pickle.dumps(one)).random() for one in modern],
        [torch.manual_seed(1337).seed, torch.Generator().manual_seed(1337).seed],
        [default_rng([1, 2]).random()],
        [default_rng(20240101 + 1).random()],
    ]
    assert all(len(set(group)) == 1 for group in groups), groups
    assert isinstance(np.random.mtrand._rand, RandomState) and not isinstance(reseeded, Own)
    assert pickle.loads(pickle.dumps(RandomState(1))).rand() == groups[1][0]
    own = int(os.environ["JUMAR_SEED"])
    assert torch.manual_seed(own + 1).seed == own + 1 and torch.manual_seed(7 * own).seed == 7 * own
    print(json.dumps([group[0] for group in groups]), "\\nloss: 1")
    """


def trial(on, code, redraw, seed=SEED, **more):
    request = TrialRequest(
        files={"train.py": dedent(code)}, split="public", seed=seed, redraw=redraw, **more
    )
    outcome = on.parts.measure.measure(request, on.meter)
    assert outcome.status == "ok", outcome.log
    return outcome


def test_every_way_of_seeding_moves_alike_when_warm_and_cold(tmp_path):
    with rig(simple(tmp_path, {"train.py": EVERY_WAY, "torch.py": TORCH})) as on:
        runs = [(None, SEED, True), (Redraw(), SEED, True), (Redraw(), SEED, False)]
        runs.append((Redraw(), SEED + 5000, False))
        outcomes = [trial(on, EVERY_WAY, *run[:2], for_verdict=run[2]) for run in runs]
    pinned, cold, warm, other = (json.loads(one.log.split("\n")[0]) for one in outcomes)
    assert (pinned[0], pinned[3]) == (random.Random(1).random(), 1337)
    assert cold == warm
    assert all(len({*draws}) == 3 for draws in zip(pinned, cold, other, strict=True))


def test_a_spared_site_survives_edits_and_a_new_pin_does_not_share_its_luck(tmp_path):
    code = (
        "from random import Random\nrows = Random(0).random()\nw = Random(0).random()\n"
        "print(rows, w, '\\nloss: 1')"
    )
    edits = [
        f"import os\n\n{code}",
        code.replace("rows", "kept"),
        code.replace("w = Random(0)", "w = Random(7)"),
    ]
    with rig(simple(tmp_path, public='run = "PYTHONPATH=. python train.py"')) as on:
        rows, weights = trial(on, code, None).seedings
        found = [trial(on, one, Redraw((weights,), (rows,))).log.split()[:2] for one in edits]
    assert {rows for rows, _ in found} == {str(random.Random(0).random())}
    assert not {w for _, w in found} & {str(random.Random(n).random()) for n in (0, 7)}


def test_the_users_own_sitecustomize_runs_and_the_scorer_keeps_its_seed(tmp_path):
    files = {
        "lib/sitecustomize.py": "import builtins; builtins.OWN = 1",
        "score.py": "import random; print('loss:', random.Random(1).random())",
    }
    public = 'run = "PYTHONPATH=lib python train.py"\nscore = "python score.py"'
    with rig(simple(tmp_path, files, public=public)) as on:
        outcome = trial(on, "import random; random.seed(OWN)", Redraw())
    assert outcome.score == random.Random(1).random()
    assert [call.moved for call in outcome.seedings] == [True]


@pytest.mark.parametrize("top", ["exact = true", 'noise = "reruns"'])
def test_some_tasks_keep_their_seeds(tmp_path, top):
    with rig(simple(tmp_path, top=top)) as on:
        outcome = trial(on, "import random; print('loss:', random.Random(1).random())", Redraw())
    assert (outcome.score, outcome.seeds) == (random.Random(1).random(), None)


def test_preflight_spares_the_split_that_saved_labels_follow(tmp_path):
    labels = random.Random(0).sample(range(50), 50)
    code = f"""
        from random import Random
        order = Random(0).sample(range(50), 50)
        assert order == {labels}
        print("loss:", 0 * Random(1).random())
        """
    with rig(simple(tmp_path, {"train.py": code})) as on:
        preflight(Trials(on.state, on.parts.measure), Budget(Limits()), Limits())
        redraw, said = on.state.redraw, " ".join(on.state.warnings)
        assert ([c.value for c in redraw.moved], [c.value for c in redraw.spared]) == ([1], [0])
        assert "redraws the fixed seed 1 (train.py, line 5" in said
        assert "is not redrawn: the trial fails with another" in said
        assert "`better_here`" in seed_warning(on.state)


def program(calls, effect=lambda moved, outcome: outcome, gain=10):
    """Each call adds the luck of its seed. Any edit draws unused numbers, and so has other luck."""

    def score(x, order):
        spared = order.redraw.spared if order.redraw else calls
        made = [replace(call, moved=call not in spared) for call in calls]
        luck = sum(
            random.Random(f"{x} {call.site} {order.seed}").uniform(-1, 1) * call.moved
            for call in made
        )
        outcome = Outcome(score=gain * x + luck, seeds=[vars(call) for call in made])
        return effect({call.site for call in made if call.moved}, outcome)

    return score


@pytest.mark.parametrize("call", [INIT, SPLIT])
def test_a_pinned_script_is_improved_with_no_edit(call):
    result = judged(1, program([call]))
    assert result.verdict == "improved"
    assert any("its own run prints another score" in caveat for caveat in result.caveats)


def test_unused_draws_beside_a_pin_are_seldom_a_gain():
    verdicts = [judged(1, program([INIT], gain=0), seed=n).verdict for n in range(20)]
    assert verdicts.count("not_shown") >= 18


HARMS = {
    "the trial fails": lambda outcome: Outcome(status="crashed"),
    "changes which items": lambda outcome: replace(outcome, items={"other": 1.0}),
    "take the score from": lambda outcome: replace(outcome, score=outcome.score - 100),
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(("call", "verdict"), [(SPLIT, "improved"), (BY_HAND, "better_here")])
def test_a_harmful_move_is_spared_and_caps_unless_it_only_splits(harm, call, verdict):
    score = program(
        [call, INIT], lambda moved, one: HARMS[harm](one) if call.site in moved else one
    )
    bench = Bench.of(proposing(1), measure=MemoryMeasure(score))
    result = bench.run()
    assert bench.state.redraw == Redraw((INIT,), (call,))
    assert any(harm in warning for warning in bench.state.warnings)
    assert (result.verdict, result.holds_for) == (verdict, "this_data")


def test_a_split_is_never_tried_where_a_scorer_or_sealed_rows_may_rest_on_it():
    measure = MemoryMeasure(program([SPLIT, INIT]))
    Bench.of(proposing(1), measure=measure, on=task(scored_apart=True)).run()
    assert {order.redraw for order in measure.orders} == {None, Redraw((INIT,), (SPLIT,))}


def test_a_longer_run_keeps_the_choice():
    bench = Bench.of(proposing(1, 2), measure=MemoryMeasure(program([INIT])), trials=1)
    bench.run()
    bench.parts.measure.orders.clear()
    bench.run(trials=9)
    assert {order.redraw for order in bench.parts.measure.orders} == {Redraw((INIT,))}
    assert sum(isinstance(record, SeedsChosen) for record, _ in bench.ledger.read()) == 1


@pytest.mark.parametrize(
    ("source", "editable", "data"),
    [
        ("rng = default_rng(0)\ntrain, test = split(rng.permutation(9))", True, True),
        ("rng = default_rng(0)\ntest = rng.permutation(9)\nw = rng.normal()", True, False),
        ("rng = default_rng(0)\ntest = rng.permutation(9)\nfit(rng)", False, False),
        ("def make_data(rng=default_rng(0)): return rng", False, False),
        ("def make_data(): rng = default_rng(0); return rng.normal(), rng.random()", False, True),
        ("def fit(): rng = default_rng(0); return rng.normal(), rng.random()", False, False),
    ],
)
def test_seeds_that_are_known_to_reach_no_training(source, editable, data):
    call = Seeding("site", "numpy.random.default_rng", "run.py", 1, 0)
    on = task(**{"original" if editable else "program": {"run.py": source}})
    assert only_data(call, on, on.original) == data
    assert may_split(call, on) == (data or "test" in source)


@pytest.mark.parametrize(
    ("files", "capped"),
    [
        ({"a.py": "torch.manual_seed(1337)\ndef f(seed=0): ..."}, False),
        ({"a.py": "import xgboost\ntorch.manual_seed(1337)\nfit(seed=5)"}, True),
        ({"a.py": "seed(5)", "the `run` command": "python b.py && python -I a.py"}, True),
        ({"a.c": 'shuffle(getenv("JUMAR_SEED"));\nsrand(1337);'}, True),
        ({"a.c": 'int seed = 0;\nseed = atoi(getenv("JUMAR_SEED"));'}, False),
    ],
)
def test_pins_that_the_log_cannot_show(files, capped):
    assert bool(find_pin(task(), files, [INIT])) == capped


@pytest.mark.parametrize(
    ("gain", "more", "verdict"),
    [(2, {}, "better_here"), (5, {}, "improved"), (2, {"min_gain": 1}, "improved")],
)
def test_a_timed_build_must_gain_by_a_margin(gain, more, verdict):
    def speed(x, order):
        return 100 + noisy(0.1)(x, order)

    assert judged(gain, speed, built=True, noise="reruns", **more).verdict == verdict


def test_a_pinned_seed_caps_the_verdict_and_names_its_line():
    jitter = {"score": noisy(0.001), "program": {"train.py": "import torch\ntorch.manual_seed(42)"}}
    result = judged(1, **jitter)
    assert (result.verdict, result.interval) == ("better_here", None)
    assert "train.py, line 2: `torch.manual_seed(42)`" in result.message
    assert judged(1, **jitter, noise="reruns").verdict == "improved"


def test_a_cap_does_not_make_noise_better_here():
    results = [judged("0 same", noisy(), program={"a.c": "srand(1);"}, seed=n) for n in range(10)]
    assert sum(result.verdict == "not_shown" for result in results) >= 8


def test_a_pin_that_the_search_added_caps_the_verdict():
    harness = {"run.py": "seed(int(environ['JUMAR_SEED']))"}
    assert judged("9\nseed(7)", noisy(), program=harness).verdict == "better_here"
    assert judged("9\nlearn(7)", noisy(), program=harness).verdict == "improved"


def test_a_submission_that_stops_varying_is_taken_for_pinned():
    assert judged(5, lambda x, order: x or noisy()(x, order)).verdict == "better_here"


@pytest.mark.parametrize(
    "line",
    [
        *("SEED = 1337", "np.random.seed(0)", "rng = np.random.default_rng(1)", "seed: int = 3"),
        *("clf = SVC(random_state=0)", "key = jax.random.key(0)", "srand(42u);", "  seed: 7"),
        *('{"seed": 7}', "std::mt19937 gen(42);", "StdRng::seed_from_u64(42)", "#define SEED 1"),
        *("python train.py --seed 3", 'parser.add_argument("--seed", type=int, default=1)'),
        *(
            "L.seed_everything(42)",
            "r = random.Random(5)",
            "set.seed(1)",
            "torch.manual_seed(SEED_TRAIN)",
            "default_rng([1, 2])",
            "const u64 SEED = 0xbeef;",
        ),
    ],
)
def test_lines_that_pin_a_seed(line):
    assert find_pin(task(), {"x": line}).text == line.strip()


@pytest.mark.parametrize(
    "line",
    [
        *("seed = int(os.environ.get('JUMAR_SEED', 0))", "# seed = 3", "n_seeds = 5", "seed(None)"),
        *("rng = default_rng()", "if seed == 3:", "x = np.random.random(5)", "srand(time(0));"),
    ],
)
def test_lines_that_pin_no_seed(line):
    assert find_pin(task(), {"x": line}) is None


def test_mentioning_the_variable_does_not_free_a_pinned_seed():
    for text in ('"""TODO use JUMAR_SEED"""\nseed(42)', "JUMAR_SEED=3 python train.py"):
        assert find_pin(task(original={"x": text}), {"x": text})
    assert find_pin(task(), {"x": "seed(12 or environ['JUMAR_SEED'])"})
