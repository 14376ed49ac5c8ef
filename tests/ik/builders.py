"""Small skeletons and marker files for the tests."""

import struct

import numpy as np

from ouro_ik import Markers
from ouro_ik.formats.skel.reader import parse_skeleton

EVERY_FORM = """
# Every form of the grammar.
dofs {
  px { 0.1, -5, 5 } py { .2, -5, 5, 7 } pz { -.5, -5, 5 }
  qx { 0.2, -2, 2 } qy { -0.4, -2, 2 } qz { 0.1, -2, 2 } qw { 1.5, -2, 2 }
  ex { 0.3, -4, 4 } ey { 0.2, -4, 4 } ez { -6e-1, -4, 4 }
  arm<a-X> { 0.4, -1, 1 } 2nd { 0.1, -1, 1 } bone { 0.3, 0, 1 } bone { 0.3, 0, 1 }
}
mass { heavy { 2.5 } }
node base { 0
  chain { 9 translate { <px, py, pz> } chain { 1 rotate_quat { <qx, qy, qz, qw> } } }
  primitive { <1, 2, 1>, <0, 0.5, 0>, bone, CUBE, heavy, <1, 0.5, 0> }
  primitive { <1, 1, 1>, <0, 0, 0> }
  node upper { 1
    telescope { <0, 2, 0>, bone } scale { <1.5, 0.5, -1> } rotate_expmap { <ex, ey, ez> }
    primitive { <1, 1, 1>, <0, 0, 0>, bone, heavy }
    node lower { 2
      translate { <0.1, 2nd, 0> } rotate_cons { 0.5, y } rotate_euler { arm<a-X>, x }
      rotate_euler { 0.25, z } rotate_quat { <0, 0, 1, 1> } rotate_expmap { <0.1, 0, 0> }
      primitive { <1, 1, 1>, <0, 0, 0>, 0.1, HEAD, heavy }
    }
    INSIDE { <0.1, 0.2, 0.3>, 0, lower }
  }
  node other_dummy { 3 rotate_euler { arm<a-X>, z } primitive { <1,1,1>, <0,0,0>, bone, DUMMY } }
}
handles {
  A { <0.3, 0, 0.1>, 1, base } B { <0, 0.3, 0.1>, 2, upper } C { <0.2, 0.1, 0>, 3, other_dummy }
  D { <0, 0, 0.3>, 4, base } E { <0, 0.2, 0>, 5, base } F { <0.3, 0, 0>, 6, upper }
}
"""


def arm(shoulder=(-2.0, 2.0), elbow=(-2.0, 2.0), start=0.0):
    """Two half-metre links along x, turning about z."""
    return parse_skeleton(f"""
        dofs {{ shoulder {{ 0, {shoulder[0]}, {shoulder[1]} }}
                elbow {{ {start}, {elbow[0]}, {elbow[1]} }} }}
        node upper {{ 0 rotate_euler {{ shoulder, z }}
          node lower {{ 1 telescope {{ <1, 0, 0>, 0.5 }} rotate_euler {{ elbow, z }} }} }}
        handles {{ TIP {{ <0.5, 0, 0>, 0, lower }} }}""")


def rigid(rotation, dofs):
    """One turning body with three handles."""
    return parse_skeleton(f"""
        dofs {{ {dofs} }} node only {{ 0 {rotation} }}
        handles {{ X {{ <1,0,0>, 0, only }} Y {{ <0,1,0>, 1, only }} Z {{ <0,0,1>, 2, only }} }}""")


def trial(skeleton, points, labels=None):
    """Markers in a z-up file, at these points of the skeleton's axes."""
    points = np.reshape(points, (-1, len(labels or skeleton.handles), 3))
    return Markers(np.roll(points, 1, axis=-1), labels or skeleton.handle_names)


def c3d_bytes(positions, parameters=(), processor=84, scale=-1.0, analog=0, last=None):
    """A C3D file put together from the specification, so that no writer's habits are in it.

    `parameters` holds (group, name, value), the value a list of texts, a float or 16-bit words.
    """
    order = ">" if processor == 86 else "<"

    def floats(values):
        values = np.asarray(values, dtype=order + "f4")
        if processor != 85:
            return values.tobytes()
        return (4 * values).reshape(-1).view("<u2").reshape(-1, 2)[:, ::-1].tobytes()

    def entry(name, group, body):
        head = struct.pack("bb", len(name), group) + name.encode()
        return head + struct.pack(order + "H", len(body) + 3) + body + b"\0"

    groups = {group: i + 1 for i, group in enumerate(dict.fromkeys(p[0] for p in parameters))}
    section = bytes([1, 80, 0, processor]) + b"".join(entry(g, -i, b"") for g, i in groups.items())
    for group, name, value in parameters:
        if isinstance(value, float):
            body = bytes([4, 0]) + floats([value])
        elif isinstance(value[0], str):
            body = bytes([255, 2, 12, len(value)]) + "".join(v.ljust(12) for v in value).encode()
        else:
            body = bytes([2, 1, len(value)]) + np.array(value, order + "u2").tobytes()
        section += entry(name, groups[group], body)
    section = section.ljust(512 * (len(section) // 512 + 1), b"\0")

    frames, count, _ = np.shape(positions)
    samples = np.concatenate([np.nan_to_num(positions, nan=7.0), np.zeros((frames, count, 1))], 2)
    if scale > 0:
        samples = np.round(samples / scale)
    samples[np.isnan(positions).any(axis=2), 3] = -1
    table = np.hstack([samples.reshape(frames, -1), np.full((frames, analog), 99.0)])
    data = floats(table) if scale < 0 else table.astype(order + "i2").tobytes()
    last = min(frames, 65535) if last is None else last
    header = bytes([2, 80]) + struct.pack(order + "5H", count, analog, 1, last, 0) + floats([scale])
    header += struct.pack(order + "2H", 2 + len(section) // 512, 1) + floats([50.0])
    return header.ljust(512, b"\0") + section + data + bytes(-len(data) % 512)
