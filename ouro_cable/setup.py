from setuptools import find_packages, setup

NAME = "ouro_cable"

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    package_data={NAME: ["py.typed", "__init__.pyi", "robot/harness.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "cable_node = ouro_cable.cable_node:main",
            "cycle_node = ouro_cable.cycle_node:main",
        ]
    },
)
