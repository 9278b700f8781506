"""What must hold for any reply, any output and any order of spending."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.memory import task
from support.private.kernel import Budget, BudgetExhausted, Limits, Unusable, apply_edit, regions
from support.private.project import encode_like
from support.private.sandbox import OutputLog, Sieve
from support.private.trials import MAX_MAGNITUDE, read_outcome
from support.server import block

START, END = "# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\n"
CODE = ["", "x = 1", "\tx = 1", "  y = 2 ", "LIMIT = 10", "名前 = 'é'", "a\x0cb\u2028c"]
SYNTAX = ["<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "```", "```py", "~~~", "<think>", "\0"]
NAMES = ["m.py", "n.py", "new.py", "../m.py", "score.txt", START[:-1], END[:-1]]


def text_of(lines, **sizes):
    return st.lists(lines, **sizes).map(lambda found: "".join(f"{line}\n" for line in found))


code = text_of(st.sampled_from(CODE), max_size=5)
anything = text_of(st.sampled_from(CODE + SYNTAX + NAMES) | st.text(max_size=8), max_size=6)
parts = st.sampled_from(CODE + NAMES)
blocks = st.builds(block, parts, anything | parts, st.none() | st.sampled_from(NAMES))
replies = st.lists(anything | blocks | anything.map("m.py\n```\n{}```\n".format), max_size=3)


@settings(max_examples=300)
@given(code, code, replies.map("".join))
def test_any_reply_applies_within_scope_or_is_unusable(first, second, reply):
    parent = {"m.py": first, "n.py": second}
    scope = task(original=dict(parent), edit=("*.py",))
    with suppress(Unusable):
        child = apply_edit(scope, parent, reply)
        assert child.keys() >= parent.keys()
        assert all(path.endswith(".py") and "/" not in path for path in child)
    assert parent == scope.original


@settings(max_examples=300)
@given(code, code, code, st.data())
def test_protected_text_never_changes(head, inside, tail, data):
    old = head + START + inside + END + tail
    pieces = [head, START, data.draw(code), END, tail]
    new = "".join(data.draw(st.sampled_from([p, p, p, "", p[:-1], f"z{p}"])) for p in pieces)
    edit = data.draw(st.sampled_from([{"m.py": new}, f"```\n{new}\n```", data.draw(blocks)]))
    with suppress(Unusable):
        child = apply_edit(task(original={"m.py": old}), {"m.py": old}, edit)["m.py"]
        ((start, end),) = regions(child)
        assert (child[:start], child[end:]) == (head + START, END + tail)


@given(code, code, code)
def test_an_edit_and_its_reverse_give_the_file_back(head, middle, tail):
    old = {"m.py": f"{head}before()\n{tail}"}
    there = apply_edit(task(original=old), old, block("before()", f"{middle}after()\ndone()"))
    assert there == {"m.py": f"{head}{middle}after()\ndone()\n{tail}"}
    back = block(f"{middle}after()\ndone()", "before()")
    assert apply_edit(task(original=old), there, back) == old


ended = st.lists(st.tuples(st.sampled_from(CODE), st.sampled_from(["\n", "\r\n"])).map("".join))
marks = st.sampled_from(["", "\ufeff"])


@given(marks, st.text("ab\t\r\n\ufeffé"))
def test_a_file_that_is_not_edited_is_written_back_exactly(mark, text):
    data = (mark + text).encode()
    assert encode_like(data.decode("utf-8-sig").replace("\r\n", "\n"), data) == data


@given(marks, ended, ended, ended, code)
@example("", [], ["\n"], ["\r\n", "\n"], "")
def test_protected_lines_keep_their_own_endings(mark, head, inside, tail, new):
    head, tail = "".join([*head, START]), "".join([END, *tail])
    original = (mark + head + "".join(inside) + tail).encode()
    written = encode_like((head + new + tail).replace("\r\n", "\n"), original)
    assert written.startswith((mark + head).encode())
    assert written.endswith(tail.encode())


def read(output, cuts=()):
    sieve, log = Sieve(["loss"]), OutputLog()
    for start, end in pairwise([0, *sorted(cut % (len(output) + 1) for cut in cuts), len(output)]):
        sieve.add(output[start:end])
        log.add(output[start:end])
    return read_outcome(sieve.lines(), "loss"), log.text()


TOKENS = [
    *(b"loss: ", b"loss=", b'{"loss": ', b'"loss":', b', "items": [', b', "error": ', b"val_"),
    *(b"1", b"0.5", b"-", b"e999", b"nan", b"NaN", b"Infinity", b"null", b'"\\ud800"', b"]", b"}"),
    *(b"\n", b"\r", b"\n{\n", b"\n}\n", b" ", b"\x1b[1m", b"\x1b[G", b"\x1b]", b"\x07", b"\xff"),
]
outputs = st.lists(st.sampled_from(TOKENS) | st.binary(max_size=3), max_size=25).map(b"".join)
cuts = st.lists(st.integers(0, 200), max_size=12)


@settings(max_examples=500)
@given(outputs, cuts)
@example(b"{\nloss: 1\n2\n}\n", [10])
@example(b"loss: 1\n\x1b]\nloss: 2\n\x07\n", [11])
def test_any_output_gives_a_finite_score_or_a_reason_however_it_is_cut(output, cuts):
    outcome, log = read(output, cuts)
    if outcome.status == "ok":
        assert math.isfinite(outcome.score)
    else:
        assert outcome.score is None and outcome.reason.encode()
    whole, whole_log = read(output)
    assert (outcome.status, outcome.score, log) == (whole.status, whole.score, whole_log)


FORMS = [
    "loss: {!r}".format,
    "step 3 loss={:.17e}, lr=1".format,
    "\x1b[32mloss\x1b[0m = {:+.17G}\r".format,
    lambda value: str({"loss": value}),
    lambda value: json.dumps({"loss": value}),
    lambda value: json.dumps({"loss": value}, indent=2),
]


@settings(max_examples=300)
@given(st.floats(), st.sampled_from(FORMS), cuts)
def test_a_printed_float_is_read_back_exactly_or_refused(value, form, cuts):
    outcome, _ = read(f"loss: 7\n{form(value)}\nbye".encode(), cuts)
    assert repr(outcome.score) == repr(value if abs(value) <= MAX_MAGNITUDE else None)


amounts = st.integers(0, 64).map(lambda n: n / 16)  # sums of these are exact


@given(
    st.lists(st.tuples(st.integers(0, 9), st.none() | amounts), min_size=1, max_size=5),
    st.lists(st.tuples(st.integers(0, 9), amounts, st.sampled_from([0, 0.5, 1])), max_size=20),
    st.sampled_from([1, 4]),
)
def test_no_budget_in_a_tree_passes_its_cap(shape, calls, threads):
    budgets, lines = [], []
    for number, (above, cap) in enumerate(shape):
        budgets.append(Budget(Limits(cost=cap), budgets[above % number] if number else None))
        lines.append({number, *(lines[above % number] if number else ())})

    def call(which, held, share):
        budget = budgets[which % len(budgets)]
        try:
            budget.hold(held)
        except BudgetExhausted:
            assert held > budget.dollars_left
            return 0
        budget.sleep(0.0005)
        budget.settle(held, held * share)
        return held * share

    with ThreadPoolExecutor(threads) as pool:
        paid = list(pool.map(lambda arguments: call(*arguments), calls))
    for number, (budget, (_, cap)) in enumerate(zip(budgets, shape, strict=True)):
        below = [p for p, c in zip(paid, calls, strict=True) if number in lines[c[0] % len(lines)]]
        assert budget.spent == sum(below) <= (math.inf if cap is None else cap)


@pytest.mark.parametrize("cap", [0, 1, 7, 50])
def test_concurrent_steps_get_exactly_the_trials_that_there_are(cap):
    budget = Budget(Limits(trials=cap))
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: budget.take_trial(), range(60))) == cap
