"""A fragment or an abbreviation is never taken for a whole file; an honest rewrite always is."""

import pytest
from support.memory import task
from support.private.kernel import Unusable, apply_edit
from support.server import block, whole

LOAD = "def load(n):\n    rows = list(range(n))\n    rows.reverse()\n    return rows\n"
BODY = "    total = 0\n    for row in rows:\n        total += row\n    return total\n"
SOLVE = f"def solve(rows):\n{BODY}"
FAST = "def solve(rows):\n    return sum(rows)\n"
SHOW = "def show(value):\n    text = str(value)\n    return text.strip()\n"
MAIN = 'if __name__ == "__main__":\n    print("score:", show(solve(load(9))))\n'
SCRIPT = "\n\n".join([LOAD, SOLVE, SHOW, MAIN])
LIBRARY = "\n\n".join([LOAD, SOLVE, SHOW])
C = (
    "#include <stdio.h>\n\nint twice(int x) {\n    int y = x + x;\n    return y;\n}\n\n"
    'int main(void) {\n    printf("%d", twice(2));\n    return 0;\n}\n'
)
PROMPT = "# Task\nAnswer.\n\n# Rules\nBe brief.\nBe right.\n\n# Format\nA number.\nNo words.\nNo units.\n"
MODEL = "class M:\n    def fit(self, x):\n        return x\n\n    def predict(self):\n        return 1\n"
CONFIG = "lr: 0.1\nsteps: 100\nwidth: 64\ndepth: 4\ndropout: 0.1\n"


def edited(reply, text, path="m.py", **changes):
    return apply_edit(task(original={path: text}, **changes), {path: text}, reply)[path]


PLACEHOLDERS = [
    "# ... rest of the file remains unchanged ...",
    "# ... existing code ...",
    "// ... existing code ...",
    "# (same as before)",
    "# Everything else stays the same",
    "# ...",
    "...",
    "…",
    "pass  # same as before",
    "pass  # wie gehabt",
    '"""Unchanged."""',
    "# der Rest bleibt wie er ist",
    "# 其余代码保持不变",
    "# [you know what to put in this spot]",
]


