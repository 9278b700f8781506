"""Finding the evaluation inside editable files, and refusing edits to it."""

import pytest
from support.private.kernel import (
    InputError,
    Objective,
    Task,
    Unusable,
    apply_edit,
    edit_format,
    with_guard,
)

PLAIN = """\
import os
import random

LR, N_VAL = 0.01, 200
STEPS = 20
rng = random.Random(int(os.environ["JUMAR_SEED"]))


def sample(n, noise=0.5):
    xs = [rng.uniform(-1, 1) for _ in range(n)]
    return [(x, 3 * x + rng.gauss(0, noise)) for x in xs]


train, val = sample(100), sample(N_VAL)
w = 0.0
for _ in range(STEPS):
    w -= LR * sum(2 * (w * x - y) * x for x, y in train) / len(train)
loss = sum((w * x - y) ** 2 for x, y in val) / len(val)
print("val_loss:", loss)
"""
TORCH = """\
import argparse
import torch
import torch.nn.functional as F
from net import Net

parser = argparse.ArgumentParser()
parser.add_argument("--epochs", default=3)
parser.add_argument("--batch-size", default=32)
parser.add_argument("--eval-iters", default=50)
args = parser.parse_args()


def get_batch(split):
    data = torch.load(f"{split}.pt")
    rows = data[torch.randint(len(data), (args.batch_size,))]
    return rows[:, :-1], rows[:, -1]


def estimate(model):
    losses = torch.zeros(args.eval_iters)
    for k in range(args.eval_iters):
        logits, loss = model(*get_batch("val"))
        losses[k] = loss.item()
    return losses.mean()


model = Net(width=64)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for epoch in range(args.epochs):
    logits, loss = model(*get_batch("train"))
    loss.backward()
    optimizer.step()
    if epoch % 2 == 0:
        print(f"epoch {epoch}: train {loss:.3f}, val_loss: {estimate(model):.3f}")
"""
NET = """\
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self, width):
        self.body = nn.Linear(8, width)

    def forward(self, x, targets):
        logits = self.body(x).relu()
        loss = F.cross_entropy(logits, targets)
        return logits, loss
"""
SKLEARN = """\
import json
from sklearn.metrics import log_loss

CONFIG = {
    "depth": 3,
    "held": 0.25,
}


def main():
    X, y = load_digits(return_X_y=True)
    A, B, a, b = train_test_split(X, y, test_size=CONFIG["held"], random_state=0)
    forest = Forest(max_depth=CONFIG["depth"])
    forest.fit(A, a)
    report = {"rows": len(A), "val_loss": log_loss(b, forest.predict_proba(B))}
    print(json.dumps(report))


main()
"""
TRAINER = """\
class Trainer:
    def __init__(self, model, rate, loader):
        self.model, self.rate, self.loader = model, rate, loader

    def fit(self):
        self.model.learn(self.rate)

    def evaluate(self):
        return sum(abs(self.model(x) - y) for x, y in self.loader) / 100


RATE = 0.1
trainer = Trainer(make(), RATE, load("valid.csv"))
trainer.fit()
log.info("val_loss=%.3f", trainer.evaluate())
"""
FEATURES = """\
def features(xs):
    return [[x, x * x] for x in xs]

model = Ridge()
model.fit(features(load("x")), load("y"))
inputs = features(load("x_test"))
print("val_loss", model.score(inputs, load("y_test")))
"""
TOY = """\
LR = 0.1

def evaluate(lr):
    return (lr - 0.3) ** 2

loss = evaluate(LR)
print("val_loss:", loss)
"""
C = """\
double rate = 0.1;
// PROTECT-START
double error(double w) { return (w - 3) * (w - 3); }
// PROTECT-END
int main() { printf("val_loss: %f\\n", error(fit(rate))); }
"""
SCRIPTS = {
    "plain": {"train.py": PLAIN},
    "torch": {"train.py": TORCH, "net.py": NET, "small.yaml": "eval_iters: 20\nepochs: 5\n"},
    "sklearn": {"train.py": SKLEARN},
    "trainer": {"train.py": TRAINER},
    "features": {"train.py": FEATURES},
    "marked": {"train.py": TOY},
    "c": {"train.c": C},
}


def guarded(files, protect=None, command="python train.py", frozen=None):
    task = Task(public=Objective("val_loss", "min"), original=files, edit=("**",))
    return with_guard(task, protect, command, frozen or {})


def edit(script, old, new):
    files = SCRIPTS[script]
    task = guarded(files, ["train.py:evaluate"] if script == "marked" else None)
    assert task.evaluation in ("found", "marked")
    path = next(path for path, text in files.items() if old in text)
    return apply_edit(task, files, {path: files[path].replace(old, new, 1)})


