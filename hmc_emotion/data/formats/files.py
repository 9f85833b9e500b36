"""From a path to lines of text: decompression and decoding."""

import gzip
import io
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, cast

import chardet

from hmc_emotion.data.formats import limits
from hmc_emotion.errors import UserError, first_line
from hmc_emotion.notices import notice

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_MAGIC_NUMBERS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_ENCODING_SAMPLE_BYTES = 32 * 2**20


def format_suffix(path: Path) -> str:
    """`.csv` for `posts.csv` and for `POSTS.CSV.gz`."""
    bare = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return bare.suffix.lower()


def open_binary(path: Path, mode: str, compression: str | None) -> IO[bytes]:
    if compression == "gzip":
        return cast(IO[bytes], gzip.open(path, mode))
    if compression == "zstd":
        # Reddit dumps use a 2 GiB window, which zstd refuses unless asked.
        window: Any = {zstd.DecompressionParameter.window_log_max: 31} if mode == "rb" else None
        return cast(IO[bytes], zstd.ZstdFile(path, cast(Any, mode), options=window))
    return path.open(mode)


class InputFile:
    """A user's file, which can be read from its start any number of times."""

    def __init__(self, path: Path, encoding: str | None = None, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)
        self.suffix = format_suffix(path)
        self._given_encoding = encoding
        self._reported: set[str] = set()
        with path.open("rb") as file:
            start = file.read(4)
        self._compression = _MAGIC_NUMBERS.get(start) or _MAGIC_NUMBERS.get(start[:2])
        if self._compression:
            self._check_archive()

    def open(self) -> IO[bytes]:
        return open_binary(self.path, "rb", self._compression)

    def report(self, message: str) -> None:
        """Say something about the file once, however often it is read."""
        if message not in self._reported:
            self._reported.add(message)
            notice(f"{self.name}: {message}")

    @cached_property
    def encoding(self) -> str:
        if self._given_encoding:
            return self._given_encoding
        with self.open() as file:
            sample = file.read(_ENCODING_SAMPLE_BYTES)
        detected = chardet.detect(
            sample, max_bytes=_ENCODING_SAMPLE_BYTES, include_encodings=_ENCODINGS
        )["encoding"]
        if detected is None:
            raise UserError(f"{self.name} is not text. Check its extension, or give --encoding.")
        if detected == "Windows-1252":
            self.report(f"not UTF-8, so read as {detected} (--encoding overrides).")
        return "utf-8" if detected == "ascii" else detected

    def lines(self) -> Iterator[str]:
        """The lines, with their endings as they are in the file."""
        with self._open_text() as file:
            read_line = partial(file.readline, limits.MAX_LINE_CHARACTERS + 1)
            for number, line in enumerate(iter(read_line, ""), start=1):
                if len(line) > limits.MAX_LINE_CHARACTERS:
                    raise UserError(
                        f"{self.name}, row {number}: the line is over the limit of "
                        f"{limits.MAX_LINE_CHARACTERS:,} characters. Put each post on its own line."
                    )
                yield line.removeprefix("\ufeff") if number == 1 else line

    def text(self, size: int = -1) -> str:
        with self._open_text() as file:
            return file.read(size).removeprefix("\ufeff")

    @contextmanager
    def _open_text(self) -> Iterator[IO[str]]:
        try:
            with self.open() as raw, io.TextIOWrapper(raw, self.encoding, newline="") as file:
                yield file
        except LookupError:
            raise UserError(f"Unknown encoding {self.encoding!r}. Try utf-8 or cp1252.") from None
        except UnicodeError:
            raise UserError(
                f"{self.name}, row {self._first_undecodable_line()}: not valid {self.encoding}. "
                "Give the file's encoding with --encoding, or save it as UTF-8."
            ) from None

    def _first_undecodable_line(self) -> int:
        with self.open() as raw, io.TextIOWrapper(raw, self.encoding, "replace") as file:
            return next((number for number, line in enumerate(file, 1) if "\ufffd" in line), 1)

    def _check_archive(self) -> None:
        """Unpack once and keep nothing, so that a bomb or a cut-off file fails before parsing."""
        packed, unpacked = self.path.stat().st_size, 0
        try:
            with self.open() as file:
                while block := file.read(2**22):
                    unpacked += len(block)
                    limits.check_expansion(self.name, packed, unpacked)
        except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
            raise UserError(
                f"{self.name} is a damaged or cut-off archive ({first_line(error)}). Copy it again."
            ) from None
