import json

import numpy as np
from PIL import Image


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
