"""The wall time of the whole `ouro report` command, as a share of another checkout's.

That checkout records each 8 s run on its emulator, so that both can read it. A bag that is already
in the folder is kept. Run this twice, so that both have compiled their kernels.

    git worktree add /tmp/peer bc7bd55
    python benchmarks/report_speed.py /tmp/runs --peer /tmp/peer
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RUNS = {
    "wave": ["behavior:=wave", "seed:=5"],
    "roll": ["behavior:=roll", "start:=wheel", "gain:=1", "seed:=7"],
    "dead": ["behavior:=identify", "faults:=dead=j5", "seed:=6"],
}
FORMS = {"summary": [], "page": ["--out", "report.html"], "json": ["--json"]}


def seconds(checkout: Path, folder: Path, *arguments: str) -> float:
    (folder / "report.html").unlink(missing_ok=True)
    packages = os.pathsep.join(str(path) for path in checkout.resolve().glob("ouro_*/"))
    command = [sys.executable, "-m", "ouro_bringup", *arguments]
    began = time.monotonic()
    environment = os.environ | {"PYTHONPATH": packages}
    subprocess.run(command, env=environment, cwd=folder, capture_output=True, check=True)
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer", type=Path, required=True)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--forms", nargs="*", choices=FORMS, default=FORMS)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for run in args.runs:
        if not (args.folder / run).exists():
            settings = [*RUNS[run], "duration:=8", "viewer:=none", f"record:={run}"]
            seconds(args.peer, args.folder, "launch", "emulated", *settings)
        for form in args.forms:
            before, peer, after = (
                seconds(checkout, args.folder, "report", run, *FORMS[form])
                for checkout in (ROOT, args.peer, ROOT)
            )
            ours = (before + after) / 2
            print(f"{run:6}{form:9}{ours:5.2f} s of {peer:5.2f} s: {ours / peer:.1%}", flush=True)


if __name__ == "__main__":
    main()
