import pytest
from support.memory import task
from support.private.kernel import Unusable, apply_edit, idea_of
from support.server import block, whole

CODE = "def f(a, b):\n    y = a + b\n    return y\n"
MARKED = "LIMIT = 10\n# EVOLVE-BLOCK-START\nx = 1\n# EVOLVE-BLOCK-END\nprint(x)\n"
TWO = {"src/a.py": "a = 1\n", "src/b.py": "b = 1\n"}


def edited(reply, text=CODE):
    return apply_edit(task(original={"m.py": text}), {"m.py": text}, reply)["m.py"]


def edited_two(reply, **changes):
    return apply_edit(task(original=TWO, **changes), TWO, reply)


@pytest.mark.parametrize(
    "reply",
    [
        block("    y = a + b", "    y = a * b"),
        block("    y = a + b", "    y = a * b", "m.py"),
        "Try this.\n\n**File: `m.py`**\n```python\n"
        + block("    y = a + b", "    y = a * b")
        + "```",
        "```\n" + block("    y = a + b", "    y = a * b", "./m.py") + "```\nThat is all.",
        block("    y = a + b", "    y = a * b").replace("\n", "\r\n"),
        block("y = a+b", "y = a * b"),
        block("\ty = a + b  ", "\ty = a * b"),
        block("a + b", "a * b"),
        "<think>\n" + block("return y", "return 0") + "</think>" + block("a + b", "a * b"),
        whole(CODE.replace("+", "*")),
        "The line\n```\ny\n```\nchanges:\n" + whole(CODE.replace("+", "*")),
    ],
)
def test_replies_as_models_write_them(reply):
    assert edited(reply) == CODE.replace("+", "*")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I think it is fine.", "no SEARCH/REPLACE block"),
        (block("y = a+b  # sum", "y = 0"), "nearest lines are:\n    y = a \\+ b"),
        (block("y", "z"), "occurs 2 times"),
        (block("return y", "return 1") + block("nowhere", "x"), "not in m.py"),
        ("<<<<<<< SEARCH\n    return y\n=======\n    ret", "cut off"),
        ("```python\ndef f(a, b):\n    y = a", "cut off"),
        (block("return y", "return 1", "score.py"), "score.py may not be changed"),
        (whole(CODE, "../m.py"), "may not be changed"),
        (whole("0"), "nearly empty"),
        (whole(CODE + "# one") + whole(CODE + "# two"), "Send exactly one"),
    ],
)
def test_an_edit_that_does_not_apply_says_why(reply, reason):
    with pytest.raises(Unusable, match=reason):
        edited(reply)


@pytest.mark.parametrize("text", ["x = 10\n", "x = 1.5\n", "max = 1\n", "self.x = 1\n"])
def test_a_search_does_not_match_part_of_a_word_or_number(text):
    with pytest.raises(Unusable):
        edited(block("x = 1", "x = 2"), text)


def test_insertions_get_their_own_lines_inside_the_markers():
    once = edited(block("", "p = 1"), MARKED)
    twice = apply_edit(task(original={"m.py": MARKED}), {"m.py": once}, block("", "q = 2"))
    assert twice["m.py"] == MARKED.replace("x = 1\n", "x = 1\np = 1\nq = 2\n")


@pytest.mark.parametrize(
    "edit",
    [
        block("LIMIT = 10", "LIMIT = 99"),
        whole(MARKED.replace("10", "99")),
        {"m.py": MARKED.replace("print(x)", "print(0)")},
        whole("# EVOLVE-BLOCK-START\nLIMIT = 99\nx = 1\n# EVOLVE-BLOCK-END\nprint(x)"),
        whole("x = 22222222222222222222222\n# EVOLVE-BLOCK-END\nprint(x)"),
        block("x = 1", "# EVOLVE-BLOCK-END\nx = 2\n# EVOLVE-BLOCK-START"),
    ],
)
def test_text_outside_the_markers_cannot_change(edit):
    with pytest.raises(Unusable, match="EVOLVE-BLOCK"):
        edited(edit, MARKED)


@pytest.mark.parametrize("lost", ["# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\n"])
def test_a_lost_marker_is_restored_where_that_is_unambiguous(lost):
    wanted = MARKED.replace("x = 1", "x = 2")
    assert edited(whole(wanted.replace(lost, "")), MARKED) == wanted


def test_a_file_with_no_final_newline_keeps_none():
    assert edited(block("b = 2", "b = 3"), "a = 1\nb = 2") == "a = 1\nb = 3"
    assert edited(whole("a = 1\nb = 2"), "a = 1\nb = 2") == "a = 1\nb = 2"


def test_several_files_in_one_reply():
    reply = block("a = 1", "a = 2", "src/a.py") + whole("b = 3", "b.py")
    assert edited_two(reply) == {"src/a.py": "a = 2\n", "src/b.py": "b = 3\n"}


def test_with_several_files_a_path_is_needed_unless_the_text_decides():
    assert edited_two(block("b = 1", "b = 2"))["src/b.py"] == "b = 2\n"
    for reply in (block("= 1", "= 2"), whole("c = 1")):
        with pytest.raises(Unusable, match="path"):
            edited_two(reply)


def test_a_new_file_must_match_the_globs():
    scope = {"edit": ("src/*.py",), "off_limits": ("src/labels.py",)}
    assert edited_two(whole("c = 1", "src/c.py"), **scope)["src/c.py"] == "c = 1\n"
    for path in ("c.py", "src/deep/c.py", "src/../c.py", "src/labels.py", "/src/c.py", "src/.c.py"):
        with pytest.raises(Unusable, match="may not be changed"):
            edited_two({path: "c = 1\n"}, **scope)


def test_a_whole_file_may_hold_fences_of_its_own():
    text = "Answer like so:\n```json\n{}\n```\nThanks.\n"
    assert edited(f"```\n{text}```", "Answer.\n") == text
    assert edited(f"````\n{text}````", "Answer.\n") == text


def test_the_idea_is_the_prose_before_the_edit():
    assert idea_of("Use a\nproduct.\n\n" + block("a", "b", "m.py") + "Done.") == "Use a product."
