"""Which files a command may replace: those that it wrote, if nobody has changed them since."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from hmc_emotion.errors import UserError
from hmc_emotion.model_folder import check_outside_models
from hmc_emotion.storage import cache_dir, digest, file_digest

SHARDS = "part-?????.parquet"


@contextmanager
def writing(
    command: str,
    outputs: Sequence[str | Path | None],
    overwrite: bool,
    inputs: Iterable[str | Path] = (),
) -> Iterator[None]:
    """Refuse before the work what would lose a file, and note afterwards what was written.

    An output is a file, a folder of shards, `-` for standard output, or None.
    """
    paths, inputs = [Path(each) for each in outputs if each and str(each) != "-"], list(inputs)
    for path in paths:
        _check_not_input(path, inputs)
        check_outside_models(path)
        for file in () if overwrite else _files(path):
            if file.stat().st_size and not is_own(command, file):
                raise UserError(
                    f"{file} exists, and is not as `{command}` left it. Write somewhere else, or "
                    "replace it with --overwrite."
                )
    earlier = [_note(command, file) for path in paths for file in _files(path)]
    yield
    with suppress(OSError):
        for note in earlier:
            note.unlink(missing_ok=True)
    for file in (file for path in paths for file in _files(path)):
        may_replace(command, file)


def is_own(command: str, file: Path) -> bool:
    return file.is_file() and _note(command, file).exists()


def may_replace(command: str, file: Path) -> None:
    """Note that `command` would lose nothing by replacing the file as it is now."""
    with suppress(OSError):  # without its note, a file is only safer
        cache_dir("outputs").mkdir(parents=True, exist_ok=True)
        _note(command, file).touch()


def is_folder(path: Path) -> bool:
    return path.is_dir() or not path.suffix


def _files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(path.glob(SHARDS))


def _note(command: str, file: Path) -> Path:
    return cache_dir("outputs") / digest(command, file.resolve(), file_digest(file))


def _check_not_input(path: Path, inputs: Iterable[str | Path]) -> None:
    for given in filter(Path.exists, map(Path, inputs)):
        if path.exists() and (
            path.samefile(given) or given.resolve().is_relative_to(path.resolve())
        ):
            raise UserError(f"{path} is also the input, or holds it. Write somewhere else.")
        if path.resolve().parent == given.resolve() and not is_folder(path):  # it would be read
            raise UserError(f"{path} is in the input folder {given}. Write somewhere else.")
