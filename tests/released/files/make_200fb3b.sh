#!/usr/bin/env bash
# How `200fb3b/` was made, with that commit installed, in a folder that held only world.json and
# scene.yaml. Never run it on later code: the files stand for what users keep.
set -eu
ouro() { python -m ouro_bringup "$@"; }

robot() {
    ouro sysid "$1" --calibration defaults --magnet-grams 170 --link-grams 33 --out profile.json
    echo '{"centre_us": [1480, 1490, 1500, 1510, 1520, 1530, 1470, 1460],
           "sign": [1, 1, -1, 1, 1, 1, 1, 1]}' >original_calibration.json
    ouro calibrate --import original_calibration.json --out calibration.json
}

training() {
    # A narrow network to start from keeps the checkpoint small.
    python - <<'END'
import numpy as np
from ouro_policy import Policy

random = np.random.default_rng(0)
shapes = [(8, 66), (8, 8), (8, 8)]
actor = tuple((random.normal(0, 0.2, s).astype("f"), np.zeros(s[0], "f")) for s in shapes)
Policy("roll", 0.698, 0.6, actor, np.full(8, -1, "f")).save("narrow.npz")
END
    ouro train roll --init narrow.npz --robot profile.json --seed 3 --envs 16 --steps 2048 --out run
    rm narrow.npz run/events.out.*  # TensorBoard's own file, named after the computer
}

logs() {
    cp "$(python -c 'import ouro_policy; print(*ouro_policy.__path__)')/shipped/roll.npz" shipped_roll.npz
    for log in log.npz log.csv; do
        ouro run roll --seed 1 --duration 0.5 --speed 0 --log $log
    done
}

bags() {
    ouro launch sim_roll seed:=2 gain:=0.9 duration:=2 speed:=0 viewer:=none record:=bag
    # As a killed recorder leaves it, on the real robot's nodes and under a namespace.
    python -m ouro_bringup launch emulated behavior:=wave namespace:=left viewer:=none \
        calibration:=calibration.json faults:=reversed=j3 record:=cut_bag &
    until [ "$(cat cut_bag/*.mcap 2>/dev/null | wc -c)" -gt 70000 ]; do sleep 0.1; done
    kill -KILL "$(pgrep -P $! -f recorder_node)"
    kill -TERM $! && wait $!
}

cables() {
    ouro cable run scene.yaml --out tracks.npz
    ouro cable harness --template harness.yaml
}

skeleton() {
    ouro ik solve examples/ik/body.skel examples/ik/walk.c3d --frames ::10 --fit fitted.skel
}

if [ $# = 0 ]; then
    python -m ouro_bringup emulate --port dongle --seed 4 </dev/null &
    until [ -e dongle ]; do sleep 0.1; done
    robot dongle
    kill $!
    training; logs; bags; cables; skeleton
else
    "$@"
fi
