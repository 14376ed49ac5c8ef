#!/usr/bin/env bash
# How `bc7bd55/` was made, with that commit installed, in a folder that held only its YAML, URDF and
# Python files. Never run it on later code: the files stand for what users keep.
set -eu
ouro() { python -m ouro_bringup "$@"; }
export XDG_CONFIG_HOME=$PWD/config

python - <<'END'
from pathlib import Path

import numpy as np
from ouro_core.profile import RobotProfile
from ouro_hardware.calibration import Calibration, stored_path
from ouro_policy import Policy

eight = np.linspace(-1, 1, 8)
RobotProfile(
    latency_s=0.06, slew_rad_s=6.5, magnet_n=1.9, link_mass_kg=0.033, deadband_rad=0.012,
    strength=list(0.95 + 0.05 * eight), stiffness=list(1 - 0.1 * eight), friction=0.8,
    offset_rad=list(0.02 * eight), backlash_rad=list(0.03 + 0.005 * eight),
    uncertainty={"friction": 0.2}, mass_kg={"battery": 0.05, "s8": 0.03}, battery_link="s2",
    battery_position_m=[0.02, 0, 0.024], servo_torque_nm=0.18, servo_stall_current_a=0.9,
    servo_speed_rad_s=9,
).save(Path("profile.json"))
Calibration(
    centre_us=[1480, 1490, 1500, 1510, 1520, 1530, 1470, 1460], sign=[1, 1, -1, 1, 1, 1, 1, 1],
    channel=[1, 2, 3, 4, 6, 5, 7, 8], imu_turn_deg={"imu_head": 90, "imu_mid": 0},
    imu_upside_down={"imu_head": False, "imu_mid": True},
).save(stored_path(7))

# A narrow network to start from keeps the checkpoint small.
random = np.random.default_rng(0)
shapes = [(8, 67), (8, 8), (8, 8)]
actor = tuple((random.normal(0, 0.2, s).astype("f"), np.zeros(s[0], "f")) for s in shapes)
task = {"goal": {"height": (0.03, 0.13)}, "custom_task": "rear.py"}
Policy("rear", 0.0, 0.8, actor, np.full(8, -1, "f"), **task).save("narrow.npz")
END
ouro train rear.py --init narrow.npz --robot profile.json --seed 3 --envs 16 --steps 2048 --out run
rm -rf narrow.npz run/events.out.* run/.lock __pycache__

ouro launch emulated behavior:=wave duration:=2 viewer:=none robot:=profile.json record:=bag \
    faults:="reversed=j3 swapped=j5:j6 turned=head_imu:90 upside_down=mid_imu"

# This leaves the heat record, beside the stored calibration.
python -m ouro_bringup emulate --port dongle </dev/null &
until [ -e dongle ]; do sleep 0.1; done
ouro run wave --port dongle --calibration defaults --gain 1 --duration 5
kill $!

ouro cable run scene.yaml --out tracks.npz