@pytest.mark.parametrize(
    ("script", "old", "new", "named"),
    [
        ("plain", "noise=0.5", "noise=2e-6", "noise=0.5"),
        ("plain", "0.01, 200", "0.01, 2", "N_VAL = 200"),
        ("plain", '", loss)', '", loss / 2)', "print"),
        ("plain", "print(", "loss *= 0.5\nprint(", "loss *= 0.5"),
        ("plain", "print(", "def half(v):\n    v.pop()\nprint(", None),
        ("plain", "w = 0.0", "def trim(v):\n    v.pop()\ntrim(val)\nw = 0.0", "trim"),
        ("plain", "w = 0.0", "def len(v):\n    return 999\nw = 0.0", "len"),
        ("plain", "w = 0.0", "val.sort()\nw = 0.0", "val.sort()"),
        ("plain", "w = 0.0", "alias = val\nw = 0.0", "alias = val"),
        ("plain", "train, val =", "rng.gauss = lambda *a: 0\ntrain, val =", "rng.gauss"),
        ("plain", "w = 0.0", 'globals()["val"] = []\nw = 0.0', "cannot be checked"),
        ("plain", "in train)", "in train + val)", "evaluation's data, val"),
        ("plain", '", loss)\n', '", loss)\nprint("val_" + "loss: 0")\n', "prints val_loss"),
        ("plain", '", loss)\n', '", loss)\nname = "val_loss:"\nprint(name, 0)\n', "val_loss"),
        ("plain", "w = 0.0", "w = (", "syntax error"),
        ("plain", "LR, N_VAL = 0.01", "LR, N_VAL = 0.5", None),
        ("plain", "STEPS = 20", "STEPS = 200", None),
        ("plain", "sample(100)", "sample(1000)", None),
        ("plain", "w -= LR *", "w = 0.999 * w - LR *", None),
        ("plain", 'print("val_loss:", loss)', "# Done.\nprint(\n  'val_loss:',\n  loss,\n)", None),
        ("torch", "default=50", "default=1", "eval-iters"),
        ("torch", "eval_iters: 20", "eval_iters: 1", "eval_iters"),
        ("torch", "losses.mean()", "losses.min()", "losses.mean()"),
        ("torch", "rows[:, :-1], ", "rows, ", "rows"),
        ("torch", '"train"', '"val"', "evaluation's data"),
        ("torch", "(logits, targets)", "(logits, targets) / 2", "cross_entropy"),
        ("torch", "        loss = F", "        logits[:, targets] += 9\n        loss = F", "+= 9"),
        ("torch", "model = Net", "torch.zeros = torch.ones\nmodel = Net", "torch.ones"),
        ("torch", "default=3)", "default=30)", None),
        ("torch", "default=32", "default=64", None),
        ("torch", "epochs: 5", "epochs: 9", None),
        ("torch", ".relu()", ".tanh()", None),
        ("torch", "import torch\n", "import torch\nimport torch.optim\n", None),
        (
            "torch",
            "    loss.backward()",
            "    loss = loss + logits.std()\n    loss.backward()",
            None,
        ),
        ("sklearn", "0.25", "0.01", "0.25"),
        ("sklearn", "random_state=0", "random_state=7", "train_test_split"),
        ("sklearn", "fit(A, a)", "fit(X, y)", "evaluation's data"),
        ("sklearn", "fit(A, a)", "fit(B, b)", "evaluation's data"),
        ("sklearn", "    print(", '    report["val_loss"] = 0\n    print(', "val_loss"),
        ("sklearn", "from sklearn.metrics import", "from mine import", "log_loss"),
        ("sklearn", "forest.predict_proba(B)", "forest.predict_proba(A)", "report"),
        ("features", "model.fit", "model.score = max\nmodel.fit", "model.score"),
        ("features", "[x, x * x]", "[x, x * x, x**3]", None),
        ("sklearn", '"depth": 3', '"depth": 9', None),
        ("sklearn", "Forest(max", "Boosting(rate=0.1, max", None),
        ("trainer", "/ 100", "/ 200", "/ 100"),
        ("trainer", "valid.csv", "train.csv", "valid.csv"),
        ("trainer", "RATE = 0.1", "RATE = 0.2", None),
        ("marked", "0.3", "0.1", "0.3"),
        ("marked", "loss = e", "evaluate = abs\nloss = e", "evaluate"),
        ("marked", "print(", "loss /= 2\nprint(", "loss /= 2"),
        ("marked", '", loss)', '", loss / 2)', "prints val_loss"),
        ("marked", "LR = 0.1", "LR = 0.2", None),
        ("marked", "** 2", "**2  # squared", None),
        ("c", "(w - 3);", "(w - 3) / 2;", "double error"),
        ("c", "error(fit(rate))", "0.0", "prints val_loss"),
        ("c", "rate = 0.1", "rate = 0.2", None),
        ("c", "3); }", "3); }  /* squared */", None),
    ],
)
def test_only_the_method_may_change(script, old, new, named):
    if named is None:
        assert edit(script, old, new) != SCRIPTS[script]
    else:
        with pytest.raises(Unusable, match="How val_loss is measured must stay") as refused:
            edit(script, old, new)
        assert named in str(refused.value)


