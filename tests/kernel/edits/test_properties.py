"""For any file and any edit, in any form: the child is the file that was meant, or there is none."""

import difflib
import json
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.memory import task
from support.private.kernel import MAX_EDIT_BYTES, Unusable, apply_edit, idea_of, modes_in

AWKWARD = [
    *("", "", "x = 1", "    x = 1", "\tx = 1 ", "- item", "-- a", "++ b", "+1", "名前", "a\x0cb"),
    *("```", "```py", "</think>", "@@", "...", "=======", "# note", "{", "Like so:"),
]
seeded = settings(max_examples=200, derandomize=True, deadline=None)


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


@st.composite
def edits(draw, awkward):
    """A file's lines, and the lines after some changes that keep most of them."""
    numbers = iter(range(10_000))

    def lines(least, most):
        picked = draw(
            st.lists(
                st.sampled_from([None] * (len(awkward) + 1) + awkward),
                min_size=least,
                max_size=most,
            )
        )
        return [f"line {next(numbers)}" if x is None else x for x in picked]

    old, new = ["first line of the file"], ["first line of the file"]
    for _ in range(draw(st.integers(1, 3))):
        same = lines(1, 8)
        old, new = old + same + lines(0, 2), new + same + lines(0, 3)
    tail = lines(0, 3)
    return old + tail, new + tail + lines(old + tail == new + tail, 1)


def groups(old, new):
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for group in matcher.get_grouped_opcodes(2):
        yield old[group[0][1] : group[-1][2]], new[group[0][3] : group[-1][4]]


def hunks(old, new, header=None):
    lines = list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]
    return text_of(header if header and line.startswith("@@") else line for line in lines)


def blocks(old, new, marks):
    return "".join(
        text_of([marks[0], *search, "=======", *replace, marks[1]])
        for search, replace in groups(old, new)
    )


def calls(old, new):
    return [
        {"path": "p.md", "old_str": text_of(search), "new_str": text_of(replace)}
        for search, replace in groups(old, new)
    ]


NAMES = "--- a/p.md\n+++ b/p.md\n"
FORMS = {
    "diff": lambda old, new: NAMES + hunks(old, new),
    "git": lambda old, new: f"```diff\ndiff --git a/p.md b/p.md\n{NAMES}{hunks(old, new)}```\n",
    "no numbers": lambda old, new: f"```diff\n{NAMES}{hunks(old, new, '@@ ... @@')}```\n",
    "wrong numbers": lambda old, new: NAMES + hunks(old, new, "@@ -900,1 +900,2 @@"),
    "envelope": lambda old, new: (
        f"*** Begin Patch\n*** Update File: p.md\n{hunks(old, new, '@@')}*** End Patch\n"
    ),
    "aider": lambda old, new: (
        f"```\np.md\n{blocks(old, new, ('<<<<<<< SEARCH', '>>>>>>> REPLACE'))}```\n"
    ),
    "cline": lambda old, new: (
        "<replace_in_file>\n<path>p.md</path>\n<diff>\n"
        f"{blocks(old, new, ('------- SEARCH', '+++++++ REPLACE'))}</diff>\n</replace_in_file>\n"
    ),
    "json": lambda old, new: json.dumps(calls(old, new), indent=1) + "\n",
    "xml": lambda old, new: "".join(
        '<invoke name="str_replace">\n'
        + "".join(f'<parameter name="{k}">\n{v}\n</parameter>\n' for k, v in call.items())
        + "</invoke>\n"
        for call in calls(old, new)
    ),
    "write": lambda old, new: (
        f"<write_to_file>\n<path>p.md</path>\n<content>\n{text_of(new)}</content>\n</write_to_file>\n"
    ),
    "whole": lambda old, new: f"p.md\n```\n{text_of(new)}```\n",
    "long fence": lambda old, new: f"p.md\n````markdown\n{text_of(new)}````\n",
}
before = st.sampled_from(["", "An idea.\n\n", "p.md\n```\nA draft.\n```\nNo.\n</think>\n\n"])
after = st.sampled_from(["", "\nThat should help.\n"])


def child(old, reply):
    files = {"p.md": text_of(old)}
    return apply_edit(task(original=files), files, reply)["p.md"]


@seeded
@given(edits([]), before, after)
def test_an_edit_of_plain_lines_always_lands(edit, before, after):
    old, new = edit
    for name, form in FORMS.items():
        assert child(old, before + form(old, new) + after) == text_of(new), name


@seeded
@given(edits(AWKWARD), before, after)
def test_an_edit_of_awkward_lines_lands_as_meant_or_not_at_all(edit, before, after):
    old, new = edit
    for name, form in FORMS.items():
        with suppress(Unusable):
            assert child(old, before + form(old, new) + after) == text_of(new), name


@seeded
@given(edits([""]), st.integers(0, 100))
def test_a_reply_that_is_cut_off_loses_no_line_that_it_did_not_remove(edit, percent):
    old, new = edit
    kept = Counter(filter(None, old)) & Counter(new)
    for name, form in FORMS.items():
        reply = form(old, new)
        with suppress(Unusable):
            lines = child(old, reply[: len(reply) * percent // 100]).split("\n")
            assert not kept - Counter(lines), name


@pytest.mark.parametrize(
    "piece",
    [
        *(
            "```\n",
            "```py\n",
            "a:\n```\n",
            '```py\n"""\n',
            "@@\n+a\n",
            "--- a\n+++ b\n",
            "</think>",
        ),
        *('{"old_str": [\n', "<invoke name=a>\n", "<a>", "*** Begin Patch\n", " ", "-", "x "),
    ],
)
def test_the_longest_reply_is_read_to_an_answer(piece):
    """A reader that is quadratic on any of these would take hours."""
    reply = piece * (MAX_EDIT_BYTES // len(piece))
    with suppress(Unusable):
        child(["first line"], reply)
    assert isinstance(idea_of(reply), str)
    assert modes_in(reply, ["p.md"]) == {}
