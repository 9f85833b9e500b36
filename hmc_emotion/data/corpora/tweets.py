"""Joining a corpus of tweet ids to the texts that the user retrieved."""

import html
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.json_records import read_json
from hmc_emotion.data.formats.tables import READERS, opened, read_chunks
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError


def recover_texts(ids: pd.Series, paths: Sequence[Path], options: ReadOptions) -> pd.Series:
    """The text of each id; missing where no file has it."""
    wanted = [
        Wanted.named("text", options.text_column, "full_text", "text", "tweet"),
        Wanted.named("id", "id_str", "tweet_id", "id", required=False),
    ]
    needed, texts = set(ids), {}
    for path in paths:
        with opened(path, options.encoding) as file:
            # Stored fingerprints have the entities decoded in JSON, and as they are in a table.
            as_stored = html.unescape if READERS.get(file.suffix) is read_json else str
            for chunk in read_chunks(file, options, wanted):
                if not chunk.roles["id"]:
                    raise UserError(
                        f"{file.name} has no column of tweet ids. Name it id or tweet_id."
                    )
                for cell, text in zip(chunk.own_ids(), chunk.texts_as_saved(), strict=True):
                    if (tweet_id := cell.lstrip("'")) in needed and text:
                        texts[tweet_id] = as_stored(text)
    return ids.map(texts)
