import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]
OURO = (sys.executable, "-m", "ouro_bringup")


def wait_until(condition, seconds=90, explain=lambda: ""):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {seconds} s. {explain()}"
        time.sleep(0.02)
    return result


def needed_program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    if not found:
        pytest.skip(f"{names[0]} is not installed")
    return found


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Running:
    """A process with its output in files, so that it never blocks on a pipe."""

    def __init__(self, arguments, folder, program=OURO, **options):
        folder.mkdir()
        self._stdout, self._stderr = folder / "stdout", folder / "stderr"
        options = {"cwd": folder.parent, "stdin": subprocess.DEVNULL} | options
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            command = [*program, *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=stdout, stderr=stderr, **options)

    @property
    def stdout(self):
        return self._stdout.read_text()

    @property
    def output(self):
        return self.stdout + self._stderr.read_text()

    def expect(self, pattern, seconds=90):
        """Waits for a regular expression in the output, and returns the match."""
        wait_until(
            lambda: self.process.poll() is not None or re.search(pattern, self.output),
            seconds,
            lambda: self.output,
        )
        match = re.search(pattern, self.output)
        assert match, self.output
        return match

    def finish(self, seconds=180):
        wait_until(lambda: self.process.poll() is not None, seconds, lambda: self.output)
        return self.process.returncode

    def children(self):
        """Process id: command line."""
        found = {}
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                found[child.pid] = "\0".join(child.cmdline())
        return found

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise
