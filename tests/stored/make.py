"""Store one of everything, as this Jumar writes it. Usage: make.py tests/stored/NAME

Do this once for each new format, and never again for an old one: that is what users have.
"""

import json
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import evolving, panel
from support.matrices import simulate, write_wide
from support.server import ScriptedServer, whole
from support.tasks import TRAIN, git, jumar, simple, write

READINGS = {
    "run": [["show", "1"], ["show", "1", "--candidate", "1"], ["diff", "1"], ["show", "2"]],
    "evolve": [["show"], ["diff"]],
    "research": [["show"], ["proxy", "freeze", "jumar-evaluator"], ["proxy", "audit", "results"]],
    "proxy": [["proxy", "predict", "proxy.json", "past.csv"]],
}


def ok(folder, *arguments):
    return jumar(folder, *arguments, "--json").json


def run_and_judge(root):
    git(simple(root, rest="[verdict]\npairs = 4"), "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Begin")
    with closing(
        ScriptedServer(*(whole(TRAIN.replace("1.0", x)) for x in ("3.0", "?", "4.0")))
    ) as server:
        flags = [*server.flags, "--price", "1,1", "--control", "tuner", "--hint", "Go up."]
        ok(root, "run", *flags, "--trials", 3, "--workers", 1)
    write(root, {"train.py": TRAIN.replace("1.0", "2.0")})
    ok(root, "judge", "--human", "5m")
    git(root, "checkout", ".")
    shutil.rmtree(root / ".git")


def evolve(root):
    with closing(ScriptedServer(whole(evolving.AGENT.replace("= 2", "= 9")))) as server:
        flags = [*evolving.FLAGS, *server.flags, "--price", "1,1", "--outer", "best-of-n"]
        ok(evolving.workshop(root), "evolve", "walker", *flags, "--trials", 3, "--pairs", 3)


def research(root):
    draft = whole("format = 1\nallowance = 50\n[pool]\ntelling = 110\n", "evaluator.toml")
    server = ScriptedServer(lambda r: draft if r.body["model"] == "scripted" else panel.answer(r))
    with closing(server):
        priced = ["--base-url", server.url, "--price", "1,1", "--cost", 3]
        files = panel.research_files(root)
        ok(root, "proxy", "research", *files, "--model", "scripted", *priced, "--trials", 1)
        models = [word for n in range(3) for word in ("--model", f"m{n}")]
        ok(root, "proxy", "run", "jumar-evaluator", *models, *priced, "-o", "results")


def proxy(root):
    write_wide(root / "past.csv", simulate("plain", 16, 60))
    ok(root, "proxy", "build", "past.csv", "--items", 12, "-o", "proxy.json")


with tempfile.TemporaryDirectory() as place:
    for name, make in zip(READINGS, (run_and_judge, evolve, research, proxy), strict=True):
        (root := Path(place, name)).mkdir()
        make(root)
        read = [[command, ok(root, *command)] for command in READINGS[name]]
        Path(place, f"{name}.json").write_text(json.dumps(read))
    shutil.make_archive(sys.argv[1], "xztar", place)
