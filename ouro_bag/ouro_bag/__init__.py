"""Reading and writing any ROS 2 bag."""
