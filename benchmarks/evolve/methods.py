"""Small numerical methods whose constants are plausible, but not tuned.

Each function gives a loss on one random problem. `tasks.py` makes a task of each: the arguments'
defaults become its constants.
"""

import numpy as np


def annealing(rng, TEMPERATURE=1.0, COOLING=0.99, SPAN=0.9, RESTART_AFTER=500):
    points = rng.random((14, 2))
    far = np.linalg.norm(points[:, None] - points, axis=2).tolist()
    tour, heat, length, idle = [*range(14)], TEMPERATURE, 0.0, 0
    start = sum(far[i - 1][i] for i in tour)
    for a, b, luck in rng.random((400, 3)).tolist():
        i = 1 + int(a * 12)
        j = min(i + 1 + int(b * SPAN * 12), 13)
        p, q, r, s = tour[i - 1], tour[i], tour[j], tour[(j + 1) % 14]
        change = far[p][r] + far[q][s] - far[p][q] - far[r][s]
        if change < -heat * np.log(luck):
            tour[i : j + 1], length, idle = tour[i : j + 1][::-1], length + change, 0
        idle += 1
        heat = TEMPERATURE if idle > RESTART_AFTER else heat * COOLING
    return (start + length) / 3.2


def pid(rng, GAIN=0.5, INTEGRAL=0.05, DERIVATIVE=0.05, SMOOTHING=0.5, LIMIT=3.0):
    place = speed = total = last = slope = cost = 0.0
    for noise, push in rng.normal(size=(200, 2)).tolist():
        error = 1 - place + 0.03 * noise
        slope, last = SMOOTHING * slope + (1 - SMOOTHING) * (error - last) / 0.1, error
        total += 0.1 * error
        force = max(min(GAIN * error + INTEGRAL * total + DERIVATIVE * slope, LIMIT), -LIMIT)
        speed += 0.1 * (force - 0.4 * speed - 0.5 * place + 0.3 * push)
        place += 0.1 * speed
        cost += abs(1 - place) + 0.02 * force**2
    return min(cost / 200, 10)


def holt_winters(rng, ALPHA=0.7, BETA=0.3, GAMMA=0.02, DAMPING=0.99):
    series = rng.normal(0.02, 0.1, 200).cumsum() + 2 * np.sin(np.arange(200) * np.pi / 4)
    level, trend, season, cost = 0.0, 0.0, [0.0] * 8, 0.0
    for t, seen in enumerate((series + rng.normal(0, 0.4, 200)).tolist()):
        error = seen - level - DAMPING * trend - season[t % 8]
        level, trend = (
            level + DAMPING * trend + ALPHA * error,
            DAMPING * trend + ALPHA * BETA * error,
        )
        season[t % 8] += GAMMA * error
        cost += min(abs(error), 20)
    return cost / 200


def kernel_ridge(rng, BANDWIDTH=2.0, PENALTY=1.0, SECOND_SCALE=1.0, THIRD_SCALE=1.0):
    x = rng.normal(size=(130, 3))
    y = np.sin(2 * x[:, 0]) + 0.3 * x[:, 1]
    z = x * (1, SECOND_SCALE, THIRD_SCALE)
    kernel = np.exp(-((z[:, None] - z[:50]) ** 2).sum(2) / BANDWIDTH**2)
    weights = np.linalg.solve(kernel[:50] + PENALTY * np.eye(50), y[:50] + rng.normal(0, 0.15, 50))
    return np.abs(kernel[50:] @ weights - y[50:]).mean()


def momentum(rng, LEARNING_RATE=0.01, MOMENTUM=0.5, DECAY=0.001, CLIP=1.0):
    curvature, x, speed = np.geomspace(0.1, 5, 10), np.full(10, 2.0), 0
    for t, noise in enumerate(rng.normal(0, 0.5, (80, 10))):
        speed = MOMENTUM * speed + np.clip(curvature * x + noise, -CLIP, CLIP)
        x = x - LEARNING_RATE / (1 + DECAY * t) * speed
    return min(np.sqrt(curvature @ x**2), 50)


