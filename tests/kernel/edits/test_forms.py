"""Each form in which models write an edit lands as it was meant."""

import json

import pytest
from support.memory import task
from support.private.kernel import Unusable, apply_edit, idea_of, modes_in
from support.server import block, whole

CODE = "import math\n\n\ndef f(x):\n    y = x + 1\n    return y\n\n\ndef g(x):\n    y = x + 1\n    return -y\n"
MEANT = CODE.replace("x + 1\n    return -y", "x + 2\n    return -y")
HUNK = " def g(x):\n-    y = x + 1\n+    y = x + 2\n     return -y\n"
CHANGE = "-    y = x + 1\n+    y = x + 2\n"
NAMES = "--- a/m.py\n+++ b/m.py\n"
OLD, NEW = "def g(x):\n    y = x + 1", "def g(x):\n    y = x + 2"
CLINE = f"------- SEARCH\n{OLD}\n=======\n{NEW}\n+++++++ REPLACE\n"
FILES = {"m.py": CODE, "other.py": "z = 1\n"}


def child(reply, files=FILES):
    return apply_edit(task(original=files, edit=("**",)), files, reply)


def envelope(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


PATCH = envelope(f"*** Update File: m.py\n@@ def g(x):\n{CHANGE}")
CALL = {"path": "m.py", "old_str": OLD, "new_str": NEW}
FORMS = [
    f"```diff\n{NAMES}@@ -9,3 +9,3 @@\n{HUNK}```",
    f"diff --git a/m.py b/m.py\nindex 1a..2b 100644\n{NAMES}@@ -9,3 +9,3 @@ def f(x):\n{HUNK}",
    f"{NAMES}@@ -1,70 +1,2 @@\n{HUNK}\nThis helps:\n\n- it is faster\n- it is shorter\n",
    f"{NAMES}@@ -9,3 +9,3 @@\n{HUNK}\n- it is faster\n",
    f"```\n--- m.py\t2024-01-01 10:00\n+++ m.py\t2024-01-02 10:00\n@@ ... @@\n{HUNK}```",
    f"```diff\n--- m.py.orig\n+++ m.py\n@@\n{HUNK.lstrip()}```",
    f"```diff\n{NAMES}@@ -10 +10 @@\n{CHANGE}```",
    f"```diff\n{NAMES}{HUNK}```",
    f"m.py\n```diff\n{HUNK}```",
    f"m.py\n```python\n@@ -9,3 +9,3 @@\n{HUNK}```",
    "1. Do this:\n" + "".join(f"   {x}\n" for x in f"```diff\n{NAMES}@@\n{HUNK}```".split("\n")),
    f"```bash\ngit apply <<'EOF'\n{NAMES}@@ -9,3 +9,3 @@\n{HUNK}EOF\n```",
    PATCH,
    f"```diff\n{PATCH}```",
    f"```bash\napply_patch <<'EOF'\n{PATCH}EOF\n```",
    envelope(f"*** Update File: /repo/m.py\n{HUNK}*** End of File\n"),
    json.dumps({"cmd": ["apply_patch", PATCH]}),
    f"m.py\n{CLINE}",
    f"<replace_in_file>\n<path>m.py</path>\n<diff>\n{CLINE}</diff>\n</replace_in_file>",
    "<apply_diff>\n<path>m.py</path>\n<diff>\n"
    + block(":start_line:10\n-------\n    y = x + 1", "    y = x + 2")
    + "</diff>\n</apply_diff>",
    f"<write_to_file>\n<path>m.py</path>\n<content>\n{MEANT}</content>\n</write_to_file>",
    f"```python\n{block(OLD, NEW, 'm.py')}```",
    f"```python\nm.py\n{MEANT}```",
    f"```python\n# m.py\n{MEANT}```",
    f"```python title=m.py\n{MEANT}```\nRun m.py with:\n```bash\npython m.py\n```",
    f"```bash\ncat > m.py <<'EOF'\n{MEANT}EOF\n```",
    block("", MEANT.rstrip(), "m.py"),
    json.dumps({"command": "str_replace", **CALL}),
    f"```json\n{json.dumps({'name': 'str_replace_editor', 'input': CALL}, indent=2)}\n```",
    f"<tool_call>{json.dumps({'function': {'name': 'edit', 'arguments': json.dumps(CALL)}})}</tool_call>",
    json.dumps({"file_path": "/w/m.py", "edits": [{"old_string": OLD, "new_string": NEW}]}),
    json.dumps({"name": "Write", "input": {"file_path": "m.py", "content": MEANT}}),
    '<invoke name="Edit">\n'
    + "".join(f'<parameter name="{k}">{v}</parameter>\n' for k, v in CALL.items())
    + "</invoke>",
    "<tool_call>\n<function=str_replace_editor>\n"
    + "".join(f"<parameter={k}>\n{v}\n</parameter>\n" for k, v in CALL.items())
    + "</function>\n</tool_call>",
    f"<str_replace>\n<path>m.py</path>\n<old_str>{OLD}</old_str>\n<new_str>{NEW}</new_str>\n</str_replace>",
]


@pytest.mark.parametrize("reply", FORMS)
def test_every_form_gives_the_same_file(reply):
    assert child(f"Add two.\n\n{reply}") == {**FILES, "m.py": MEANT}


DRAFT = block("import math", "import cmath", "m.py")


@pytest.mark.parametrize("reply", FORMS)
@pytest.mark.parametrize(
    "reasoning",
    [
        f"Perhaps\n{DRAFT}No.\n</think>\n\n",
        f"Perhaps\n{whole(CODE + 'bad = 1', 'm.py')}No.</think>",
        "Perhaps\n```python\nimport cmath\n<<<<<<< SEARCH\n</think>\n",
        f"{DRAFT}No, that is worse. </think> ",
        f"[THINK]{DRAFT}[/THINK]",
        f"<seed:think>\n{DRAFT}</seed:think>\n",
    ],
)
def test_a_draft_in_the_reasoning_is_not_applied(reasoning, reply):
    assert child(f"{reasoning}Add two.\n{reply}")["m.py"] == MEANT
    assert idea_of(f"{reasoning}Add two.\n{PATCH}") == "Add two."


def test_a_file_may_hold_the_tag_that_ends_reasoning():
    old = {"prompt.md": "Reason, then write\n</think>\nand answer.\n"}
    new = "Think hard, then write\n</think>\nand answer.\n"
    for reply in (whole(new), block(old["prompt.md"].rstrip(), new.rstrip())):
        for before in ("", "Hmm.\n</think>\n", "<think>\nIt has `</think>`.\n</think>\n"):
            after = "\nIt still ends with </think>, as `</think>` is needed."
            assert child(before + reply + after, old) == {"prompt.md": new}


def test_files_are_added_deleted_and_moved():
    meant = {"lib/n.py": MEANT, "new.py": "a = 1\n\nb = 2\n"}
    git = (
        "diff --git a/m.py b/lib/n.py\nsimilarity index 90%\nrename from m.py\nrename to lib/n.py\n"
        f"--- a/m.py\n+++ b/lib/n.py\n@@ -9,3 +9,3 @@\n{HUNK}"
        "diff --git a/new.py b/new.py\nnew file mode 100755\n--- /dev/null\n+++ b/new.py\n"
        "@@ -0,0 +1,3 @@\n+a = 1\n+\n+b = 2\n"
        "--- a/other.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-z = 1\n"
    )
    patch = envelope(
        f"*** Update File: m.py\n*** Move to: lib/n.py\n@@\n{HUNK}"
        "*** Add File: new.py\n+a = 1\n+\n+b = 2\n*** Delete File: other.py\n"
    )
    assert child(git) == child(patch) == meant
    assert modes_in(git, meant) == {"new.py": True}


def test_a_diff_may_change_only_a_mode():
    reply = "diff --git a/m.py b/m.py\nold mode 100755\nnew mode 100644\n"
    assert child(reply) == FILES
    assert modes_in(reply, ["m.py"]) == {"m.py": False}
    assert modes_in(f"{reply}</think>\n{DRAFT}", ["m.py"]) == {}


def test_a_diff_says_whether_the_file_ends_in_a_newline():
    mark = "\\ No newline at end of file\n"
    for old, hunk, new in [
        ("a\n", f"-a\n+b\n{mark}", "b"),
        ("a", f"-a\n{mark}+b\n", "b\n"),
        ("a", f"-a\n{mark}+b\n{mark}", "b"),
    ]:
        assert child(f"--- a/x\n+++ b/x\n@@ -1 +1 @@\n{hunk}", {"x": old}) == {"x": new}


def test_none_deletes_a_file_unless_it_is_marked_or_the_last():
    assert child({"other.py": None}) == {"m.py": CODE}
    with pytest.raises(Unusable, match="every file"):
        child({"other.py": None, "m.py": None})
    with pytest.raises(Unusable, match="EVOLVE-BLOCK"):
        child({"m.py": None}, {**FILES, "m.py": "# EVOLVE-BLOCK-START\n# EVOLVE-BLOCK-END\n"})


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (f"{NAMES}@@ -3 +3 @@\n{CHANGE}", "fits 2 places"),
        (envelope(f"*** Update File: m.py\n@@\n{CHANGE}"), "fits 2 places"),
        (f"{NAMES}@@ ... @@\n+import os\n", "where in m.py"),
        (f"{NAMES}@@\n-import os\n+import sys\n", "not in m.py"),
        (f"{NAMES}@@\n{HUNK}@@\n{HUNK}", "same lines"),
        (f"```diff\n{NAMES}@@\n{HUNK}", "cut off"),
        (f"{NAMES}@@ -9,3 +9,3 @@\n def g(x):\n-    y = x + 1\n+    y = x", "cut off"),
        (PATCH.removesuffix("*** End Patch\n"), "cut off"),
        (f"<write_to_file>\n<path>m.py</path>\n<content>\n{MEANT}", "cut off"),
        (f"<think>\n{DRAFT}", "cut off"),
        (json.dumps(CALL)[:-5], "not valid JSON"),
        (json.dumps({**CALL, "new_str": "\ud800"}), "surrogate"),
        (envelope("*** Delete File: gone.py\n"), "no file gone.py"),
        (envelope("*** Update File: m.py\n*** Move to: other.py\n"), "exists already"),
        (block("", "def g(x):\n    return 0", "m.py"), "empty SEARCH"),
        (block("import math", MEANT.rstrip(), "m.py"), "there twice"),
        (f"{DRAFT}Then add:\n```python\nimport os\n```", "no edit adds it"),
        (DRAFT + whole(MEANT, "m.py"), "only one"),
        (whole("10c10\n<     y = x + 1\n---\n>     y = x + 2", "m.py"), "is a patch"),
        (whole(HUNK, "m.py"), "is a patch"),
    ],
)
def test_what_is_unclear_is_refused_with_a_reason(reply, reason):
    with pytest.raises(Unusable, match=reason):
        child(reply)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("prompt.md", "Answer like this:\n```\nANSWER: 4\n```\nBe brief.\n"),
        ("prompt.md", "Answer like this:\n\n```\nANSWER: 4\n```\n"),
        ("prompt.md", "One\n\n```\n1\n```\n\nTwo\n\n```json\n2\n```\n\n```\n3\n```\n\nEnd.\n"),
        ("prompt.md", "Write edits so.\n\n" + block("old", "new") + "Or so:\n" + PATCH),
        ("agent.py", 'PROMPT = """Reply with\n```\ncode\n```\nor ```python\n"""\n'),
        ("agent.yaml", "prompt: |\n  Reply with\n  ```\n  code\n  ```\nsize: 1\n"),
    ],
)
@pytest.mark.parametrize("after", ["", "\nTry it:\n```bash\npython run.py\n```\n"])
def test_a_whole_file_keeps_its_own_fences(path, text, after):
    old = {path: "PROMPT = 'Answer.'\n"}
    assert child(whole(text, path) + after, old) == {path: text}


def test_two_prompts_in_one_reply_stay_apart():
    old = {"a.md": "Answer.\n", "b.md": "Check.\n"}
    new = {"a.md": "Answer so:\n```\n4\n```\n", "b.md": "Check so:\n```\nok\n```\nDone.\n"}
    assert child("\n".join(whole(text, path) for path, text in new.items()), old) == new


def test_a_lone_fence_in_a_file_asks_for_a_longer_one():
    with pytest.raises(Unusable, match="four backticks"):
        child(whole("Answer, and end with\n```\nThanks."), {"prompt.md": "Answer.\n"})
