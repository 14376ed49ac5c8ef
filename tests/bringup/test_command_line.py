import subprocess
import sys

import pytest

from ouro_bringup.cli import COMMANDS


def test_help_imports_nothing_heavy():
    code = "from ouro_bringup.cli import _parser; import sys; _parser(None); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "rclpy", "torch"} & set(loaded)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(ouro, command):
    code, out, _ = ouro(command, "--help")
    assert code == 0 and out.startswith(f"usage: ouro {command}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("launch simm", "Choose from: sim, sim_roll"),
        ("launch sim sped:=1", "unknown launch argument 'sped'"),
        ("launch sim speed=1", "name:=value"),
        ("launch sim speed:=-1", "from 0 up"),
        ("launch sim gain:=nan", "from 0 to 1.5"),
        ("launch sim seed:=1.5", "a whole number"),
        ("launch sim namespace:=1a", "no digit first"),
        ("launch sim policy:=absent.npz", "no such file"),
        ("launch sim start:=ball", "flat, wheel"),
        ("evaluate roll --builds 0", "from 1 to"),
        ("evaluate roll --policy bite", "is a bite policy"),
        ("evaluate roll --world moon", "reference, realistic"),
        ("evaluate roll --robot absent.json", "cannot read the robot profile"),
        ("evaluate roll --policy a.npz --policy b.npz", "--policy is given twice"),
        ("ik solve a b --poses=a.csv --poses b.csv", "--poses is given twice"),
        ("model --urdf .", "is a folder"),
    ],
)
def test_a_mistake_gets_one_message(ouro, line, message):
    code, out, err = ouro(*line.split())
    assert code and not out and message in err
