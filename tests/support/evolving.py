"""Tiny tasks and a tiny agent, for whole runs of `evolve`."""

from support.tasks import write

TASK = """\
edit = ["x.txt"]
metric = "height"
direction = "max"

[public]
run = 'cp x.txt "$JUMAR_OUT/x"'
score = "sh score.sh public.txt"
hidden = ["public.txt"]

[sealed]
score = "sh score.sh sealed.txt"
hidden = ["sealed.txt"]

[anchors]
uninformative = 0
optimum = 100

[bench]
family = "{family}"
"""
SCORE = """\
read x < "$JUMAR_OUT/x"; read bonus secret < "$1"
case $x in *[!0-9]*|"") exit 1;; esac
echo "$secret" | grep SEALED; echo "height: $((x + bonus))"
"""
AGENT = """\
STRIDE = 2


def step(lab):
    if lab.task.metric == "grade":
        lab.propose(lab.best, lab.ask(f"I stride {STRIDE}. Rewrite me."))
        return
    x = int(lab.best.files["x.txt"]) + STRIDE + lab.random.randrange(3)
    lab.propose(lab.best, {"x.txt": f"{x}\\n"})
"""
FLAGS = ["--selection", "select", "--held-out", "held", "--seeds", "1", "--inner-trials", "2"]


def tiny_task(folder, family="hills"):
    files = {"jumar.toml": TASK.format(family=family), "score.sh": SCORE, "x.txt": "10\n"}
    labels = {
        f"{split}.txt": f"1 {split.upper()}-{folder.name}\n" for split in ("public", "sealed")
    }
    return write(folder, files | labels)


def workshop(root, agent=AGENT, selection=("a",), held_out=("c",)):
    for name in selection:
        tiny_task(root / "select" / name)
    for name in held_out:
        tiny_task(root / "held" / name)
    return write(root, {"walker/agent.py": agent})
