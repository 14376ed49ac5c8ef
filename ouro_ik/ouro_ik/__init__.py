"""Inverse kinematics for any skeleton, from motion-capture markers."""

import lazy_loader

# The names in __init__.pyi load on first use, so reading markers or an idle node needs no Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
