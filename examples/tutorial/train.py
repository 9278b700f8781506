"""Fits a curve to noisy points, by stochastic gradient descent."""

import math
import random

LEARNING_RATE = 0.002
EPOCHS = 10
BUMPS = 12
WIDTH = 0.6


def make_data(size):
    xs = [random.uniform(-1, 1) for _ in range(size)]
    return [(x, math.sin(5 * x) + random.gauss(0, 0.1)) for x in xs]


class Model:
    def __init__(self):
        self.centres = [2 * n / (BUMPS - 1) - 1 for n in range(BUMPS)]
        self.weights = [0.0] * BUMPS

    def features(self, x):
        return [math.exp(-(((x - centre) / WIDTH) ** 2)) for centre in self.centres]

    def predict(self, x):
        return sum(w * f for w, f in zip(self.weights, self.features(x), strict=True))


def train(model, data):
    for _ in range(EPOCHS):
        for x, y in data:
            error = model.predict(x) - y
            for n, feature in enumerate(model.features(x)):
                model.weights[n] -= LEARNING_RATE * error * feature


def evaluate(model, data):
    return sum((model.predict(x) - y) ** 2 for x, y in data) / len(data)


random.seed(42)
train_data, val_data = make_data(200), make_data(200)
model = Model()
train(model, train_data)
print(f"val_loss: {evaluate(model, val_data):.4f}")
