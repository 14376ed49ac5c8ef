"""Opening and saving files, with the error classes that this package promises."""

from pathlib import Path

from ouro_common import files
from ouro_common.errors import reraised_as
from ouro_ik.errors import FileFormatError, IKError


def read_bytes(path: Path, kind: str, most_mib: int) -> bytes:
    with reraised_as(lambda error: FileFormatError(path, error.reason)):
        data = files.read_bytes(path, kind, most_mib << 20)
    if not data:
        raise FileFormatError(path, "the file is empty; copy or export it again")
    return data


@reraised_as(IKError)
def write_lines(path: str | Path, lines: list[str]) -> None:
    files.write_file(Path(path), "\n".join(lines) + "\n")
