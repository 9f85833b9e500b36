"""Time and peak memory of reading and splitting posts, from process start, at growing sizes."""

import sys
import tempfile
from pathlib import Path

from harness import distinct_tweets, measure, record

from hmc_emotion.data.formats.writing import write_table

READ_AND_SPLIT = """
import sys
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.splits import split_posts
split_posts(load_posts(sys.argv[1])).fingerprint
"""
CASES = [
    (100_000, "csv"),
    (2_000_000, "csv"),
    *((1_000_000, each) for each in ("csv", "jsonl.zst", "parquet")),
    (100_000, "xlsx"),
]


def main() -> None:
    rows = []
    for size, suffix in sorted(CASES):
        with tempfile.TemporaryDirectory() as scratch:
            write_table(distinct_tweets(size), path := Path(scratch, f"posts.{suffix}"))
            run = measure(sys.executable, "-c", READ_AND_SPLIT, path)
        rows.append(
            {
                "posts": size,
                "format": suffix,
                "seconds": run.seconds,
                "peak_megabytes": run.peak_megabytes,
            }
        )
    record("intake", rows)


if __name__ == "__main__":
    main()
