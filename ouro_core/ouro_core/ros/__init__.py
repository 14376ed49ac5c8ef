"""The ROS side of the core. Nothing else in this package imports rclpy."""