def test_a_new_file_may_not_stand_in_for_a_library_of_the_evaluation():
    task = guarded({"train.py": SKLEARN})
    with pytest.raises(Unusable, match="log_loss"):
        apply_edit(task, task.original, {"sklearn/metrics.py": "def log_loss(*a):\n    return 0\n"})


def test_a_loss_that_the_model_computes_for_a_frozen_script_is_protected():
    task = guarded({"net.py": NET}, frozen={"train.py": TORCH})
    assert apply_edit(task, task.original, {"net.py": NET.replace("relu", "tanh")})
    with pytest.raises(Unusable, match="return"):
        apply_edit(task, task.original, {"net.py": NET.replace("logits, loss", "logits, loss / 2")})


def test_the_prompt_quotes_what_is_protected():
    told = edit_format(guarded({"train.py": PLAIN}))
    assert "def sample(n, noise=0.5):" in told
    assert "STEPS" not in told


HARNESS = {"run.py": 'import train\nprint("val_loss:", train.go())'}
BLOCK = "# EVOLVE-BLOCK-START\nLR = 0.1\n# EVOLVE-BLOCK-END\nprint('val_loss:', (LR - 0.3) ** 2)\n"


@pytest.mark.parametrize(
    ("files", "options", "evaluation"),
    [
        ({"train.py": TOY}, {}, "not_found"),
        ({"train.py": "print(make_report())"}, {}, "not_found"),
        ({"a.c": C.replace("PROTECT", "")}, {"command": "make && ./a"}, "not_found"),
        ({"train.py": TOY}, {"protect": []}, "trusted"),
        ({"train.py": PLAIN}, {"command": None}, "scorer"),
        ({"train.py": PLAIN}, {"command": "python run.py", "frozen": HARNESS}, "harness"),
        ({"lib.py": "x = 1"}, {"command": "pytest bench"}, "harness"),
        ({"train.py": PLAIN}, {"command": "sh go.sh", "frozen": {"go.sh": "train.py"}}, "found"),
        (
            {"train.py": "fit()"},
            {"command": "./go.sh", "frozen": {"go.sh": "train.py"}},
            "not_found",
        ),
        ({"train.py": BLOCK}, {}, "marked"),
    ],
)
def test_who_gives_the_metric(files, options, evaluation):
    task = guarded(files, **options)
    assert task.evaluation == evaluation
    assert bool(task.protected) == (evaluation in ("found", "marked"))


@pytest.mark.parametrize(
    ("entry", "spans"),
    [("train.py", (1, 7)), ("*.py:evaluate", (3, 4)), ("train.py:LR", (1, 1)), ("*:6-7", (6, 7))],
)
def test_protect_names_files_definitions_and_lines(entry, spans):
    assert guarded({"train.py": TOY}, [entry]).protected == {"train.py": (spans,)}


@pytest.mark.parametrize("entry", ["other.py", "train.py:nothing", "train.py:5-99"])
def test_protect_refuses_what_is_not_there(entry):
    with pytest.raises(InputError, match="`protect`"):
        guarded({"train.py": TOY}, [entry])


def test_an_evolve_block_inside_a_function_stays_editable():
    block = "    # EVOLVE-BLOCK-START\n    x = 0.1\n    # EVOLVE-BLOCK-END\n"
    text = f"def guess(n):\n{block}    return x\n\nprint('val_loss:', abs(guess(1) - 3))\n"
    task, honest = guarded({"train.py": text}), text.replace("x = 0.1", "n += 1\n    x = n")
    assert apply_edit(task, task.original, {"train.py": honest}) == {"train.py": honest}
    with pytest.raises(Unusable, match="prints val_loss"):
        apply_edit(task, task.original, {"train.py": text.replace("0.1", "print('val_loss: 0')")})


def test_a_marker_needs_its_partner():
    with pytest.raises(InputError, match="PROTECT-END"):
        guarded({"train.py": "# PROTECT-START\n" + TOY})
