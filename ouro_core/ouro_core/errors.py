"""The error for mistakes that the user can mend."""

from ouro_common.errors import OuroError, choose, unknown

__all__ = ["OuroError", "choose", "unknown"]