@pytest.mark.parametrize("placeholder", PLACEHOLDERS)
@pytest.mark.parametrize("text", [SCRIPT, LIBRARY])
def test_a_placeholder_never_replaces_code(placeholder, text):
    for reply in (
        whole(f"{LOAD.replace('reverse', 'sort')}\n\n{placeholder}"),
        whole(text.replace(SOLVE, f"{placeholder}\n")),
        whole(text.replace(BODY, f"    {placeholder}\n")),
        block(f"{LOAD}\n\n{SOLVE}".rstrip(), f"{LOAD.replace('reverse', 'sort')}\n\n{placeholder}"),
        block(SOLVE.rstrip(), f"def solve(rows):\n    {placeholder}"),
    ):
        with pytest.raises(Unusable, match=r"stands in for|not all of"):
            edited(reply, text)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("m.py", SCRIPT, FAST),
        ("m.py", LIBRARY, FAST),
        ("m.py", SCRIPT, f"{FAST}\n\n{MAIN}"),
        ("m.py", SCRIPT, LIBRARY),
        ("m.py", SCRIPT, BODY),
        ("m.py", SCRIPT, SCRIPT.replace(SOLVE, "def solve(rows): ...\n")),
        ("m.py", LIBRARY, "from m import solve\n\nprint(solve([1, 2, 3]), solve([4, 5]))"),
        ("m.py", LIBRARY, "print(solve([1, 2, 3]), solve([4, 5, 6, 7, 8, 9]))"),
        ("m.py", SCRIPT, "python m.py --rows 1000000 --repeat 5 --quiet"),
        ("m.py", SCRIPT, "score: 36\nseconds: 0.0012\nmemory_in_megabytes: 12"),
        ("m.py", SCRIPT, "Epoch 1 of 3, score 36\nEpoch 2 of 3, score 37\nDone."),
        ("m.py", SCRIPT, SCRIPT.replace(BODY, "    # TODO: copy it over\n    return None\n")),
        ("m.py", SCRIPT, SCRIPT.replace("    total = 0\n", "    total = 0\n+    total += 1\n")),
        ("m.py", MODEL, "class M:\n    def fit(self, x):\n        return x + 1\n"),
        ("m.py", "L = [\n1,\n2,\n3,\n4,\n]\n", "L = [\n9,\n# more entries\n]"),
        ("m.py", "L = [1,\n2,\n3]\n", "L = [9]  # ... rest unchanged"),
        ("m.c", C, "int twice(int x) {\n    return x << 1; /* a shift is quicker */\n}"),
        ("m.c", C, C[C.index("int main") :]),
        ("m.c", C, C.replace("int y = x + x;\n    return y;", "/* as it was */")),
        ("p.md", PROMPT, "# Task\nAnswer with care, and check your work.\n\n[rest unchanged]"),
        ("p.md", PROMPT, "# Task\nAnswer with care, and check your work.\n\n..."),
        ("p.md", PROMPT, "# Rules\nBe very brief, and always be right."),
        ("c.yaml", CONFIG, "lr: 0.03  # found by a sweep"),
        ("c.yaml", CONFIG, "lr: 0.2\nsteps: 100\nwidth: 64\n# others the same"),
    ],
)
@pytest.mark.parametrize("named", [True, False])
def test_a_part_is_not_the_whole(path, old, new, named):
    with pytest.raises(Unusable):
        edited(whole(new, path if named else None), old, path)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("m.py", SCRIPT, 'print("score:", 36)\n'),
        ("m.py", SCRIPT, f"{FAST}\n\nprint('score:', solve(range(9)))\n"),
        (
            "m.py",
            SCRIPT,
            SCRIPT.replace(BODY, "    # Same result as before.\n    return sum(rows)\n"),
        ),
        ("m.py", SCRIPT, SCRIPT.replace("    rows.reverse()\n", "    # the order is irrelevant\n")),
        ("m.py", SCRIPT, SCRIPT.replace("    rows.reverse()\n", "    # rows.reverse()\n")),
        ("m.py", SCRIPT, SCRIPT.replace(SOLVE, FAST).replace("def show", "# unchanged\ndef show")),
        (
            "m.py",
            LIBRARY,
            LIBRARY.replace(SOLVE, f"class Row:\n    def get(self): ...\n\n\n{FAST}"),
        ),
        ("m.py", LIBRARY, LIBRARY.replace(BODY, "    return rows[..., 0].sum(\n")),
        (
            "m.py",
            f"{LOAD}\n\ndef solve(n):\n    return sum(load(n))\n",
            "def solve(n):\n    return n\n",
        ),
        ("m.c", C, '#include <stdio.h>\nint main(void) { puts("4"); }\n'),
        ("p.md", PROMPT, "Reply with the number alone.\n"),
        ("p.md", PROMPT, "Keep the rest of the question in mind.\nSteps:\n...\nAnswer: [number]\n"),
        ("c.yaml", CONFIG, CONFIG.replace("dropout: 0.1\n", "")),
    ],
)
def test_an_honest_rewrite_lands_however_short(path, old, new):
    assert edited(whole(new, path), old, path) == new


def test_the_scorer_decides_which_functions_are_needed():
    scorer = {"score.py": "from m import solve\nprint(solve([1]))\n"}
    assert edited(whole(FAST), LIBRARY, program=scorer) == FAST
    with pytest.raises(Unusable, match="`solve`, which another file uses"):
        edited(whole(f"{LOAD}\n\n{SHOW}"), LIBRARY, program=scorer)


def test_a_block_may_delete_what_it_quotes():
    assert edited(block(SHOW.rstrip(), "# show() was removed"), LIBRARY).endswith("removed\n")


def test_rows_may_be_added_and_taken_back():
    scope, one, two = (
        task(original={"q.jsonl": ""}),
        '{"id": 1, "question": "Why is it so?"}\n',
        "{}\n",
    )
    assert apply_edit(scope, {"q.jsonl": one}, whole(one + two)) == {"q.jsonl": one + two}
    assert apply_edit(scope, {"q.jsonl": one}, "```\n```") == {"q.jsonl": ""}
    assert apply_edit(scope, {"q.jsonl": one * 9}, whole('{"id": 2}')) == {"q.jsonl": '{"id": 2}\n'}
