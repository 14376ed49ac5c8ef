"""How true the estimator's forward speed is for a wheel. --fit gives the filter's weights."""

import argparse

import numpy as np

import ouro_bringup
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.footprint import footprint

HOLD_SAMPLES = 200


def drive(seed: int) -> np.ndarray:
    """For each sample: the error without the filter, the error with it, and the filter's inputs."""
    rng, rows = np.random.default_rng(seed), []
    with ouro_bringup.connect(start="wheel", seed=seed) as robot:
        for speed in rng.choice([-1, 1]) * np.array([0.5, rng.uniform(-0.55, 0.55)]):
            for _ in range(HOLD_SAMPLES):
                robot.drive(speed, TELEMETRY_PERIOD)
                true_speed = footprint(robot._supervisor.backend.truth()).forward_speed
                error, wheel = robot._place.forward_speed - true_speed, robot._estimator.wheel_speed
                rows.append([error - wheel.correction, error, *wheel.changes.flat])
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true")
    fits = parser.parse_args().fit
    runs = np.array([drive(seed) for seed in (range(10, 30) if fits else range(5000, 5020))])
    for name, errors in (("unfiltered", runs[..., 0]), ("filtered", runs[..., 1])):
        means, rms = np.abs(errors).mean(axis=1), np.sqrt(np.square(errors).mean())
        print(f"{name}: mean {means.mean():.3f}, RMS {rms:.3f}, worst build {means.max():.3f} m/s")
    if fits:
        rows = np.concatenate(runs)
        print(np.linalg.lstsq(rows[:, 2:], -rows[:, 0])[0].reshape(3, 3).round(4).tolist())


if __name__ == "__main__":
    main()
