"""Kept for programs that import these from here. New code takes them from `ouro_common`."""

from ouro_common.errors import OuroError, choose, unknown

__all__ = ["OuroError", "choose", "unknown"]
