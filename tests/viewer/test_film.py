import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ouro_sim.backend import SimBackend
from ouro_sim.pictures.camera import Camera
from ouro_sim.robots import Conditions


def test_a_film_shows_the_robots_own_profile(ouro, tmp_path):
    def battery_column(link):
        profile, film = tmp_path / f"{link}.json", tmp_path / f"{link}.gif"
        profile.write_text(json.dumps({"version": 2, "battery_link": link}))
        options = "--builds", 1, "--duration", 0.1, "--robot", profile, "--out", film
        assert ouro("demo", "cobra", *options)[0] == 0
        with Image.open(film) as picture:
            red, green, _ = np.asarray(picture.convert("RGB"), dtype=int).T
        return np.median(np.nonzero(red > 2.5 * green + 20)[0]) / len(red)

    assert battery_column("s1") < 0.42 < 0.58 < battery_column("s7")


def test_a_picture_shows_the_terrain_and_follows_the_robots_height():
    def picture(world, x):
        body = SimBackend(0, "wheel", Conditions.load(world)).truth()
        height = float(body.ground.height(x))
        moved = replace(
            body, position=body.position + np.array([x, 0, height]), floor_height=height
        )
        return np.asarray(Camera().picture(moved), dtype=int).transpose(2, 0, 1)

    def robots_row(red, green, _):
        return np.median(np.nonzero(green > 2 * red + 20)[0])

    red, _, blue = low = picture("rug", 0.3)
    assert (blue > red + 40).mean() > 0.1
    assert robots_row(*picture("steep-ramp", 1.5)) == pytest.approx(robots_row(*low), abs=3)
