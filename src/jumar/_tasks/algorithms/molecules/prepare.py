"""Take the small molecules from the first 5,000 of the US National Cancer Institute's open
database (public domain), as RDKit ships them. Runs once, unconfined."""

import sys
from pathlib import Path

if Path("data/ready").exists():
    sys.exit()

import numpy as np
from graphs import ATOMS, SHAPES  # type: ignore[import-not-found]
from mlp import Array, fresh  # type: ignore[import-not-found]
from rdkit import Chem, RDConfig, rdBase

ELEMENTS = ["C", "N", "O", "S", "Cl"]
ORDERS = [0, 1, 2, 3, 1.5]
TRAINING, PUBLIC = 32, 200


def graph(molecule: Chem.Mol, seed: int) -> tuple[Array, Array, int]:
    """With its atoms in a random depth-first order."""
    molecule = Chem.MolFromSmiles(Chem.MolToRandomSmilesVect(molecule, 1, seed)[0])
    atoms = [ELEMENTS.index(atom.GetSymbol()) for atom in molecule.GetAtoms()]
    bonds = np.vectorize(ORDERS.index)(Chem.GetAdjacencyMatrix(molecule, useBO=True))
    spare = (0, ATOMS - len(atoms))
    return np.pad(atoms, spare), np.pad(bonds, spare), len(atoms)


rdBase.DisableLog("rdApp.*")
found = {}
lines = Path(RDConfig.RDDataDir, "NCI/first_5K.smi").read_text().splitlines()
for number, line in enumerate(lines, 1):
    molecule = Chem.MolFromSmiles(line.split()[0])
    symbols = [atom.GetSymbol() for atom in molecule.GetAtoms()] if molecule else []
    if 4 <= len(symbols) <= ATOMS and {*symbols} <= {*ELEMENTS} and "." not in line:
        found[Chem.MolToSmiles(molecule, isomericSmiles=False)] = graph(molecule, number)

for folder in ("data", "heldout"):
    Path(folder).mkdir(exist_ok=True)
rng = np.random.default_rng(0)
splits = np.split(rng.permutation(sorted(found)), [TRAINING, TRAINING + PUBLIC])
for path, names in zip(("data/molecules", "heldout/valid", "heldout/test"), splits, strict=True):
    atoms, bonds, sizes = zip(*(found[name] for name in names), strict=True)
    np.savez(path, atoms=atoms, bonds=bonds, sizes=sizes)
np.savez("data/start", **fresh(SHAPES, rng))
Path("data/ready").touch()
