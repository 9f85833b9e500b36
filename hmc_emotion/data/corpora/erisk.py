"""eRisk's collections: an XML file for each subject or chunk, and a truth file."""

import re
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd
from defusedxml import DefusedXmlException, ElementTree

from hmc_emotion.data.folders import table_files
from hmc_emotion.data.formats.tables import Table, opened
from hmc_emotion.data.labels import label_key
from hmc_emotion.data.options import DataOptions
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count, notice

MAX_XML_BYTES = 100 * 2**20
_CHUNKS = 10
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
    chunks: dict[str, set[int]] = {}
    for file in subject_files(path):
        if (first := seen.setdefault(file.name, file)) != file:
            raise UserError(f"{first} and {file} have the same name. Give a folder with one.")
        subject, writings = _writings(file)
        name, _, number = file.stem.rpartition("_")
        if number.isdecimal() and name.endswith(subject):
            chunks.setdefault(subject, set()).add(int(number))
        sources = {seen.setdefault(writing, file) for writing in writings}
        if sources and file not in sources:  # as when chunks lie beside the whole files
            raise UserError(f"{file} repeats {min(sources)}. Give a folder with only one of them.")
        places += [f"{number} of {file.name}" for number in range(1, len(writings) + 1)]
        rows += writings
    _check_chunks(path, chunks)
    frame = pd.DataFrame(rows, places, _COLUMNS, dtype=object)
    truth = _truth(path, options, needs_labels)
    labels = frame["user"].map(truth)
    if truth and labels.isna().all():
        raise UserError(f"The truth file names no subject of {path}. Give its own with --truth.")
    if absent := truth.keys() - set(frame["user"]):
        notice(f"{path}: no XML for {count(len(absent), 'subject')} of the truth file.")
    roles = {"user": ["user"], "date": ["date"], "text": ["title", "text"], "label": ["label"]}
    return Table(str(path), frame.assign(label=labels), roles | {"split": []})


def _check_chunks(path: Path, chunks: dict[str, set[int]]) -> None:
    """A history with a gap would give other delays and scores, and look whole."""
    last = max(map(max, chunks.values()), default=_CHUNKS)
    for subject, numbers in chunks.items():
        if missing := next((n for n in range(1, last + 1) if n not in numbers), None):
            raise UserError(
                f"{path} lacks chunk {missing} of {subject}. Add {subject}_{missing}.xml, "
                "or remove that subject's other chunks."
            )
    if last < _CHUNKS:
        notice(f"{path}: the histories end at chunk {last}, and eRisk's have {_CHUNKS}.")


def _writings(file: Path) -> tuple[str, list[tuple[str, ...]]]:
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
    writings = []
    for writing in root.iterfind("WRITING"):
        parts = (writing.find(tag) for tag in ("DATE", "TITLE", "TEXT"))
        texts = ("" if part is None else "".join(part.itertext()) for part in parts)
        writings.append((subject, *texts))
    return subject, writings


def _truth(path: Path, options: DataOptions, required: bool) -> dict[str, str]:
    folder = path if path.is_dir() else path.parent
    beside = [each for each in sorted(folder.glob("*")) if "truth" in each.name.lower()]
    files = [Path(options.truth)] if options.truth else beside
    if len(files) > 1 or (required and not files):
        raise UserError(f"{folder} has {len(files)} truth files. Name the one to use with --truth.")
    return read_truth(files[0], options.encoding) if files else {}


def read_truth(file: Path, encoding: str | None = None) -> dict[str, str]:
    """Each subject's label."""
    truth: dict[str, str] = {}
    with opened(file, encoding) as source:
        for number, line in enumerate(source.lines(), start=1):
            if not (cells := re.findall(r'[^\s,;"]+', line)):
                continue
            if len(cells) == 2 and label_key(cells[1]) == "label":  # a header
                continue
            if len(cells) != 2 or truth.setdefault(*cells) != cells[1]:
                raise UserError(f"{file}, row {number}: expected a new subject, then its label.")
    return truth
