"""The errors of this package, under the names that it exports."""

from ouro_common.errors import OuroError, SettingError

IKError = OuroError
FileFormatError = SettingError


class MarkerSetError(OuroError):
    """The markers do not suit the skeleton: they cannot be paired, or are of another size."""
