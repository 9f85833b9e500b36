"""Finding a named corpus on disk, or fetching it, and reading it into tables."""

import os
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hmc_emotion.data.corpora.catalogue import CORPORA, Corpus, CorpusFile
from hmc_emotion.data.corpora.tweets import recover_texts
from hmc_emotion.data.folders import Parts, read_folder, table_files
from hmc_emotion.data.formats import limits
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.delimited import Layout, read_layout
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.formats.tables import Table, read_table
from hmc_emotion.data.options import DataOptions, ReadOptions, as_tuple
from hmc_emotion.errors import MissingCorpusError, UserError
from hmc_emotion.notices import notice
from hmc_emotion.storage import cache_dir


class CorpusFolder:
    """A corpus as this machine has it: in the user's folder first, else in the cache."""

    def __init__(self, corpus: Corpus, folder: Path | None = None) -> None:
        self.corpus = corpus
        root = os.environ.get("HMC_EMOTION_DATA")
        if corpus.bundled:
            folder = Path(__file__).parents[1] / "samples"
        self.folder = folder or (Path(root, corpus.name) if root else None)
        self.place = str(self.folder or f"$HMC_EMOTION_DATA/{corpus.name}")
        self.cache = cache_dir("corpora") / corpus.name

    def state(self) -> str:
        absent = [file for file in self.corpus.files if not self._local(file)]
        if not self.corpus.files:
            return "ready" if self._own_tables() else "on request"
        if not all(file.address for file in absent) and not self._archive():
            return "on request"
        if self.corpus.needs_texts and not self._own_tables():
            return "needs texts"
        return "downloads" if absent and not self._archive() else "ready"

    def remedy(self) -> str:
        """What the user must do before the corpus can be read, if anything."""
        corpus, state, steps = self.corpus, self.state(), []
        if state == "on request":
            files = ", ".join(file.name for file in corpus.files) or corpus.describe_files
            files += f" (or {corpus.archive})" if corpus.archive else ""
            steps.append(f"{corpus.how_to_get}, and put {files} in {self.place}.")
        if corpus.needs_texts and not self._own_tables():
            steps.append(
                "It is published as tweet ids: put your file of their texts (CSV with id and "
                f"text, or twarc's JSON Lines) in {self.place}, or give it with --texts."
            )
        return " ".join(steps)

    def read(self, options: DataOptions, wanted: Sequence[Wanted]) -> Parts:
        state = self.state()
        if state == "on request" or (state == "needs texts" and not options.texts):
            raise MissingCorpusError(f"{self.corpus.name} is not on this machine. {self.remedy()}")
        if not self.corpus.has_layout:
            return read_folder(Path(self.place), options, wanted)
        files = self.corpus.files or [CorpusFile(path.name) for path in self._own_tables()]
        parts = [(file.split, self._read_file(file, wanted)) for file in files]
        if self.corpus.needs_texts:
            parts = self._with_texts(parts, options)
        return [(split, Table.of(table.name, table.frame, wanted)) for split, table in parts]

    def _local(self, file: CorpusFile) -> Path | None:
        # At any depth, since an unpacked archive or a clone brings its own folders.
        own = sorted(self.folder.rglob(file.name)) if self.folder else []
        return next((path for path in [*own, self.cache / file.name] if path.is_file()), None)

    def _archive(self) -> Path | None:
        archives = sorted(self.folder.glob("*.zip")) if self.folder and self.corpus.archive else []
        return next(iter(archives), None)

    def _own_tables(self) -> list[Path]:
        published = {file.name for file in self.corpus.files}
        tables = table_files(self.folder) if self.folder else []
        return [path for path in tables if path.name not in published]

    @contextmanager
    def obtain(self, file: CorpusFile) -> Iterator[InputFile]:
        if path := self._local(file):
            yield InputFile(path)
        elif archive := self._archive():
            with tempfile.TemporaryDirectory() as scratch:
                extracted = _extract(archive, file.name, scratch)
                yield InputFile(extracted, name=f"{archive}: {file.name}")
        else:
            from hmc_emotion.data.corpora.downloads import download

            download(file, self.cache / file.name, self.place)
            yield InputFile(self.cache / file.name)

    def _read_file(self, file: CorpusFile, wanted: Sequence[Wanted]) -> Table:
        corpus = self.corpus
        with self.obtain(file) as source:
            if not corpus.columns:
                return read_table(source, ReadOptions(), wanted)
            layout = Layout(corpus.columns, corpus.delimiter, corpus.quoted)
            return Table(source.name, pd.concat(read_layout(source, layout)), {})

    def _with_texts(self, parts: Parts, options: DataOptions) -> Parts:
        paths = [Path(path) for path in as_tuple(options.texts)] or self._own_tables()
        ids = pd.concat(
            [table.frame["id"].str.strip() for _, table in parts], keys=range(len(parts))
        )
        texts = recover_texts(ids, paths, options)
        found = f"{texts.notna().sum():,} of {len(ids):,} tweets"
        if texts.isna().all():
            names = ", ".join(map(str, paths))
            raise UserError(f"{self.corpus.name}: {names} has {found}. Check its id column.")
        notice(f"{self.corpus.name}: recovered the text of {found}.")
        return [
            (
                split,
                replace(table, frame=table.frame.assign(text=texts[part]).dropna(subset="text")),
            )
            for part, (split, table) in enumerate(parts)
        ]


def corpus_states() -> dict[str, dict[str, str]]:
    folders = {name: CorpusFolder(corpus) for name, corpus in CORPORA.items()}
    return {
        name: {
            "state": folder.state(),
            "remedy": folder.remedy(),
            "about": folder.corpus.about,
            "terms": folder.corpus.terms,
            "citation": folder.corpus.citation,
        }
        for name, folder in folders.items()
    }


def _extract(archive: Path, name: str, folder: str) -> Path:
    try:
        with zipfile.ZipFile(archive) as zipped:
            member = next(each for each in zipped.infolist() if Path(each.filename).name == name)
            limits.check_expansion(str(archive), member.compress_size, member.file_size)
            return Path(zipped.extract(member, folder))
    except zipfile.BadZipFile, StopIteration:
        raise UserError(f"{archive} is damaged or lacks {name}. Download it again.") from None