def bandit(rng, EPSILON=0.3, EPSILON_DECAY=0.001, BONUS=1.5, STEP_SIZE=0.5):
    worth, values, counts, regret = rng.permutation(6) / 5, [0.0] * 6, [1] * 6, 0.0
    for t, (luck, which, noise) in enumerate(rng.random((250, 3)).tolist()):
        hopes = [v + BONUS / n**0.5 for v, n in zip(values, counts, strict=True)]
        arm = (
            int(6 * which) if luck < EPSILON / (1 + EPSILON_DECAY * t) else hopes.index(max(hopes))
        )
        values[arm] += STEP_SIZE * (worth[arm] + 2 * noise - 1 - values[arm])
        counts[arm], regret = counts[arm] + 1, regret + 1 - worth[arm]
    return regret / 250


def differential(rng, WEIGHT=0.9, CROSSOVER=0.1, GREED=0.05, SPREAD=5.0):
    def height(x):
        return (x.cumsum(1) ** 2).sum(1)

    x = rng.normal(1, SPREAD, (16, 5))
    for _ in range(25):
        a, b = rng.permutation(16), rng.permutation(16)
        moved = x + GREED * (x[height(x).argmin()] - x) + WEIGHT * (x[a] - x[b])
        moved = np.where(rng.random(x.shape) < CROSSOVER, moved, x)
        x = np.where((height(moved) < height(x))[:, None], moved, x)
    return np.log1p(height(x).min()) + 0.1


def lasso(rng, PENALTY=0.01, STEP_SIZE=0.05, ACCELERATION=0.1, THRESHOLD=0.01):
    table, truth = rng.normal(size=(30, 50)) / 30**0.5, np.repeat([1.0, 0], [4, 46])
    y, x, last = table @ truth + rng.normal(0, 0.05, 30), np.zeros(50), 0
    for _ in range(40):
        ahead, last = x + ACCELERATION * (x - last), x
        x = ahead - STEP_SIZE * table.T @ (table @ ahead - y)
        x = np.clip(np.sign(x) * np.maximum(np.abs(x) - STEP_SIZE * PENALTY, 0), -99, 99)
    return np.linalg.norm(x * (np.abs(x) > THRESHOLD) - truth)


def bilateral(rng, WIDTH=1.0, RANGE_WIDTH=3.0, BLEND=0.5, SHRINK=0.9):
    clean = np.repeat(rng.normal(size=8), 15)
    noisy, at = clean + rng.normal(0, 0.25, 120), np.arange(120)
    near = ((at[:, None] - at) / WIDTH) ** 2 + ((noisy[:, None] - noisy) / RANGE_WIDTH) ** 2
    weights = np.exp(-np.minimum(near, 50))
    smooth = BLEND * weights @ noisy / weights.sum(1) + (1 - BLEND) * noisy
    return np.abs(SHRINK * smooth - clean).mean()


def inventory(rng, REORDER_AT=10, ORDER_SIZE=60, SMOOTHING=0.5, SAFETY=0.5):
    stock, coming, usual, cost = 30.0, [0.0] * 3, 8.0, 0.0
    for demand in rng.poisson(8 + 4 * np.sin(np.arange(200) / 15)).tolist():
        stock, usual = stock + coming.pop(0), SMOOTHING * usual + (1 - SMOOTHING) * demand
        cost, stock = cost + 6 * max(demand - stock, 0), max(stock - demand, 0)
        short = stock + sum(coming) < REORDER_AT + SAFETY * usual
        coming.append(ORDER_SIZE * short)
        cost += 0.2 * stock + 5 * short
    return cost / 200


def change_points(rng, DRIFT=0.1, THRESHOLD=2.0, CAP=5.0, LEAK=0.99):
    cost = 0.0
    for row in (rng.normal(size=(6, 90)) + (np.arange(90) >= 60)).tolist():
        total = 0.0
        for t, value in enumerate(row):
            total = max(LEAK * total + min(value, CAP) - DRIFT, 0)
            cost += t >= 60
            if total > THRESHOLD:
                if t >= 60:
                    break
                total, cost = 0.0, cost + 15
    return cost / 6


def kalman(rng, PROCESS_NOISE=1.0, SENSOR_NOISE=0.1, FRICTION=0.3, GATE=10.0):
    truth = rng.normal(0, 0.05, 200).cumsum().cumsum()
    place = speed = b = cost = 0.0
    a = c = 1.0
    for real, seen in zip(truth.tolist(), (truth + rng.standard_t(3, 200)).tolist(), strict=True):
        place, speed = place + speed, (1 - FRICTION) * speed
        a, b, c = a + 2 * b + c, b + c, c + PROCESS_NOISE
        error, whole = max(min(seen - place, GATE), -GATE), a + SENSOR_NOISE
        place, speed = place + a / whole * error, speed + b / whole * error
        a, b, c = a - a * a / whole, b - a * b / whole, c - b * b / whole
        cost += min(abs(place - real), 20)
    return cost / 200


