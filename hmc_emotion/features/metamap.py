"""Writing MetaMap's input, and reading what MetaMap and MetaMapLite write."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hmc_emotion.data.formats.columns import id_column
from hmc_emotion.data.formats.files import InputFile, format_suffix
from hmc_emotion.data.formats.json_records import parse_json
from hmc_emotion.data.formats.tables import READERS, opened
from hmc_emotion.data.masking import without_links
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.stream import Sources, open_stream, stream_files, text_column
from hmc_emotion.errors import UserError
from hmc_emotion.features.semantic_types import Types, parse_types
from hmc_emotion.notices import count, notice
from hmc_emotion.options import build
from hmc_emotion.outputs import writing
from hmc_emotion.storage import replacing

# The name may hold a |, and so may the triggers after the types.
_CONCEPT = re.compile(r"([^|]+)\|MMI\|[-\d.]+\|.*?\|C\w?\d+\|\[([^\]|]*)\]\|.*\|")
_ABBREVIATION = re.compile(r"[^|]+\|(AA|UA)\|")

Concepts = Iterator[tuple[str, Types]]


def metamap_input(
    posts: Sources, output: str | Path, overwrite: bool = False, **options: Any
) -> int:
    """Write an `id|text` line in ASCII for each post, as `--sldiID` reads. Returns their number."""
    read_options, written = build(ReadOptions, options), 0
    if format_suffix(Path(output)) in READERS or Path(output).is_dir():
        raise UserError(
            f"{output}: MetaMap's input is no table or folder. Give a name such as posts.txt."
        )
    wanted = [text_column(read_options, ReadOptions()), id_column(read_options)]
    with (
        writing("metamap-input", [output], overwrite, stream_files(posts, read_options)),
        open_stream(posts, read_options, wanted) as stream,
        replacing(Path(output)) as scratch,
        scratch.open("w", encoding="ascii") as file,
    ):
        for post_id, text in _distinct(stream.ids_and_texts()).items():
            letters = unicodedata.normalize("NFKD", without_links(text)).replace("\u2019", "'")
            if words := re.sub(r"[^ -{}~]", " ", re.sub("[\u0300-\u036f]", "", letters)).split():
                file.write(f"{post_id}|{' '.join(words)}\n")
                written += 1
    return written


def read_metamap(paths: Sequence[str | Path]) -> dict[str, Types]:
    """The semantic types found in each document, by its id."""
    found: dict[str, Types] = defaultdict(frozenset)
    for path in paths:
        with opened(path, None) as file:
            first = next(
                (
                    line.strip()
                    for line in file.lines()
                    if "{" in line or "|" in line or "[" in line
                ),
                "",
            )
            reader = _from_json if first.startswith(("[", "{")) else _from_fields
            for document, types in reader(file):
                found[document.strip().strip("'")] |= types
    if not found:
        raise UserError(
            f"{', '.join(map(str, paths))}: no concepts. "
            "Give MetaMap's fielded (-N) or JSON output."
        )
    return dict(found)


def concepts_by_text(paths: Sequence[str], posts: Iterable[tuple[str, str]]) -> dict[str, Types]:
    """Join MetaMap's output to (id, text) pairs. A post that it does not name has no concepts."""
    texts = _distinct(posts)
    joined: dict[str, Types] = dict.fromkeys(texts.values(), frozenset())
    for document, types in read_metamap(paths).items():
        # MetaMapLite names a document after its file.
        post_id = document if document in texts else re.sub(r"\.txt?$", "", document)
        if post_id not in texts:
            raise UserError(
                f"{', '.join(paths)}: the id {document[:40]!r} matches no post. Check --id_column, "
                "and that MetaMap read the file from `hmc-emotion metamap-input` with --sldiID."
            )
        joined[texts[post_id]] |= types
    if without := sum(not types for types in joined.values()):
        notice(f"MetaMap's output has no concept for {without:,} of {count(len(joined), 'post')}.")
    return joined


def _distinct(posts: Iterable[tuple[str, str]]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for post_id, text in posts:
        if not text:
            continue
        if not re.fullmatch(r"[!-{]+", post_id) or texts.setdefault(post_id, text) != text:
            raise UserError(
                f"The id {post_id[:40]!r} cannot serve MetaMap: each post needs one of its own, in "
                "ASCII, without spaces or |. Name another column with --id_column."
            )
    return texts


def _from_fields(file: InputFile) -> Concepts:
    has_begun = False
    for row, line in enumerate(file.lines(), start=1):
        place = f"{file.name}, row {row}"
        if concept := _CONCEPT.match(line):
            yield concept[1], parse_types(concept[2].split(","), place)
        # MetaMap echoes its command, and may print a banner, before its output.
        elif line.strip() and not _ABBREVIATION.match(line) and (has_begun or "|" in line):
            raise UserError(
                f"{place}: expected id|MMI|score|name|CUI|[types]|…, as MetaMap's -N writes."
            )
        has_begun |= "|" in line


def _from_json(file: InputFile) -> Concepts:
    text = file.text()
    start = re.search(r"^\s*[\[{]", text, re.MULTILINE)  # after MetaMap's echo of its command
    document = parse_json(text[start.start() if start else 0 :], file.name, 1)
    try:
        if isinstance(document, dict):
            for each in document["AllDocuments"]:
                for utterance in each["Document"]["Utterances"]:
                    mappings = (
                        mapping for phrase in utterance["Phrases"] for mapping in phrase["Mappings"]
                    )
                    names = [
                        name
                        for m in mappings
                        for found in m["MappingCandidates"]
                        for name in found["SemTypes"]
                    ]
                    yield str(utterance["PMID"]), parse_types(names, file.name)
        else:
            for entity in document:
                names = [
                    name
                    for found in entity["evlist"]
                    for name in found["conceptinfo"]["semantictypes"]
                ]
                yield str(entity["docid"]), parse_types(names, file.name)
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{file.name} is not the JSON of MetaMap or MetaMapLite (at {error})."
        ) from None
