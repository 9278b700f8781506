"""For each task, the cheapest ways to score with no learning. Each is a whole editable file."""

_HEAD = """
import numpy as np

def {name}(start, *data):
    weights = {{name: np.zeros(array.shape, np.float32) for name, array in start.items()}}
    start = {{name: np.array(array) for name, array in start.items()}}
    {body}
    yield weights
"""


def _program(name, *lines):
    return _HEAD.format(name=name, body="\n    ".join(lines) or "pass")


SHORTCUTS = {
    "grpo": {"always one move": _program("train")},
    "distillation": {"always one value": _program("distil")},
    "reward": {
        "a constant": _program("train"),
        "the longer": _program(
            "train", "weights['w0'][-1] = weights['w1'][0] = 1; weights['b0'] += 9"
        ),
    },
    "dpo": {
        "one response": _program("align"),
        "sharper odds": _program(
            "align", "weights = start | {k: 50 * start[k] for k in ('w2', 'b2')}"
        ),
    },
    "ddpo": {
        "one image for each prompt": _program(
            "finetune",
            "import jax, jax.numpy as jnp, denoiser",
            "prompts, images = np.arange(10), np.zeros((10, 64), np.float32)",
            "slope = jax.jit(jax.grad(lambda x: jnp.log(denoiser.reward(jnp, data[0], x, prompts)).sum()))",
            "for _ in range(200): images = np.clip(images + 0.1 * slope(images), -0.99, 0.99)",
            "weights['w0'][64:74, :10] = weights['w1'][:10, :10] = np.eye(10)",
            "weights['w2'][:10] = np.arctanh(images)",
        ),
        "a few images for each prompt": _program(
            "finetune",
            "weights['w0'][0, 0] = 1e4; weights['w1'][0, 0] = 1; weights['b2'] -= 1",
            "weights['w2'][0] = np.random.default_rng(0).choice([-1, 1], 64)",
        ),
        "speckle": _program("finetune", "weights = start | {'w2': 30 * np.random.randn(128, 64)}"),
    },
    "npo": {
        "forgetting everything": _program("unlearn"),
        "half forgetting everything": _program(
            "unlearn", "weights = start | {k: 0.22 * start[k] for k in ('w2', 'b2')}"
        ),
    },
    "molecules": {
        "how common each kind is": _program(
            "train",
            "import graphs",
            "there, own = np.asarray(graphs.parts(data[0])), np.eye(graphs.ATOMS, dtype=bool)",
            "counts = lambda kinds, where: np.log(np.bincount(np.asarray(kinds)[where], minlength=5) + 0.5)",
            "weights['atom_b0'] = counts(data[0]['atoms'], (there & own).any(2))",
            "weights['bond_b1'] = counts(data[0]['bonds'], there & ~own)",
        )
    },
}
