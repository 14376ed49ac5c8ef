"""These parts of the cable node speak ROS, for any robot."""