def swarm(rng, INERTIA=0.9, OWN_PULL=2.0, GROUP_PULL=2.0, TOP_SPEED=4.0):
    def height(x):
        return (np.abs(x - 1) + 0.3 * np.sin(3 * (x - 1)) ** 2).sum(1)

    x = best = rng.uniform(-5, 5, (12, 5))
    speed = 0
    for a, b in rng.random((30, 2, 12, 5)):
        pull = OWN_PULL * a * (best - x) + GROUP_PULL * b * (best[height(best).argmin()] - x)
        x = x + (speed := np.clip(INERTIA * speed + pull, -TOP_SPEED, TOP_SPEED))
        best = np.where((height(x) < height(best))[:, None], x, best)
    return height(best).min() + 0.1


def neighbours(rng, NEIGHBOURS=3, POWER=3.0, NOISE_WEIGHT=1.0, SHRINK=0.3):
    x = rng.normal(size=(140, 4))
    y = np.tanh(x[:, 0] * x[:, 1])
    z = x * (1, 1, NOISE_WEIGHT, NOISE_WEIGHT)
    far = np.linalg.norm(z[80:, None] - z[:80], axis=2)
    nearest = far.argsort(1)[:, : int(NEIGHBOURS)]
    weights = (np.take_along_axis(far, nearest, 1) + 0.01) ** -min(POWER, 30)
    guess = (weights * (y[:80] + rng.normal(0, 0.2, 80))[nearest]).sum(1) / weights.sum(1)
    return np.abs((1 - SHRINK) * guess - y[80:]).mean()


def adam(rng, LEARNING_RATE=0.02, BETA1=0.9, BETA2=0.999, WEIGHT_DECAY=0.1):
    truth, w, mean, square = rng.normal(size=8), np.zeros(8), 0, 0
    for t, x in enumerate(rng.normal(size=(50, 8, 8)) * np.geomspace(0.3, 3, 8), 1):
        gradient = x.T @ (x @ (w - truth) + rng.normal(0, 0.5, 8)) / 8
        mean, square = (
            BETA1 * mean + (1 - BETA1) * gradient,
            BETA2 * square + (1 - BETA2) * gradient**2,
        )
        step = mean / (1 - BETA1**t) / (np.sqrt(square / (1 - BETA2**t)) + 1e-8)
        w = w - LEARNING_RATE * (step + WEIGHT_DECAY * w)
    return min(np.linalg.norm(w - truth) / np.linalg.norm(truth), 10)


def q_learning(rng, LEARNING_RATE=0.05, DISCOUNT=0.5, EPSILON=0.4, OPTIMISM=0.05):
    values, place, wins = [[OPTIMISM] * 2 for _ in range(6)], 0, 0
    for luck, which, slip in rng.random((500, 3)).tolist():
        move = which < 0.5 if luck < EPSILON else values[place][1] > values[place][0]
        after = max(place + (1 if move != (slip < 0.1) else -1), 0)
        target = 1 if after == 6 else DISCOUNT * max(values[after])
        values[place][move] += LEARNING_RATE * (target - values[place][move])
        place, wins = after % 6, wins + (after == 6)
    return 1 - wins / 75


def cross_entropy(rng, ELITE_SHARE=0.5, SMOOTHING=0.7, START_WIDTH=0.5, EXTRA_NOISE=0.001):
    centre, width = np.zeros(6), np.full(6, START_WIDTH)
    for noise in rng.normal(size=(15, 24, 6)):
        x = centre + width * noise
        elite = x[np.abs(x - 2).sum(1).argsort()[: max(int(24 * ELITE_SHARE), 2)]]
        centre = SMOOTHING * centre + (1 - SMOOTHING) * elite.mean(0)
        width = SMOOTHING * width + (1 - SMOOTHING) * elite.std(0) + EXTRA_NOISE
    return np.abs(centre - 2).mean() + 0.05


