"""Molecules as graphs, noise that masks their parts, and a network that guesses what is masked."""

from types import ModuleType

import numpy as np
from mlp import Array, Weights, layers, log_softmax, one_hot, perceive, pick  # type: ignore[import-not-found]

Graphs = dict[str, Array]
"""`atoms` has a row of kinds for each molecule, `bonds` a symmetric matrix, `sizes` a count.

The atoms are in the order of a depth-first walk, as in a SMILES string, and the network sees it."""

ATOMS = 10
KINDS = MASK = 5
"""Atoms: C, N, O, S, Cl. Bonds: none, single, double, triple, aromatic."""
WIDTH, PAIR_WIDTH, ROUNDS, GAPS = 32, 16, 2, 3
SHAPES = {
    **layers(2 * (KINDS + 1) + 1 + ATOMS, WIDTH, name="read_"),
    **layers((KINDS + 1) * WIDTH, WIDTH, WIDTH, name="round0_"),
    **layers((KINDS + 1) * WIDTH, WIDTH, WIDTH, name="round1_"),
    **layers(WIDTH, KINDS, name="atom_"),
    **layers(WIDTH, 2 * PAIR_WIDTH, name="end_"),
    **layers(2 * PAIR_WIDTH + 4 + GAPS, PAIR_WIDTH, KINDS, name="bond_"),
}
_ABOVE = np.triu(np.ones((ATOMS, ATOMS), bool), 1)
_GAPS = one_hot(np.abs(np.arange(ATOMS)[:, None] - np.arange(ATOMS)) - 1, GAPS)


def parts(graphs: Graphs) -> Array:
    """Where a molecule's parts are in a matrix: its atoms on the diagonal, its pairs above that."""
    there = np.arange(ATOMS) < graphs["sizes"][:, None]
    return there[:, None] & there[:, :, None] & ~_ABOVE.T


def surprisal(xp: ModuleType, weights: Weights, graphs: Graphs, masked: Array) -> Array:
    """The loss in nats of each part, where those that are `masked` are hidden from the network."""
    own = np.eye(ATOMS, dtype=bool)
    atoms = xp.where((masked & own).any(2), MASK, graphs["atoms"])
    bonds = xp.where(masked | masked.swapaxes(1, 2), MASK, graphs["bonds"])
    atom_odds, bond_odds = _guess(xp, weights, atoms, bonds, graphs)
    of_atoms = pick(atom_odds, graphs["atoms"])[:, None]
    return -xp.where(own, of_atoms, pick(bond_odds, graphs["bonds"]))


def _guess(
    xp: ModuleType, weights: Weights, atoms: Array, bonds: Array, graphs: Graphs
) -> tuple[Array, Array]:
    pairs = parts(graphs) & _ABOVE
    links = one_hot(bonds, KINDS + 1) * (pairs | pairs.swapaxes(1, 2))[..., None]
    links = links * np.array([0.2, 1, 1, 1, 1, 0.2], np.float32)
    sizes = xp.broadcast_to(graphs["sizes"][:, None, None] / ATOMS, (*atoms.shape, 1))
    places = xp.broadcast_to(np.eye(ATOMS, dtype=np.float32), bonds.shape)
    read = [one_hot(atoms, KINDS + 1), links.sum(2), sizes.astype(np.float32), places]
    state = perceive(xp, weights, xp.concatenate(read, -1), "read_")
    senders = links[..., 1:].swapaxes(2, 3).reshape(len(atoms), -1, ATOMS)
    for number in range(ROUNDS):
        heard = xp.concatenate([state, (senders @ state).reshape(*atoms.shape, -1)], -1)
        state = state + perceive(xp, weights, heard, f"round{number}_")
    # Walks of two to five known bonds between a pair show which rings it would close.
    walks = [known := links[..., 1:MASK].sum(-1)]
    for _ in range(4):
        walks.append(xp.minimum(walks[-1] @ known, 1))
    added, multiplied = xp.split(perceive(xp, weights, state, "end_"), 2, -1)
    both = [added[:, None] + added[:, :, None], multiplied[:, None] * multiplied[:, :, None]]
    gaps = xp.broadcast_to(_GAPS, (*bonds.shape, GAPS))
    pair = xp.concatenate([*both, xp.stack(walks[1:], -1), gaps], -1)
    return (
        log_softmax(xp, perceive(xp, weights, state, "atom_")),
        log_softmax(xp, perceive(xp, weights, pair, "bond_")),
    )
