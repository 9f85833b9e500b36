"""Joining a corpus of tweet ids to the texts that the user retrieved."""

import html
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hmc_emotion.data.formats.cells import cell_text
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.formats.json_records import read_json, records
from hmc_emotion.data.formats.tables import READERS, opened, read_chunks
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError


def recover_texts(ids: pd.Series, paths: Sequence[Path], options: ReadOptions) -> pd.Series:
    """The text of each id; missing where no file has it."""
    needed, texts = set(ids), {}
    for path in paths:
        with opened(path, options.encoding) as file:
            is_json = READERS.get(file.suffix) is read_json
            for row, raw_id, text in _api_tweets(file) if is_json else _table_tweets(file, options):
                tweet_id = cell_text(raw_id).strip().lstrip("'")
                if "e+" in tweet_id.lower() or "." in tweet_id:
                    raise UserError(
                        f"{file.name}, row {row}: the id {tweet_id[:25]} was saved as a rounded "
                        "number. Export the tweets again with the ids as text."
                    )
                if tweet_id in needed and text.strip():
                    texts[tweet_id] = text
    return ids.map(texts)


def _table_tweets(file: InputFile, options: ReadOptions) -> Iterator[tuple[Any, Any, str]]:
    wanted = [
        Wanted.named("text", options.text_column, "full_text", "text", "tweet"),
        Wanted.named("id", "id_str", "tweet_id", "id", required=False),
    ]
    for chunk in read_chunks(file, options, wanted):
        if not chunk.roles["id"]:
            raise UserError(f"{file.name} has no column of tweet ids. Name it id or tweet_id.")
        ids = chunk.cells(chunk.roles["id"][0])
        yield from zip(chunk.frame.index, ids, chunk.texts(), strict=True)


def _api_tweets(file: InputFile) -> Iterator[tuple[Any, Any, str]]:
    """Version 1.1 tweets, version 2 response pages, and what `twarc2 flatten` makes of them."""
    for row, record in records(file):
        page = record.get("data", record)
        for tweet in page if isinstance(page, list) else [page]:
            if not isinstance(tweet, dict):
                continue
            whole = tweet.get("note_tweet") or tweet.get("extended_tweet") or tweet
            text = whole.get("full_text") or whole.get("text") or whole.get("tweet")
            tweet_id = tweet.get("id_str") or tweet.get("tweet_id") or tweet.get("id")
            yield row, tweet_id, html.unescape(cell_text(text))