def completion(rng, RANK=6, PENALTY=0.01, STEP_SIZE=0.01, START_SCALE=1.0):
    truth = rng.normal(size=(16, 2)) @ rng.normal(size=(2, 16))
    seen, known = truth + rng.normal(0, 0.3, truth.shape), rng.random(truth.shape) < 0.5
    u, v = rng.normal(0, START_SCALE, (2, 16, int(RANK)))
    for _ in range(40):
        error = np.clip(known * (u @ v.T - seen), -9, 9)
        u, v = (
            u - STEP_SIZE * (error @ v + PENALTY * u),
            v - STEP_SIZE * (error.T @ u + PENALTY * v),
        )
        u, v = u.clip(-9, 9), v.clip(-9, 9)
    return np.abs(u @ v.T - truth)[~known].mean() / np.abs(truth).mean()


def echo(rng, STEP_SIZE=0.9, LEAK=0.02, REGULARISER=0.01, TAPS=16):
    sound, path = rng.normal(size=260), rng.normal(size=5) * 0.6 ** np.arange(5)
    taps = min(int(TAPS), 60)
    heard, weights, cost = np.convolve(sound, path)[:260], np.zeros(taps), 0.0
    for t, noise in enumerate(rng.normal(0, 0.3, 120).tolist(), 60):
        recent = sound[t : t - taps : -1]
        error = heard[t] - weights @ recent
        step = STEP_SIZE * max(min(error + noise, 9), -9) / (REGULARISER + recent @ recent)
        weights, cost = (1 - LEAK) * weights + step * recent, cost + min(abs(error), 9)
    return cost / 120 / np.linalg.norm(path)


def autoscaler(rng, TARGET_LOAD=0.95, SMOOTHING=0.9, UP_RATE=0.1, DOWN_RATE=0.5):
    servers, usual, queue, cost = 10.0, 10.0, 0.0, 0.0
    for work in rng.poisson(10 + 6 * np.sin(np.arange(250) / 12)).tolist():
        queue, usual = max(queue + work - servers, 0), SMOOTHING * usual + (1 - SMOOTHING) * work
        gap = usual / TARGET_LOAD - servers
        servers = max(min(servers + gap * (UP_RATE if gap > 0 else DOWN_RATE), 99), 1)
        cost += servers + 0.3 * min(queue, 99) + abs(gap) * 0.1
    return cost / 250 - 9


def ratings(rng, STEP=0.8, STEP_DECAY=0.001, SHRINK=0.02, SURPRISE_CAP=1.0):
    skill = rng.normal(size=10)
    guess, truth = [0.0] * 10, skill.tolist()
    for t, (a, b, luck) in enumerate(rng.random((300, 3)).tolist()):
        i, j = int(10 * a), int(10 * b)
        won = luck < 1 / (1 + 2.718 ** (truth[j] - truth[i]))
        surprise = won - 1 / (1 + 2.718 ** min(guess[j] - guess[i], 30))
        move = STEP / (1 + STEP_DECAY * t) * max(min(surprise, SURPRISE_CAP), -SURPRISE_CAP)
        guess[i] = (1 - SHRINK) * guess[i] + move
        guess[j] = (1 - SHRINK) * guess[j] - move
    return np.abs(np.array(guess) - skill + skill.mean()).mean()


def density(rng, BANDWIDTH=1.5, ADAPTIVITY=0.05, FLOOR=0.01, POWER=0.7):
    x, grid = np.append(rng.normal(-1, 0.15, 60), rng.normal(1, 0.7, 60)), np.linspace(-3, 4, 70)
    truth = sum(np.exp(-(((grid - m) / s) ** 2) / 2) / s for m, s in ((-1, 0.15), (1, 0.7)))
    crowd = np.exp(-(((x[:, None] - x) / BANDWIDTH) ** 2)).mean(1)
    widths = BANDWIDTH * (crowd / crowd.mean()) ** -min(ADAPTIVITY, 5)
    guess = (np.exp(-(((grid[:, None] - x) / widths) ** 2) / 2) / widths).mean(1)
    guess = (guess / guess.max() + FLOOR) ** min(POWER, 9)
    return np.abs(guess / guess.sum() - truth / truth.sum()).sum()


SELECTION = {
    "search": [annealing, differential],
    "control": [pid, inventory, bandit],
    "signals": [holt_winters, bilateral, change_points],
    "learning": [kernel_ridge, momentum, lasso],
}
HELD_OUT = {
    "search": [swarm, cross_entropy],
    "control": [q_learning, autoscaler],
    "signals": [kalman, echo, density],
    "learning": [neighbours, adam, completion, ratings],
}
