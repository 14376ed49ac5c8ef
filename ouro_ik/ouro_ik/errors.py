"""Everything this package raises on purpose."""

from pathlib import Path

from ouro_common.errors import InputError


class IKError(InputError):
    """Bad input. The message names the cause and the next step."""


class FileFormatError(IKError):
    """A file that cannot be read. `line` and `column` count from 1, where the file is text."""

    def __init__(
        self, path: str | Path, problem: str, line: int | None = None, column: int | None = None
    ) -> None:
        place = str(path)
        if line is not None:
            place += f", line {line}"
        if column is not None:
            place += f", column {column}"
        super().__init__(f"{place}: {problem}")
        self.path = path
        self.line = line
        self.column = column


class MarkerSetError(IKError):
    """The markers cannot be paired with the skeleton's handles."""
