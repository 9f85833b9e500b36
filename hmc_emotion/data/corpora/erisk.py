"""eRisk's collections: an XML file for each subject or chunk, and a truth file."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd
from defusedxml import DefusedXmlException, ElementTree

from hmc_emotion.data.folders import table_files
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.formats.tables import Table
from hmc_emotion.data.labels import label_key
from hmc_emotion.data.options import DataOptions
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count, notice

MAX_XML_BYTES = 100 * 2**20
_COLUMNS = ("user", "date", "title", "text")


def subject_files(data: object) -> list[Path]:
    """The XML files that DATA names, oldest chunk first; none if it is anything else."""
    if not isinstance(data, str | Path):
        return []
    path = Path(data)
    if path.is_dir() and any(each.suffix.lower() != ".txt" for each in table_files(path)):
        return []
    found = [
        each
        for each in (path.rglob("*") if path.is_dir() else [path])
        if each.suffix.lower() == ".xml" and each.is_file() and not each.name.startswith(".")
    ]
    return sorted(found, key=lambda each: re.sub(r"\d+", lambda n: n[0].zfill(12), each.name))


def read_collection(path: Path, options: DataOptions, needs_labels: bool) -> Table:
    """A row for each writing, named after its file."""
    rows, places, seen = [], [], dict[object, Path]()
    for file in subject_files(path):
        if (first := seen.setdefault(file.name, file)) != file:
            raise UserError(f"{first} and {file} have the same name. Give a folder with one.")
        writings = list(_writings(file))
        sources = {seen.setdefault(writing, file) for writing in writings}
        if sources and file not in sources:  # as when chunks lie beside the whole files
            raise UserError(f"{file} repeats {min(sources)}. Give a folder with only one of them.")
        places += [f"{number} of {file.name}" for number in range(1, len(writings) + 1)]
        rows += writings
    frame = pd.DataFrame(rows, places, _COLUMNS, dtype=object)
    truth = _truth(path, options, needs_labels)
    labels = frame["user"].map(truth)
    if truth and labels.isna().all():
        raise UserError(f"The truth file names no subject of {path}. Give its own with --truth.")
    if absent := truth.keys() - set(frame["user"]):
        notice(f"{path}: no XML for {count(len(absent), 'subject')} of the truth file.")
    roles = {"user": ["user"], "date": ["date"], "text": ["title", "text"], "label": ["label"]}
    return Table(str(path), frame.assign(label=labels), roles | {"split": []})


def _writings(file: Path) -> Iterator[tuple[str, ...]]:
    if file.stat().st_size > MAX_XML_BYTES:
        raise UserError(f"{file} is over the limit of {MAX_XML_BYTES // 2**20} MiB for a subject.")
    try:
        root = ElementTree.parse(file).getroot()
    except DefusedXmlException:
        raise UserError(f"{file} declares XML entities, which are refused. Remove them.") from None
    except (ParseError, LookupError, ValueError) as error:
        raise UserError(f"{file} is not valid XML ({error}). Mend that line.") from None
    for element in root.iter():
        element.tag = element.tag.upper()
    if not (subject := root.findtext("ID", "").strip()):
        raise UserError(f"{file} has no ID. Expected eRisk's <INDIVIDUAL><ID>…</ID><WRITING>….")
    for writing in root.iterfind("WRITING"):
        parts = (writing.find(tag) for tag in ("DATE", "TITLE", "TEXT"))
        yield subject, *("" if part is None else "".join(part.itertext()) for part in parts)


def _truth(path: Path, options: DataOptions, required: bool) -> dict[str, str]:
    folder = path if path.is_dir() else path.parent
    beside = [each for each in sorted(folder.glob("*")) if "truth" in each.name.lower()]
    files = [Path(options.truth)] if options.truth else beside
    if len(files) > 1 or (required and not files):
        raise UserError(f"{folder} has {len(files)} truth files. Name the one to use with --truth.")
    truth: dict[str, str] = {}
    for file in files:
        for number, line in enumerate(InputFile(file, options.encoding).lines(), start=1):
            if not (cells := re.findall(r'[^\s,;"]+', line)):
                continue
            if len(cells) == 2 and label_key(cells[1]) == "label":  # a header
                continue
            if len(cells) != 2 or truth.setdefault(*cells) != cells[1]:
                raise UserError(f"{file}, row {number}: expected a new subject, then its label.")
    return truth
