"""Which files `ouro ik solve` will write, checked before any work is done."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from ouro_common.errors import OuroError
from ouro_common.files import check_writable
from ouro_common.outputs import FileKind, Outputs
from ouro_common.wording import command_line
from ouro_ik import Skeleton
from ouro_ik.formats.model_files import check_savable
from ouro_ik.formats.results import MARKS, MOTION, POSE_TABLE, result_files
from ouro_ik.formats.summary import RECORD, SUMMARY, record_path
from ouro_ik.formats.tables import marks_path

TRIAL = "{trial}"


def fit_file(named: Path | None, folder: Path | None, skeleton: Skeleton) -> Path:
    files = result_files(skeleton)
    if "fit" not in files:
        raise OuroError("a robot cannot be fitted. Move its handles in the mapping file instead.")
    return named or (folder or Path()) / files["fit"].usual_name


def plan(
    skeleton: Skeleton,
    trials: Sequence[Path],
    named: Mapping[str, Path],
    folder: Path | None,
    is_many: bool,
) -> dict[Path, dict[str, Path]]:
    """Return each trial's outputs, by option. Several trials each get a folder within `folder`."""
    if folder and is_many and TRIAL not in str(folder):
        folder /= TRIAL
    files = result_files(skeleton)
    usual = (
        {n: folder / each.usual_name for n, each in files.items() if n != "fit"} if folder else {}
    )
    patterns = {n: path for n, path in named.items() if n == "fit"} | usual | dict(named)
    stems = Counter(trial.stem for trial in trials)  # A folder may have walk.c3d and walk.trc.
    names = [t.stem if stems[t.stem] == 1 else f"{t.stem}_{t.suffix[1:]}" for t in trials]
    _check_many(trials, names, patterns)
    return {
        trial: {n: Path(str(path).replace(TRIAL, name)) for n, path in patterns.items()}
        for trial, name in zip(trials, names, strict=True)
    }


def claim(
    outputs: Outputs,
    planned: Mapping[Path, Mapping[str, Path]],
    skeleton: Skeleton,
    read: Sequence[Path | None],
    fit_is_named: bool,
) -> None:
    """Claim every planned file. A fit under the default name may be another subject's."""
    paths = [(name, path) for files in planned.values() for name, path in files.items()]
    kinds = [(path, _kind(name, path, skeleton)) for name, path in paths if name != "bag"]
    kinds += [(marks_path(path), MARKS) for name, path in paths if name == "poses"]
    fit = next((path for name, path in paths if name == "fit"), None)
    outputs.claim([each for each in kinds if each[0] is fit], read, precious=not fit_is_named)
    outputs.claim([each for each in kinds if each[0] is not fit], read)
    if fit:
        check_savable(fit, skeleton)
    for folder in (path for name, path in paths if name == "bag"):
        _check_bag(folder, skeleton, [path for path, _ in kinds])
        outputs.reserve(folder)


def claim_summary(
    outputs: Outputs,
    named: Path | None,
    folder: Path | None,
    trials: Sequence[Path],
    read: Sequence[Path | None],
) -> Path | None:
    """Claim the one summary of all trials, and the record beside it, if one is wanted."""
    if named and TRIAL in str(named) and len(trials) > 1:
        raise OuroError(f"one summary holds all trials. Give --summary a name without {TRIAL}.")
    if not named and folder and (TRIAL not in str(folder) or len(trials) == 1):
        named = folder / "summary.csv"
    if path := named and Path(str(named).replace(TRIAL, trials[0].stem)):
        check_writable(path)
        outputs.claim([(path, SUMMARY), (record_path(path), RECORD)], read)
    return path


def _check_many(trials: Sequence[Path], names: Sequence[str], patterns: Mapping[str, Path]) -> None:
    if len(trials) < 2:
        return
    if "fit" in patterns:
        raise OuroError("--fit takes one trial. Fit to that, then solve the rest with the result.")
    keys = names if patterns else list(map(str, trials))
    if (twice := Counter(keys).most_common(1)[0])[1] > 1:
        name = trials[keys.index(twice[0])].stem
        raise OuroError(f"two trials are named {name}. Solve them in separate commands.")
    for name, path in patterns.items():
        if TRIAL not in str(path):
            example = path.with_stem(TRIAL) if path.name else TRIAL
            raise OuroError(
                f"each trial needs its own file. Give --{name} {command_line(example)}."
            )


def _kind(name: str, path: Path, skeleton: Skeleton) -> FileKind:
    kind, suffix = result_files(skeleton)[name].kind, path.suffix.lower()
    if name in ("poses", "uncertainty"):
        return MOTION.kind if suffix in MOTION.kind.suffixes else POSE_TABLE.kind
    if name in ("c3d", "plot") and suffix not in kind.suffixes:
        raise OuroError(f"--{name} {path}: the name must end in {' or '.join(kind.suffixes)}.")
    return kind


def _check_bag(folder: Path, skeleton: Skeleton, files: Sequence[Path]) -> None:
    from ouro_ik.formats.robots.joint_bag import check_bag

    check_bag(folder, skeleton)
    check_writable(folder / "metadata.yaml")
    if any(file.resolve().is_relative_to(folder.resolve()) for file in files):
        raise OuroError(f"{folder} is also where another output goes. Give the bag its own folder.")
