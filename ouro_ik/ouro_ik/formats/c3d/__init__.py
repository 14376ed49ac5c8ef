"""C3D marker files."""


def is_c3d(data: bytes) -> bool:
    """Tell C3D from text, which may have a P as its second letter too, but has no zero byte."""
    return data[1:2] == b"P" and (b"\0" in data[:512] or len(data) < 24)
