"""`label-by-url`: labels for news posts from the site section in their link. No link is opened."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import pandas as pd
from publicsuffixlist import PublicSuffixList

from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.tables import Table
from hmc_emotion.data.formats.writing import check_output, with_added, write_table
from hmc_emotion.data.masking import LINK
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.stream import Sources, open_stream, stream_files, text_column
from hmc_emotion.errors import UserError
from hmc_emotion.options import build, convert, parse_yaml
from hmc_emotion.outputs import writing

NO_LABEL = "(none)"


def label_by_url(
    posts: Sources,
    rules: str | Path | Mapping[str, list[str]],
    output: str | Path,
    url_column: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, int]:
    """Write `posts` with a `label` column added. Returns the number of rows with each label.

    Args:
        rules: For each label, its sections. A post whose links fit no label, or two, gets none.
    """
    read_options, sections = build(ReadOptions, options), _read_rules(rules)
    check_output(output)
    links = Wanted.given_or("url", url_column, "url", required=False)
    text = text_column(read_options, ReadOptions())
    text = replace(text, required=bool(read_options.text_column))
    with (
        writing("label-by-url", [output], overwrite, stream_files(posts, read_options, rules)),
        open_stream(posts, read_options, [text, links]) as stream,
    ):
        columns: dict[str, None] = {}
        counts = Counter(dict.fromkeys([*sections.values(), NO_LABEL], 0))
        for chunk in stream:
            columns |= dict.fromkeys(chunk.frame.columns)
            counts.update(label or NO_LABEL for label in _labels(chunk, sections))
        if counts[NO_LABEL] == counts.total():
            raise UserError(
                "No link was found that fits a rule. Check the rules and --url_column; "
                "shortened links, such as t.co's, must be expanded first."
            )

        def labelled() -> Iterator[pd.DataFrame]:
            for chunk in stream:
                added = pd.DataFrame(
                    {"label": _labels(chunk, sections)}, chunk.frame.index, dtype=object
                )
                yield with_added(chunk.frame, list(columns), added)

        write_table(labelled, output)
    return dict(counts)


def _read_rules(rules: str | Path | Mapping[str, list[str]]) -> dict[str, str]:
    """The label of each section."""
    source = "The rules" if isinstance(rules, Mapping) else str(rules)
    described = rules if isinstance(rules, Mapping) else parse_yaml(Path(rules).read_bytes(), rules)
    sections: dict[str, str] = {}
    for label, names in described.items():
        if isinstance(label, bool):
            raise UserError(f"{source}: put quotes around labels such as yes and no.")
        for name in convert(
            f"{source}, {label},", [names] if isinstance(names, str) else names, list[str]
        ):
            if sections.setdefault(name.strip(" /").casefold(), str(label)) != str(label):
                raise UserError(f"{source}: the section {name!r} is under two labels. Keep one.")
    return sections


def _labels(chunk: Table, sections: Mapping[str, str]) -> list[str | None]:
    texts = chunk.texts()
    links = [
        re.findall(LINK, cell) or cell.split() or re.findall(LINK, text)
        for cell, text in zip(chunk.role_cells("url"), texts, strict=True)
    ]
    fitting = ({_label(link, sections) for link in each} - {None} for each in links)
    return [labels.pop() if len(labels) == 1 else None for labels in fitting]


@cache
def _suffixes() -> PublicSuffixList:
    """In health.co.uk, health is the site and no section. The list comes with the library."""
    return PublicSuffixList(only_icann=True)


def _label(link: str, sections: Mapping[str, str]) -> str | None:
    """A section is a subdomain or whole parts of the path. Of nested ones the longest counts."""
    try:
        parts = urlsplit(link.rstrip(".,;:!?)\"']") if "://" in link else f"//{link}")
    except ValueError:
        return None
    *subdomains, _ = _suffixes().privateparts(parts.hostname or "") or [""]
    path = "/".join(["", *subdomains, unquote(parts.path).strip("/").casefold(), ""])
    found = [section for section in sections if f"/{section}/" in path]
    labels = {
        sections[each]
        for each in found
        if not any(each != other and f"/{each}/" in f"/{other}/" for other in found)
    }
    return labels.pop() if len(labels) == 1 else None
