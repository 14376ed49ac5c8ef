"""Recording runs as rosbag2 bags, and reading them back."""
