"""How far the same policy node rolls the `emulated` graph, beside `sim_roll` on the same builds."""

import argparse
import re
import statistics
import subprocess
import sys

COMMON = "behavior:=roll start:=wheel gain:=1 duration:=8 viewer:=none estimate:=false"
CONTENDERS = {
    "sim_roll": "sim_roll speed:=0",
    "emulated": "emulated",
    "emulated, 5 % more lost": "emulated faults:=drop=0.05",
}


def distance(graph: str, seed: int) -> float:
    arguments = f"-m ouro_bringup launch {graph} {COMMON} namespace:=rolling seed:={seed}".split()
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    (found,) = re.findall(r"distance\D*?(-?[\d.]+) m", run.stdout + run.stderr)
    return float(found)


def main(seeds: list[int]) -> None:
    print("seed", *CONTENDERS, sep=" | ")
    rows = []
    for seed in seeds:
        rows.append([distance(graph, seed) for graph in CONTENDERS.values()])
        print(seed, *(f"{metres:.2f} m" for metres in rows[-1]), sep=" | ", flush=True)
    means = [statistics.mean(column) for column in zip(*rows, strict=True)]
    print("mean", *(f"{mean:.2f} m ({mean / means[0]:.1%})" for mean in means), sep=" | ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", default=list(range(7000, 7010)))
    main(parser.parse_args().seeds)
