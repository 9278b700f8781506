"""Count repeated rows once, and then trust a row if its neighbours share its label."""

import numpy as np

NEIGHBOURS = 12
SAME = 0.5


def weigh(pool, trusted, rng):
    images, labels = pool["images"], pool["labels"]
    norms = (images**2).sum(1)
    distances = np.sqrt(np.maximum(norms[:, None] + norms - 2 * images @ images.T, 0))
    rows = np.flatnonzero((distances < SAME).argmax(1) == np.arange(len(labels)))
    distances = distances[np.ix_(rows, rows)]
    nearest = distances.argsort(1)[:, 1 : NEIGHBOURS + 1]
    votes = np.eye(10)[labels[rows]][nearest].sum(1)
    votes = votes[nearest].mean(1) + votes
    reach = np.take_along_axis(distances, nearest[:, :1], 1)[:, 0]
    weights = np.zeros(len(labels))
    weights[rows] = (votes.argmax(1) == labels[rows]) & (reach < 1.6 * np.median(reach))
    return weights / np.maximum(np.bincount(labels, weights, 10), 1)[labels]
