"""Everything this package raises on purpose."""

from pathlib import Path

from ouro_common.errors import OuroError


class IKError(OuroError):
    """Bad input. The message names the cause and the next step."""


class FileFormatError(IKError):
    """A file that cannot be read.

    Args:
        path: The file.
        problem: What is wrong with it, and the next step.
        line: Where, counting from 1, if the file is text.
        column: Where in that line, counting from 1.
    """

    def __init__(
        self, path: str | Path, problem: str, line: int | None = None, column: int | None = None
    ) -> None:
        places = (f", {unit} {n}" for unit, n in (("line", line), ("column", column)) if n)
        super().__init__(f"{path}{''.join(places)}: {problem}")
        self.path, self.line, self.column = path, line, column


class MarkerSetError(IKError):
    """The markers cannot be paired with the skeleton's handles."""
