"""Bite, drive away, come back and open, with no ROS.

python examples/there_and_back.py               # in the simulator
python examples/there_and_back.py /dev/ttyUSB0  # on the real robot
"""

import sys

import ouro_bringup

with ouro_bringup.connect(port=sys.argv[1] if sys.argv[1:] else None) as robot:
    robot.run("bite")  # returns when latched, or raises with the reason
    robot.drive(0.3, seconds=4)
    print(f"Drove to {robot.position:.2f} m")
    robot.go_to(0.0)
    print(f"Back at {robot.position:.2f} m")
    robot.run("open")
