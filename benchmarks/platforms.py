"""Rate and peak memory of reading each platform's export as posts, beside plain JSON Lines.

Every file has the same posts, and is read for all that a post has: text, id, author, time, language
and whether it is a repost. The records have the fields that each platform always sends.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import batched, cycle, islice
from pathlib import Path
from typing import Any

from harness import last_json, measure, record, sample

READ = """
import json, sys, time
from hmc_emotion.data.formats.dates import DateReader
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.stream import open_stream, text_column
options, dates, rows, started = ReadOptions(), DateReader(None), 0, time.process_time()
with open_stream(sys.argv[1], options, [text_column(options, options)]) as stream:
    for table in stream:
        rows += sum(map(bool, table.texts()))
        table.own_ids(), table.authors(), table.languages(), table.reposts(), dates.read(table)
print(json.dumps({"rows": rows, "seconds": time.process_time() - started}))
"""
Record = dict[str, Any]


def time_of(n: int) -> str:
    return f"2024-01-{n % 28 + 1:02}T10:{n % 60:02}:{n % 59:02}.000Z"


def plain(n: int, text: str) -> Record:
    return {"id": str(n), "user": f"u{n % 9973}", "date": time_of(n), "lang": "en", "text": text}


def twitter_1(n: int, text: str) -> Record:
    return {
        "created_at": f"Tue Jan 02 10:{n % 60:02}:{n % 59:02} +0000 2024",
        "id": 17 * 10**17 + n,
        "id_str": str(17 * 10**17 + n),
        "text": text[:140],
        "truncated": len(text) > 140,
        "user": {"id_str": str(n % 9973), "screen_name": f"u{n % 9973}"},
        "entities": {"hashtags": [], "urls": [], "user_mentions": []},
        "lang": "en",
        **({"extended_tweet": {"full_text": text}} if len(text) > 140 else {}),
    }


def twitter_2(n: int, text: str) -> Record:
    tweet = {"id": str(n), "author_id": str(n % 9973), "created_at": time_of(n), "text": text}
    return tweet | {"lang": "en", "edit_history_tweet_ids": [str(n)]}


def reddit(n: int, text: str) -> Record:
    comment = {"id": f"{n:x}", "author": f"u{n % 9973}", "created_utc": 1_704_189_600 + n}
    return comment | {"subreddit": "flu", "link_id": "t3_a", "parent_id": "t3_a", "body": text}


def mastodon(n: int, text: str) -> Record:
    tag = '<a href="https://social.example/tags/flu" class="mention hashtag">#<span>flu</span></a>'
    return {
        "id": str(n),
        "uri": f"https://social.example/statuses/{n}",
        "created_at": time_of(n),
        "account": {"id": str(n % 9973), "acct": f"u{n % 9973}"},
        "content": f"<p>{text.replace('<', '&lt;').replace("'", '&#39;')} {tag}</p>",
        "spoiler_text": "",
        "language": "en",
        "reblog": None,
    }


def bluesky_record(n: int, text: str) -> Record:
    return {"$type": "app.bsky.feed.post", "createdAt": time_of(n), "langs": ["en"], "text": text}


def jetstream(n: int, text: str) -> Record:
    commit = {"rev": "r", "operation": "create", "collection": "app.bsky.feed.post", "rkey": str(n)}
    event = {"did": f"did:plc:{n % 9973}", "time_us": (1_704_189_600 + n) * 10**6, "kind": "commit"}
    return event | {"commit": commit | {"record": bluesky_record(n, text)}}


def bluesky(n: int, text: str) -> Record:
    author = {"did": f"did:plc:{n % 9973}", "handle": f"u{n % 9973}.example"}
    view = {"uri": f"at://{author['did']}/app.bsky.feed.post/{n}", "cid": "c", "author": author}
    return view | {"record": bluesky_record(n, text), "indexedAt": time_of(n)}


def label_studio(n: int, text: str) -> Record:
    result = {"from_name": "kind", "type": "choices", "value": {"choices": ["health"]}}
    annotation = {"id": n, "completed_by": 1, "result": [result], "was_cancelled": False}
    return {"id": n, "annotations": [annotation], "predictions": [], "data": plain(n, text)}


def doccano(n: int, text: str) -> Record:
    return plain(n, text) | {"label": ["health"], "Comments": []}


def prodigy(n: int, text: str) -> Record:
    return plain(n, text) | {"_input_hash": n, "accept": ["health"], "answer": "accept"}


def lines(records: Iterator[Record]) -> Iterator[str]:
    return (f"{json.dumps(each)}\n" for each in records)


def pages(key: str) -> Callable[[Iterator[Record]], Iterator[str]]:
    return lambda records: lines({key: page} for page in batched(records, 100))


def one_list(records: Iterator[Record]) -> Iterator[str]:
    yield f"[{json.dumps(next(records))}"
    yield from (f",{json.dumps(each)}" for each in records)
    yield "]"


EXPORTS = {
    "plain JSON Lines": (plain, lines),
    "Twitter 1.1 stream": (twitter_1, lines),
    "twarc2 pages": (twitter_2, pages("data")),
    "Reddit comments": (reddit, lines),
    "Mastodon statuses": (mastodon, one_list),
    "Bluesky Jetstream": (jetstream, lines),
    "Bluesky search": (bluesky, pages("posts")),
    "Label Studio": (label_studio, one_list),
    "doccano": (doccano, lines),
    "Prodigy": (prodigy, lines),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=1_000_000)
    size, texts = parser.parse_args().rows, sample("ill2021", 20_000)["text"].tolist()
    rows: list[Record] = []
    for name, (shape, layout) in EXPORTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            records = (shape(n, text) for n, text in enumerate(islice(cycle(texts), size)))
            with (path := Path(scratch, "posts.json")).open("w") as file:
                file.writelines(layout(records))
            run, megabytes = measure(sys.executable, "-c", READ, path), path.stat().st_size >> 20
        if (read := last_json(run))["rows"] != size:
            raise SystemExit(f"{name}: read {read['rows']} posts of {size}.")
        rate = size / read["seconds"]
        rows.append(
            {
                "export": name,
                "posts": size,
                "file_megabytes": megabytes,
                "posts_per_processor_second": round(rate),
                "of_plain": round(rate / rows[0]["posts_per_processor_second"], 2) if rows else 1,
                "peak_megabytes": run.peak_megabytes,
            }
        )
    record("platforms", rows)


if __name__ == "__main__":
    main()
