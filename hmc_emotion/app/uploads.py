"""A file that was uploaded to the page, and the job that labels it in the background."""

import codecs
import logging
import re
import shutil
import threading
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import pandas as pd

from hmc_emotion.data.formats.delimited import NO_DELIMITER, find_layout
from hmc_emotion.data.formats.files import COMPRESSIONS, InputFile, format_suffix
from hmc_emotion.data.formats.tables import READERS, read_chunks
from hmc_emotion.data.formats.workbooks import sheet_names
from hmc_emotion.data.formats.writing import Dialect
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.stream import text_column
from hmc_emotion.errors import UserError, first_line
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.predict import label_files
from hmc_emotion.notices import count, logger
from hmc_emotion.options import build

_KEPT_SECONDS = 3_600
_SECONDS_TO_ESTIMATE = 5
# The flags that messages may name, and the page's list for each.
_LISTS = {
    "text_column": "Column",
    "sheet": "Sheet",
    "encoding": "Encoding",
    "delimiter": "Separator",
    "quoting": "Quotes",
}
_CURRENT: ContextVar[Upload | None] = ContextVar("upload", default=None)


def check_cancelled() -> None:
    if (upload := _CURRENT.get()) and upload.is_cancelled:
        raise CancelledError


class _NoticesToPage(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if upload := _CURRENT.get():
            upload.notices.append(record.getMessage())


logger.addHandler(_NoticesToPage())


class Upload:
    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self.path = folder, folder / "in" / (name or "posts")
        self.path.parent.mkdir(parents=True)
        self.output = folder / "out" / _output_name(self.path)
        self.notices: list[str] = []
        self.is_cancelled = False
        self._state: dict[str, Any] = {"name": self.path.name, "columns": [], "sheets": []}
        self._lock, self._job = threading.RLock(), threading.Thread()
        self._expiry = threading.Timer(_KEPT_SECONDS, self.delete)

    def state(self) -> dict[str, Any]:
        is_running = self._job.is_alive()
        return self._state | {
            "is_running": is_running,
            "has_result": not is_running and self.output.exists(),
            "notices": list(map(self._for_page, self.notices)),
        }

    def start(self, classifier: Classifier, choices: dict[str, str]) -> None:
        options = build(ReadOptions, {name: choices.get(name) or None for name in _LISTS})
        with self._lock:
            self.cancel()
            self._expiry.cancel()
            self.output.unlink(missing_ok=True)
            self.is_cancelled, self.notices = False, []
            self._state |= {"choices": choices, "message": "Reading the file…", "share": None}
            self._job = threading.Thread(target=self._run, args=(classifier, options))
            self._job.start()

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            if self._job.is_alive():
                self._job.join()

    def delete(self) -> None:
        self.cancel()
        self._expiry.cancel()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _run(self, classifier: Classifier, options: ReadOptions) -> None:
        self._marks: list[tuple[float, int]] = []
        try:
            file = InputFile(self.path, options.encoding)
            self._list_choices(file, options)
            dialect = _dialect(file, options)
            _CURRENT.set(self)
            tally = label_files(
                classifier, self.path, self.output, options, dialect=dialect, watch=self._watch
            )
            message = f"Labelled {tally.labelled:,} of {count(tally.rows, 'row')}."
        except CancelledError:
            message = "Cancelled."
        except Exception as error:  # the page must say so, and not wait for ever
            message = f"Not labelled. {self._for_page(first_line(error))}"
        self._state["message"] = message
        self._expiry = threading.Timer(_KEPT_SECONDS, self.delete)
        self._expiry.daemon = True
        self._expiry.start()

    def _watch(self, done: int, total: int) -> None:
        """The time left comes from the rate since the first block, once that has had some time."""
        self._marks.append((time.monotonic(), done))
        (began, first), (now, _) = self._marks[0], self._marks[-1]
        message = f"{done:,} of {count(total, 'row')}"
        if now - began >= _SECONDS_TO_ESTIMATE:
            left = (now - began) / (done - first) * (total - done)
            message += (
                f", about {left / 60:.0f} min left" if left > 90 else f", about {left:.0f} s left"
            )
        self._state |= {"message": f"{message}.", "share": done / total}

    def _list_choices(self, file: InputFile, options: ReadOptions) -> None:
        self._state["columns"] = []
        with suppress(UserError):  # the job will say what is wrong
            self._state["sheets"] = sheet_names(file) if file.suffix == ".xlsx" else []
            wanted = [text_column(ReadOptions(), ReadOptions(), required=False)]
            frame = next(read_chunks(file, options, wanted)).frame[:100]
            nested = pd.json_normalize(frame.to_dict("records"), max_level=3)
            self._state["columns"] = list(map(str, nested.columns))[:500]

    def _for_page(self, message: str) -> str:
        message = message.replace(str(self.path), self.path.name)
        flags = "|".join(_LISTS)
        return re.sub(f"--({flags})", lambda flag: f"the list “{_LISTS[flag[1]]}”", message)


def _dialect(file: InputFile, options: ReadOptions) -> Dialect | None:
    """The upload's own. In place of an older encoding, Excel needs UTF-8 to have the mark."""
    if file.suffix not in (".csv", ".tsv", ".tab"):
        return None
    delimiter = find_layout(file, options, [text_column(options, options)]).delimiter
    usual = "," if file.suffix == ".csv" else "\t"
    with file.open() as raw:
        has_mark = raw.read(3) == codecs.BOM_UTF8 or file.encoding != "utf-8"
    return Dialect(usual if delimiter == NO_DELIMITER else delimiter, has_mark)


def _output_name(path: Path) -> str:
    """`posts.csv.gz` gives `posts-labelled.csv.gz`. What has no format of its own becomes CSV."""
    suffix = format_suffix(path)
    packing = path.suffix.lower() if path.suffix.lower() in COMPRESSIONS else ""
    stem = path.name[: len(path.name) - len(suffix + packing)]
    suffix = {".tab": ".tsv"}.get(suffix, suffix if suffix in READERS else ".csv")
    return f"{stem}-labelled{suffix}{'' if suffix in ('.parquet', '.xlsx') else packing}"
