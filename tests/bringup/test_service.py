"""The example service, as far as it can be run without systemd."""

import configparser
import shlex
import signal
import subprocess

import pytest

from support.processes import ROOT, is_alive, needed_program, wait_until

UNIT = ROOT / "examples/ouro.service"


def test_systemd_accepts_the_unit():
    done = subprocess.run([needed_program("systemd-analyze"), "verify", UNIT], capture_output=True)
    assert (done.returncode, UNIT.name in done.stderr.decode()) == (0, False), done.stderr


@pytest.mark.slow
@pytest.mark.realtime
def test_it_starts_limp_and_never_restarts_into_motion(start, probe, tmp_path):
    from ouro_core.ros import topics
    from support.graphs import Launched, twist

    unit = configparser.ConfigParser(interpolation=None)
    unit.read(UNIT)
    *_, script = shlex.split(unit["Service"]["ExecStart"])
    graph, *settings = script.partition("/ouro launch ")[2].split()
    settings = [each for each in settings if not each.startswith(("port:=", "viewer:="))]
    # Not even a behavior that its owner adds to the command may arm it.
    settings += [f"port:={tmp_path}/dongle", "calibration:=defaults", "behavior:=drive"]
    start("emulate", "--port", tmp_path / "dongle").expect("Ctrl-C ends it")

    first = Launched(start, probe, *settings, graph=graph)
    assert first.stays_limp(0.5) and not first.applied and first.enable(True)
    first.begin("drive")
    with first.streaming(topics.CMD_VEL, twist(0.05)):
        first.until(lambda: first.is_driven)
        nodes = first.run.children()
        first.run.stop(signal.SIGKILL)
        wait_until(lambda: not any(map(is_alive, nodes)))
        second = Launched(start, probe, *settings, graph=graph)
        second.expect("drive", "cancelled")
        assert second.stays_limp(1) and second.enable(True) and second.stays_limp(1)
    assert second.run.stop() == 0
