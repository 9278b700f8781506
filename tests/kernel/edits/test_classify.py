import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.private.kernel import Change, change_between

CASES: dict[Change, list[tuple[str, str, str]]] = {
    "cosmetic": [
        ("py", "x = f(1,2)", "x = f(\n  1, 2,\n)  # why"),
        ("py", "def f(a): return a", 'def f(a: int) -> int:\n "Doc."\n return a'),
        ("py", "x = 1", "from typing import Final\nx: Final = 1"),
        ("py", "def f(a): return a\ndef g(a): return a", "def f(b): return b\ndef g(a): return a"),
        ("py", "import a, b", "import b\nimport a"),
        ("py", "f()", "f()\nif i % 9 == 0: print(i)"),
        ("py", "f()", "import logging\nlog = logging.getLogger()\nlog.info('go')\nf()"),
        ("json", '{"a": 1, "b": 2}', '{"b":2,\n"a":1}'),
        ("yaml", "a: 1\n", "# why\na:  1  # one\n\n"),
        ("toml", "a=1", "a = 1 # one"),
        ("c", "int a=1;", "/* a */ int a = 1; // one"),
        ("md", "Be brief.", "Be\nbrief.\n"),
    ],
    "constants": [
        ("py", "f(1)", "f(-2 * 3)"),
        ("py", "f(1)", "f(True)"),
        ("py", "f('relu')", "f('gelu')"),
        ("py", "f([1, 2])", "f([1, 2, 3])"),
        ("py", "f(x)", "f(x, eps=1e-8)"),
        ("py", "def f(x): return x * 3", "K = 4\ndef f(x): return x * K"),
        ("json", '{"a": [1]}', '{"a": [2, 3]}'),
        ("yaml", "a:\n  - 1\nb: x", "a:\n  - 1\n  - 2\nb: y"),
        ("toml", "[t]\na = 1", "[t]\na = 'x'"),
        ("c", "float a = 1.0f;", "float a = 2e-3f;"),
        ("txt", "Give 3.", "Give 12."),
    ],
    "structural": [
        ("py", "f(x + 1)", "f(x - 1)"),
        ("py", "def f(a, b): return a - b", "def f(a, b): return b - a"),
        ("py", "def f(a, b): return a - b", "def f(b, a): return a - b"),
        ("py", "f(min)", "f(max)"),
        ("py", "f(x)", "f(x, eps=g())"),
        ("py", "f()", "import patch\nf()"),
        ("py", "f()", "f()\nprint(1, file=out)"),
        ("py", "f()", "f()\nlog.append(1)"),
        ("py", "p = 'Answer in one word'", "p = 'Think before you answer'"),
        ("py", "if a:\n f()\n g()\n$", "if a:\n f()\ng()\n$"),
        ("py", "f()", "f("),
        ("json", '{"a": 1}', '{"b": 1}'),
        ("yaml", "a: 1", "a: 1\nb: 2"),
        ("toml", "[t]\na = 1", "[u]\na = 1"),
        ("c", "#define A b", "#define A c"),
        ("c", 'f("//", a);', 'f("//", b);'),
        ("md", "Be brief.", "Be thorough."),
    ],
}
HOSTILE = {
    "null": "x = 1\0",
    "surrogate": "x = '\ud800'",
    "warning": "x = '\\d'\ny = 1if x else 2",
    "brackets": "[" * 50_000,
    "deep": "[" * 190 + "]" * 190,
    "signs": "-" * 50_000 + "1",
    "sum": "1+" * 20_000 + "1",
    "attributes": "a." * 20_000 + "a = 1",
    "lambdas": "lambda: " * 500 + "1",
    "decimal": "9" * 100_000,
    "hex": "print(file=0x" + "f" * 100_000 + ")",
    "power": "x = 9 ** 9 ** 9 ** 9",
    "comments": "/* " * 30_000,
    "quotes": '"' + '\\"' * 50_000,
    "spaces": " " * 300_000,
    "f-string": "f'" + "{a}" * 60_000 + "'",
}
SUFFIXES = ["py", "json", "toml", "yaml", "c", "md", "unknown"]


def label(suffix: str, old: str, new: str) -> Change:
    return change_between({f"a.{suffix}": old}, {f"a.{suffix}": new})


@pytest.mark.parametrize(
    ("expected", "suffix", "old", "new"),
    [(change, *case) for change, cases in CASES.items() for case in cases],
)
def test_a_change_and_its_reverse(expected: Change, suffix: str, old: str, new: str) -> None:
    assert label(suffix, old, new) == label(suffix, new, old) == expected


def test_the_strongest_change_wins() -> None:
    old = {"a.py": "f(1)", "b.py": "g()"}
    assert change_between(old, old) == "cosmetic"
    assert change_between(old, {"a.py": "f(2)", "b.py": "g( )"}) == "constants"
    assert change_between(old, {"a.py": "f(2)", "b.py": "h()"}) == "structural"


def test_a_new_or_removed_file_is_structural() -> None:
    assert change_between({}, {"a.py": ""}) == change_between({"a.py": ""}, {}) == "structural"


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_text_is_labelled_quietly(name: str) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        labels = {label(suffix, HOSTILE[name], HOSTILE[name] + "\n") for suffix in SUFFIXES}
    assert labels == {"cosmetic"}
    assert not [warning for warning in caught if warning.category is not ResourceWarning]


@given(st.sampled_from(SUFFIXES), st.text(), st.text())
def test_direction_does_not_matter(suffix: str, old: str, new: str) -> None:
    assert label(suffix, old, new) == label(suffix, new, old)


def test_threads_neither_warn_nor_silence_others() -> None:
    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(4) as pool:
        warnings.simplefilter("always")
        labels = set(pool.map(lambda n: label("py", "f('\\d')", f"f('\\d', k={n})"), range(200)))
        warnings.warn("other", SyntaxWarning, stacklevel=1)
    assert labels == {"constants"}
    assert [str(warning.message) for warning in caught] == ["other"]
