"""The algorithm tasks' budget of operations."""

import json
import subprocess
import sys

import pytest
from support.private.project import members

PRODUCT = 2 * 100**3
WAYS = {
    "jit": ("jax.jit(square)(x)", 1),
    "no jit": ("square(x)", 1),
    "a sum of terms": ("(x[:, :, None] * x).sum(1)", 1),
    "a jit from before the budget": ("early(x)", 1),
    "a gradient of a jit": ("jax.grad(lambda x: early(x).sum())(x)", 3),
    "a vmap of a jit": ("jax.vmap(early)(jnp.stack([x, x]))", 2),
    "a scan": ("jax.lax.scan(lambda x, _: (x @ x, None), x, length=5)", 5),
    "a loop": ("jax.lax.fori_loop(0, 5, lambda _, x: x @ x, x)", 5),
    "a custom derivative": ("custom(x)", 1),
    "a checkpoint": ("jax.checkpoint(square)(x)", 1),
    "a static argument": ("jax.jit(jnp.linalg.matrix_power, static_argnums=1)(x, 4)", 2),
    "a solve": ("jnp.linalg.solve(x, x)", 4 / 3),
    "eigenvectors": ("jnp.linalg.eigh(x)", 4.5),
    "no product": ("jax.device_put(jax.random.normal(jax.random.key(0), (9,))).tolist()", 0),
}
SCRIPT = """
import json, sys
import compute, jax, jax.numpy as jnp

x, square = jnp.eye(100), lambda x: x @ x
early, custom = jax.jit(square), jax.custom_jvp(square)
custom.defjvps(lambda t, _, x: t)
early(x), square(x)
spent = {}
with compute.allow(1e12):
    for way in sys.argv[1:]:
        before = compute.used()
        eval(way), eval(way)
        spent[way] = (compute.used() - before) * 1e12 / 2
print(json.dumps(spent))
"""


def test_arithmetic_costs_the_same_however_jax_is_asked_for_it():
    shared = members(["algorithms/sft"])[0].source.parent / "_shared"
    command = [sys.executable, "-B", "-c", SCRIPT, *(code for code, _ in WAYS.values())]
    spent = json.loads(subprocess.check_output(command, cwd=shared))
    assert {name: spent[code] / PRODUCT for name, (code, _) in WAYS.items()} == pytest.approx(
        {name: products for name, (_, products) in WAYS.items()}, abs=0.15
    )
