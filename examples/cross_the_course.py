"""Cross a sill, a rug, a ramp and a step, with no map and no ROS.

python examples/cross_the_course.py           # in the simulator
python examples/cross_the_course.py PORT      # on a robot, or on `ouro emulate --world course`
"""

import sys

import ouro_bringup

port = sys.argv[1] if sys.argv[1:] else None
with ouro_bringup.connect(port, world="course", gain=1.0) as robot:  # A bite needs the full gain.
    robot.run("bite")
    robot.go_to(3.0)  # At the step it takes a run-up, and then opens, climbs and bites.
    print(f"Arrived at {robot.position:.2f} m after {robot.time:.0f} s")
