"""A run's moments as a captioned film."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ouro_common.errors import OuroError, unknown
from ouro_common.files import replacing
from ouro_core.backend import CONTROL_PERIOD
from ouro_description.design import Design
from ouro_policy.scoring.moments import Moment
from ouro_sim.pictures.camera import SIZE, Camera

_ANIMATIONS = (".gif", ".webp")
_VIDEOS = (".mp4", ".webm")
_STEPS_PER_FRAME = 2
_FRAME_SECONDS = _STEPS_PER_FRAME * CONTROL_PERIOD
_FOLLOWING = 0.3  # The camera goes this share of the way to the robot in each frame.
_INK = (60, 64, 70)


def check_format(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in _ANIMATIONS + _VIDEOS:
        raise unknown("film format", suffix, _ANIMATIONS + _VIDEOS)
    if suffix in _VIDEOS and not shutil.which("ffmpeg"):
        raise OuroError(f"{suffix} needs the ffmpeg program. Install it, or write a .gif.")


def save(moments: Sequence[Moment], path: Path, design: Design, speed: float = 1) -> None:
    """Write a film, which at a `speed` over 1 leaves out frames."""
    if not moments:
        raise OuroError("the first build stopped before it moved, so there is nothing to film.")
    frames = _frames(moments, design, max(round(speed * _STEPS_PER_FRAME), 1))
    with replacing(path) as scratch:
        if path.suffix.lower() in _VIDEOS:
            _encode_video(frames, scratch)
        else:
            _encode_animation(frames, scratch)


def _frames(moments: Sequence[Moment], design: Design, stride: int) -> list[Image.Image]:
    speed = stride / _STEPS_PER_FRAME
    camera, frames = Camera(design, following=1 - (1 - _FOLLOWING) ** speed), []
    pace = "" if speed == 1 else f", {speed:g}x"
    large, small = ImageFont.load_default(22), ImageFont.load_default(14)
    for step in range(0, len(moments), stride):
        frames.append(camera.picture(moments[step].body))
        current = np.mean([moment.current for moment in moments[max(step - 25, 0) : step + 1]])
        note = f"simulated{pace}   {step * CONTROL_PERIOD:4.1f} s   {current:.1f} A"
        pen = ImageDraw.Draw(frames[-1])
        pen.text((16, 30), moments[step].caption, _INK, large, anchor="ls")
        pen.text((SIZE[0] - 180 - small.getlength(pace), 30), note, _INK, small, anchor="ls")
    return frames


def _encode_animation(frames: list[Image.Image], path: Path) -> None:
    # One palette for the whole film keeps it small, and free of flicker.
    sample = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames[::25]]))
    palette = sample.quantize(128)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(path, save_all=True, append_images=rest, duration=1000 * _FRAME_SECONDS, loop=0)


def _encode_video(frames: list[Image.Image], path: Path) -> None:
    source = f"-f rawvideo -pix_fmt rgb24 -s {SIZE[0]}x{SIZE[1]} -r {1 / _FRAME_SECONDS:g} -i -"
    command = ["ffmpeg", "-v", "error", *source.split(), "-pix_fmt", "yuv420p", f"file:{path}"]
    done = subprocess.run(
        command, input=b"".join(map(Image.Image.tobytes, frames)), capture_output=True
    )
    if done.returncode or done.stderr:  # Some versions report a full disk, and still exit with 0.
        raise OuroError(f"ffmpeg failed: {done.stderr.decode().strip()}. Write a .gif instead.")
