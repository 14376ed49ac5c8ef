"""The cache of compiled code, across real processes."""

import os
import shutil
import subprocess
import sys

import pytest

SOURCES = {
    "numbers_.py": "GAIN = 2.0\n",
    "inner.py": """
from numbers_ import GAIN
from ouro_common.jit import compiler

@compiler(cached=False)
def scaled(x):
    return GAIN * x
""",
    "outer.py": """
from inner import scaled
from ouro_common.jit import compiler

@compiler(notice="compiling", fastmath={"nsz", "contract", "arcp"})
def entry(x):
    return scaled(x) + 1

print(entry(10.0))
entry(1)
for timer in __import__("threading").enumerate()[1:]:
    timer.join()
""",
}


def checkout(folder):
    folder.mkdir()
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    return folder


def run(folder, cache):
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", str(folder / "outer.py")]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return float(done.stdout), done.stderr.strip()


@pytest.mark.slow
def test_checkouts_share_code_until_a_constant_or_kernel_in_another_file_changes(tmp_path):
    first, cache = checkout(tmp_path / "first"), tmp_path / "cache"
    assert run(first, cache) == (21, "compiling\nCompiled.")
    second = shutil.copytree(first, tmp_path / "second")
    (second / "inner.py").write_text("# A comment.\n" + SOURCES["inner.py"])
    assert run(second, cache) == (21, "")
    (second / "numbers_.py").write_text("GAIN = 3.0\n")
    assert run(second, cache) == (31, "compiling\nCompiled.")
    (second / "inner.py").write_text(SOURCES["inner.py"].replace("GAIN * x", "GAIN + x"))
    assert run(second, cache) == (14, "compiling\nCompiled.")


def test_with_nowhere_to_save_it_runs_and_names_the_setting(tmp_path):
    folder = checkout(tmp_path / "install")
    (folder / "__pycache__").touch()
    result, said = run(folder, folder / "outer.py" / "cache")
    assert result == 21
    assert "Set NUMBA_CACHE_DIR" in said
