"""Where and how the toolkit stores files: whole or not at all, and with a format version."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import xxhash
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from hmc_emotion.errors import UserError

FORMAT_VERSION = 1


def cache_dir(topic: str) -> Path:
    return Path(os.environ.get("HMC_EMOTION_CACHE") or user_cache_path("hmc-emotion")) / topic


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path = path.resolve()  # a link stays one
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.writing")
    scratch.unlink(missing_ok=True)
    try:
        if path.exists():  # a private file must not be open to others, even for a moment
            scratch.touch(0o600)
        yield scratch
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def exclusive(lock_path: Path, target: object, wait: bool = False) -> Iterator[None]:
    """Keep two commands from writing the same `target` at once."""
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_path)
    try:
        lock.acquire(blocking=wait)
    except Timeout:
        raise UserError(f"Another command is writing {target}. Wait for it, or stop it.") from None
    try:
        yield
    finally:
        if not wait:  # a process that waits on a deleted file would hold a lock nobody else sees
            with suppress(OSError):
                lock_path.unlink()
        lock.release()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    versioned = {"format_version": FORMAT_VERSION, **record}
    write_text(path, json.dumps(versioned, indent=2, ensure_ascii=False) + "\n")


def read_record(path: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = {**json.loads(path.read_bytes())}
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from a copy.") from None
    check_format(record.pop("format_version", FORMAT_VERSION), path)
    return record


def check_format(version: int, source: object) -> None:
    if version > FORMAT_VERSION:
        raise UserError(
            f"{source} has format version {version}, but this release reads up to "
            f"{FORMAT_VERSION}. Upgrade hmc-emotion."
        )


def digest(*values: object) -> str:
    """A short fingerprint of settings or other JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]


def file_digest(*paths: Path) -> str:
    """A short fingerprint of the files' contents."""
    parts = []
    for path in paths:
        with path.open("rb") as file:
            parts.append(hashlib.file_digest(file, cast(Any, xxhash.xxh3_128)).hexdigest())
    return digest(parts)
