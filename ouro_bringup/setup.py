from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "ouro_bringup"
EXAMPLES = [file for file in Path("../examples").rglob("*.*") if file.suffix != ".pyc"]

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    package_data={NAME: ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
        (f"share/{NAME}/rviz", glob("rviz/*.rviz")),
        *((f"share/{NAME}/{file.parent.relative_to('..')}", [str(file)]) for file in EXAMPLES),
    ],
    entry_points={
        "console_scripts": [
            "ouro = ouro_bringup.cli:main",
            "emulator_node = ouro_bringup.emulator_node:main",
            "launch_facts = ouro_bringup.launch_facts:main",
            "player_node = ouro_bringup.player_node:main",
            "recorder_node = ouro_bringup.recorder_node:main",
            "viewer_node = ouro_bringup.viewer_node:main",
        ]
    },
)
