"""The launch graphs, and the two launchers that read them.

apt's `ros2` runs outside the user's environment, so this folder imports only the standard library,
PyYAML and ROS's launch packages. Whatever else it must know, it asks of `launch_facts`.
"""
