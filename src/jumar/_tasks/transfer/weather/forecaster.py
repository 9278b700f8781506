"""Forecast by analogy: find past hours that resemble now, and average what followed them."""

import numpy as np

ANALOGUES = 3  # tune: 1..200 log
TREND_HOURS = 3  # tune: 1..23 log
TREND_WEIGHT = 1.0  # tune: 0.1..10 log
CLOCK_WEIGHT = 0.5  # tune: 0.1..10 log
HUMIDITY_WEIGHT = 1.0  # tune: 0.1..10 log
WIND_WEIGHT = 1.0  # tune: 0.1..10 log
PRESSURE_WEIGHT = 1.0  # tune: 0.1..10 log


def forecast(record: np.ndarray, windows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each window, the change in temperature 1 to 12 hours ahead at the three airports."""
    history, horizon = windows.shape[1], 12  # tune: off
    nows = np.arange(history - 1, len(record) - horizon)[:, None]
    temperatures = record[:, :, 0]
    outcomes = temperatures[nows + np.arange(1, horizon + 1)] - temperatures[nows]
    past = describe(record.mean(axis=1)[nows + np.arange(1 - history, 1)])
    present = describe(windows.mean(axis=2))
    weights = [TREND_WEIGHT, HUMIDITY_WEIGHT, PRESSURE_WEIGHT, *[WIND_WEIGHT, CLOCK_WEIGHT] * 2]
    scale = np.array(weights) / past.std(axis=0)
    past, present = past * scale, present * scale
    # The squared distance, less a term that is the same for every past hour.
    distances = (past**2).sum(axis=1) - 2 * present @ past.T
    nearest = distances.argpartition(ANALOGUES, axis=1)[:, :ANALOGUES]
    return np.asarray(outcomes[nearest].mean(axis=1))


def describe(days: np.ndarray) -> np.ndarray:
    """Seven numbers for the last hour of each day, from readings shaped (days, 24, 8)."""
    temperature, _, humidity, east, north, pressure, _, hour = days[:, -1].T
    trend, angle = temperature - days[:, -1 - TREND_HOURS, 0], 2 * np.pi * hour / 24
    return np.column_stack([trend, humidity, pressure, east, np.sin(angle), north, np.cos(angle)])
