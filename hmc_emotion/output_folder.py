"""An `--output_dir`: claimed before training, resumed after a kill, and filled only at the end."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from hmc_emotion.errors import UserError
from hmc_emotion.model_folder import (
    ADAPTER,
    ADAPTER_WEIGHTS,
    MEMBER,
    METRICS,
    SETTINGS,
    SPLIT_HASHES,
    UNFINISHED,
    check_outside_models,
    matching,
    read_config,
    read_metrics,
    saved_files,
)
from hmc_emotion.processes import on_main_process
from hmc_emotion.storage import exclusive, read_record, write_record

_LOCK = ".lock"
_STAGING = ".staging"


def check_own_folder(folder: Path, marker: str) -> None:
    """Refuse a folder that is neither new, nor empty, nor marked as this command's."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder as --output_dir.")
    others = [path for path in folder.glob("*") if path.name not in (_LOCK, f".{marker}.writing")]
    if others and not (folder / marker).exists():
        raise UserError(
            f"{folder} holds files that are not this command's. "
            "Choose an empty or new --output_dir."
        )


def check_free(folder: Path, overwrite: bool, source: str | Path | None = None) -> None:
    """Refuse a folder that holds somebody's files, or a finished run unless told to replace it."""
    if source and Path(source).resolve() == folder.resolve():
        raise UserError(
            "A model cannot replace the one it is made from. Choose another --output_dir."
        )
    check_outside_models(folder)
    if not read_metrics(folder):
        check_own_folder(folder, UNFINISHED)
    elif not overwrite:
        raise UserError(
            f"{folder} already holds a finished run. Choose another --output_dir, "
            "or replace it with --overwrite_output_dir."
        )


def differences(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return sorted(name for name in {*earlier, *now} if earlier.get(name) != now.get(name))


@contextmanager
def claimed(folder: Path, identity: Mapping[str, Any], overwrite: bool) -> Iterator[None]:
    """Hold `folder` for the run with this identity. Another run's checkpoints are never resumed."""

    def claim() -> None:
        check_free(folder, overwrite)
        stack.enter_context(exclusive(folder / _LOCK, folder))
        earlier = read_record(folder / UNFINISHED) if (folder / UNFINISHED).exists() else {}
        changed = differences(earlier, identity)
        if changed and checkpoints(folder) and not overwrite:
            raise UserError(
                f"{folder} holds an unfinished run that differs in {', '.join(changed)}. Repeat "
                "its command to resume it, or start afresh with --overwrite_output_dir."
            )
        if changed:
            remove_checkpoints(folder)
        write_record(folder / UNFINISHED, identity)

    with ExitStack() as stack:
        on_main_process(claim)
        yield


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a place to write the model. An earlier one stays whole until the new one is."""
    staging = folder / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    yield staging
    for path in staging.rglob("*.safetensors"):  # that library ignores the umask
        shutil.copymode(folder / UNFINISHED, path)
    for path in (path for path in staging.iterdir() if (folder / path.name).exists()):
        shutil.copymode(folder / path.name, path)
    # The metrics mark a finished run, so they go first and come last.
    earlier = set()
    with suppress(OSError, UserError):
        earlier = saved_files(read_config(folder))
    (folder / METRICS).unlink(missing_ok=True)
    for path in matching(folder, (f"{ADAPTER}/{ADAPTER_WEIGHTS}", f"{MEMBER}*/{METRICS}")):
        shutil.rmtree(path.parent)
    for name in (*earlier, SETTINGS, SPLIT_HASHES):
        (folder / name).unlink(missing_ok=True)
    for path in sorted(staging.iterdir(), key=lambda path: path.name == METRICS):
        path.replace(folder / path.name)
    staging.rmdir()
    (folder / UNFINISHED).unlink()
    remove_checkpoints(folder)


def checkpoints(folder: Path) -> list[Path]:
    """Oldest first."""
    numbered = [
        path for path in folder.glob("checkpoint-*") if path.name.partition("-")[2].isdigit()
    ]
    return sorted(numbered, key=lambda path: int(path.name.partition("-")[2]))


def remove_checkpoints(folder: Path) -> None:
    for path in checkpoints(folder):
        shutil.rmtree(path)
