import os
import signal
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pytest

from ouro_common.background import in_background
from ouro_common.errors import FileError, OuroError
from ouro_common.messages import collected, warn
from support.processes import wait_until


def talkative():
    warn("first")
    yield os.getpid()
    warn("second")
    raise FileError("a.bag", "is odd.", line=3)


def lingering(folder):
    with tempfile.TemporaryDirectory(dir=folder):
        yield os.getpid()
        time.sleep(600)


@pytest.mark.parametrize("cores", [1, 2])
def test_results_warnings_and_errors_come_in_order(cores):
    with collected() as heard, in_background(talkative, cores) as results:
        assert (next(results) == os.getpid()) == (cores == 1) and heard == ["first"]
        with pytest.raises(FileError, match=r"^a\.bag, line 3: is odd") as raised:
            next(results)
    assert heard == ["first", "second"] and raised.value.line == 3


@pytest.mark.parametrize("cores", [1, 2])
def test_leaving_the_block_ends_the_job_and_removes_its_files(cores, tmp_path):
    with in_background(partial(lingering, tmp_path), cores) as results:
        next(results)
        assert list(tmp_path.glob("tmp*"))
    assert not list(tmp_path.glob("tmp*"))


def test_a_killed_worker_is_an_error_and_no_hang(tmp_path):
    with in_background(partial(lingering, tmp_path), 2) as results:
        os.kill(next(results), signal.SIGKILL)
        with pytest.raises(OuroError, match="a worker was killed"):
            next(results)


def test_a_worker_ends_in_good_order_when_its_command_is_killed(tmp_path, start):
    code = f"""
import sys; sys.path += {list(map(str, Path(__file__).parents[:2]))}
from test_background import *
with in_background(partial(lingering, {str(tmp_path)!r}), 2) as results:
    print("working", next(results), flush=True)
    time.sleep(600)
"""
    command = start(program=[sys.executable, "-c", code])
    command.expect("working")
    assert list(tmp_path.glob("tmp*"))
    command.process.kill()
    wait_until(lambda: not list(tmp_path.glob("tmp*")))
