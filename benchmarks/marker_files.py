"""Time and memory to read a large TRC file, beside OpenSim.

python benchmarks/marker_files.py [FRAMES]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import ouro_ik

MARKERS = 50
READERS = {
    "ouro_ik": ("from ouro_ik import load_markers as read", "import chardet"),
    "OpenSim": ("from opensim import TimeSeriesTableVec3 as read", ""),
}
# VmHWM is the peak. `getrusage` would count this script's own, from before the child's exec.
MEASURE = """
import re, sys, time
{}
{}
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before, began = peak(), time.process_time()
read(sys.argv[1])
print(time.process_time() - began, peak() - before)
"""


def main() -> None:
    frames = int(sys.argv[1]) if sys.argv[1:] else 200_000
    positions = np.random.default_rng(0).uniform(-2, 2, (frames, MARKERS, 3))
    positions[::50, ::7] = np.nan
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.trc")
        ouro_ik.save_markers(path, ouro_ik.Markers(positions, [f"M{i}" for i in range(MARKERS)]))
        print(f"{path.stat().st_size / 1e6:.0f} MB of text, {positions.nbytes / 1e6:.0f} MB read")
        for name, imports in READERS.items():
            command = [sys.executable, "-c", MEASURE.format(*imports), str(path)]
            output = subprocess.check_output(command, cwd=folder, text=True)
            seconds, peak = map(float, output.splitlines()[-1].split())
            print(f"{name}: {seconds:.1f} s of CPU, {peak / positions.nbytes:.2f} × the result")


if __name__ == "__main__":
    main()
