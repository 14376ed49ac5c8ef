from launch import LaunchDescription

from ouro_bringup.launching.ros_launch import describe


def generate_launch_description() -> LaunchDescription:
    return describe("cable_cell")
