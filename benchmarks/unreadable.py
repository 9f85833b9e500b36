"""The share of each corpus that an English model sets aside as unreadable."""

import os
from pathlib import Path

from harness import ENCODERS, record
from tokenizers import Tokenizer

from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.stream import open_stream, text_column
from hmc_emotion.inference.readable import Reader
from hmc_emotion.model_folder import find_tokenizer

LABELLED = ("rhmd2022", "ill2021", "phm2017", "flu2013", "news_headlines", "cssrs500")
FILES = ("health_news/*", "reddit_2020/symptom*", "medweb_ja/*.csv")


def texts_of(pattern: str) -> list[str]:
    files, options = Path(os.environ["HMC_EMOTION_DATA"]) / pattern, ReadOptions()
    with open_stream(str(files), options, [text_column(options, options)]) as stream:
        return [text for chunk in stream for text in chunk.texts() if text]


if __name__ == "__main__":
    reader = Reader(["en"], Tokenizer.from_file(str(find_tokenizer(ENCODERS["minilm"]))))
    corpora = {name: load_posts(name).single.texts for name in LABELLED}
    corpora["goemotions"] = load_posts("goemotions", task="emotion").texts
    corpora |= {pattern.partition("/")[0]: texts_of(pattern) for pattern in FILES}
    rows = [
        {"corpus": name, "posts": len(texts), "unread": sum(not reader.can_read(t) for t in texts)}
        for name, texts in corpora.items()
    ]
    record("unreadable", [row | {"share": round(row["unread"] / row["posts"], 5)} for row in rows])
