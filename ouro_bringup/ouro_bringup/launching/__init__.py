"""The launch graphs, and the two launchers that read them.

apt's `ros2` runs outside the user's environment, so this folder imports only what every ROS has:
the standard library, PyYAML, NumPy and the launch packages. It asks `launch_facts` for the rest.
"""
