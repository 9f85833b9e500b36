"""INPUT, which may be larger than memory, as chunks that can be read more than once."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from hmc_emotion.data.corpora.erisk import subject_files
from hmc_emotion.data.folders import post_files, report_others
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.formats.tables import Table, opened, read_chunks
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError

Sources = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class Stream:
    files: Sequence[InputFile]
    options: ReadOptions
    wanted: Sequence[Wanted]

    def __iter__(self) -> Iterator[Table]:
        for file in self.files:
            yield from read_chunks(file, self.options, self.wanted)

    def ids_and_texts(self) -> Iterator[tuple[str, str]]:
        for chunk in self:
            yield from zip(chunk.ids(), chunk.texts(), strict=True)


def _each(sources: Sources) -> Sequence[str | Path]:
    return [sources] if isinstance(sources, str | Path) else sources


def input_paths(sources: Sources) -> list[str | Path]:
    """Files, folders and globs as files, in the order given and then by name."""
    if not isinstance(sources, str | Path | Sequence):
        raise UserError(
            "The posts must be files, folders or globs. Save a DataFrame as a file first."
        )
    paths: list[str | Path] = []
    for source in _each(sources):
        found: Sequence[str | Path] = [source]
        if subject_files(source):
            raise UserError(
                f"{source} holds eRisk's XML, which has users and no rows: use `risk replay`. "
                "If it also holds files of posts, name those."
            )
        if Path(source).is_dir():
            found = post_files(Path(source))
        elif not Path(source).exists() and glob.has_magic(str(source)):
            matches = map(Path, glob.glob(str(source), recursive=True))  # noqa: PTH207
            found = sorted(path for path in matches if path.is_file())
        if not found:
            raise UserError(f"{source}: no files of posts there. For subfolders, give a glob.")
        paths += found
    return list({Path(path).resolve(): path for path in paths}.values())  # each once


def stream_files(sources: Sources, options: ReadOptions, *others: object) -> list[str | Path]:
    """All that a job on `sources` reads: their folders, their files, and the options' files."""
    return options.read_files(sources, input_paths(sources), *others)


@contextmanager
def open_stream(
    sources: Sources, options: ReadOptions, wanted: Sequence[Wanted]
) -> Iterator[Stream]:
    with ExitStack() as stack:
        files = [
            stack.enter_context(opened(path, options.encoding)) for path in input_paths(sources)
        ]
        report_left_out(sources, [file.path for file in files])
        yield Stream(files, options, wanted)


def report_left_out(sources: Sources, read: Sequence[Path]) -> None:
    for folder in filter(Path.is_dir, map(Path, _each(sources))):
        report_others(folder, read)


def text_column(options: ReadOptions, fallback: ReadOptions, required: bool = True) -> Wanted:
    usual = (fallback.text_column, "text", "posts")
    return Wanted.given_or("text", options.text_column, *usual, required=required)
