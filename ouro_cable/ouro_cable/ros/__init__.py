"""The parts of the cable node that speak ROS, for any robot."""
