"""Writing TRC, as OpenSim does."""

from pathlib import Path

from ouro_common.messages import warn
from ouro_common.wording import as_text, listing
from ouro_ik.formats import files
from ouro_ik.formats.writing import millimetre_batches
from ouro_ik.model.markers import Markers


def write(path: Path, markers: Markers) -> None:
    frames, count, rate = len(markers), len(markers.labels), f"{markers.rate:.10g}"
    first = markers.first_frame
    # OpenSim refuses a blank label.
    labels = [_cell(label) or f"*{n}" for n, label in enumerate(markers.labels, start=1)]
    header = [
        f"PathFileType\t4\t(X/Y/Z)\t{_cell(path.name)}",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\t"
        "OrigDataRate\tOrigDataStartFrame\tOrigNumFrames",
        f"{rate}\t{rate}\t{frames}\t{count}\tmm\t{rate}\t{first}\t{frames}",
        "Frame#\tTime\t" + "\t".join(f"{label}\t\t" for label in labels),
        "\t\t" + "\t".join(f"X{n}\tY{n}\tZ{n}" for n in range(1, count + 1)),
        "",
    ]
    row = "%d\t%.9f" + "\t%.4f" * (3 * count) + "\n"
    stamps = enumerate(markers.times, start=first)
    with files.writing(path) as file:
        file.write("".join(f"{line}\n" for line in header).encode(errors="replace"))
        for batch in millimetre_batches(markers):
            rows = (
                row % (*next(stamps), *frame) for frame in batch.reshape(len(batch), -1).tolist()
            )
            # OpenSim refuses a row that ends in a blank gap.
            file.write("".join(rows).replace("nan", "NaN").encode())
    if changed := [new for new, old in zip(labels, markers.labels, strict=True) if new != old]:
        warn(
            f"Other programs will find these labels changed in {path.name}, because OpenSim needs "
            f"each one filled in and a spreadsheet must not take it for a formula: "
            f"{listing(changed)}."
        )


def _cell(text: str) -> str:
    return as_text(" ".join(text.split()))
