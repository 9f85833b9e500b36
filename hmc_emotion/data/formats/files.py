"""From a path to lines of text: decompression and decoding."""

import bz2
import gzip
import io
import lzma
import re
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

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".xz": "xz", ".bz2": "bzip2"}
_MAGIC_NUMBERS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "xz": rb"\xfd7zXZ",
    "bzip2": rb"BZh\d1AY&SY",
}
_ENCODING_SAMPLE_BYTES = 32 * 2**20


def format_suffix(path: Path) -> str:
    """`.csv` for `posts.csv` and for `POSTS.CSV.gz`."""
    bare = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return bare.suffix.lower()


def open_binary(path: Path, mode: str, compression: str | None) -> IO[bytes]:
    if compression == "gzip":
        packed: Any = gzip.GzipFile(
            "", mode, fileobj=(raw := path.open(mode))
        )  # with no scratch name
        packed.myfileobj = raw  # so that closing it closes the file
        return cast(IO[bytes], packed)
    if compression == "xz":
        return cast(IO[bytes], lzma.open(path, mode))
    if compression == "bzip2":
        return cast(IO[bytes], bz2.open(path, mode))
    if compression == "zstd":
        # Reddit dumps use a 2 GiB window, which zstd refuses unless asked.
        window: Any = {zstd.DecompressionParameter.window_log_max: 31} if mode == "rb" else None
        return cast(IO[bytes], zstd.ZstdFile(path, cast(Any, mode), options=window))
    return path.open(mode)


def _is_mostly_utf8(sample: bytes) -> bool:
    """A detector rules UTF-8 out for one damaged byte, which would garble all the other rows."""
    text = sample.decode(errors="replace")
    beyond_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    return b"\0" not in sample[:1000] and 2 * text.count("\ufffd") <= beyond_ascii


class InputFile:
    """A user's file, which can be read from its start any number of times."""

    def __init__(self, path: Path, encoding: str | None = None, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)
        self.suffix = format_suffix(path)
        self._given_encoding = encoding
        self.reports: list[str] = []
        self.known: dict[Any, Any] = {}  # what a reader has found out, for its next pass
        self._version = self._current_version()
        with path.open("rb") as file:
            start = file.read(10)
        self._compression = next(
            (name for name, magic in _MAGIC_NUMBERS.items() if re.match(magic, start)), None
        )
        if self._compression:
            self._check_archive()

    def open(self) -> IO[bytes]:
        return open_binary(self.path, "rb", self._compression)

    def check_unchanged(self) -> None:
        """Commands read a file several times, and match the rows of one pass with another's."""
        if not self.path.exists() or self._current_version() != self._version:
            raise UserError(f"{self.name} changed while it was read. Run the command again.")

    def _current_version(self) -> tuple[int, ...]:
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def report(self, message: str) -> None:
        """Say something about the file once, however often it is read."""
        if (report := f"{self.name}: {message}") not in self.reports:
            self.reports.append(report)
            notice(report)

    @cached_property
    def encoding(self) -> str:
        if self._given_encoding:
            return self._given_encoding
        with self.open() as file:
            sample = file.read(_ENCODING_SAMPLE_BYTES)
        if _is_mostly_utf8(sample):
            return "utf-8"
        detected = chardet.detect(sample, max_bytes=_ENCODING_SAMPLE_BYTES, prefer_superset=True)[
            "encoding"
        ]
        if detected is None:
            raise UserError(f"{self.name} is not text. Check its extension, or give --encoding.")
        if not detected.lower().startswith("utf"):
            self.report(f"not UTF-8, so read as {detected} (--encoding overrides).")
        return detected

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

    def blocks(self, size: int) -> Iterator[str]:
        with self._open_text() as file:
            yield file.read(size).removeprefix("\ufeff")
            yield from iter(partial(file.read, size), "")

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
                "Mend or delete that row, or give the file's encoding with --encoding."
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
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
            raise UserError(
                f"{self.name} is a damaged or cut-off archive ({first_line(error)}). Copy it again."
            ) from None
