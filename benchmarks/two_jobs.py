"""Each command alone, then twice at once, with default settings and with threads that spin.

python benchmarks/two_jobs.py
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir

from harness import COMMAND, measure, record, sample

# libgomp's and OpenBLAS's own defaults, which the package replaces.
SPINNING = ["GOMP_SPINCOUNT=300000", "OPENBLAS_THREAD_TIMEOUT=28"]
TRAINING = ["--data", "posts.csv", "--overwrite_output_dir", "--output_dir"]
JOBS = {
    "train baseline": ["train", "baseline", "--max_steps", 100, *TRAINING, "model{}"],
    "predict": ["predict", "model0", "posts.csv", "--output", "labelled{}.csv"],
    "train features": ["train", "features", "--features", "tfidf", *TRAINING, "features{}"],
}


def seconds(words: list[object], copies: int, environment: list[str]) -> float:
    def run(copy: int) -> float:
        own = (str(word).format(copy) for word in words)
        return measure("env", *environment, *COMMAND, *own).seconds

    with ThreadPoolExecutor(copies) as pool:
        return max(pool.map(run, range(copies)))


if __name__ == "__main__":
    rows = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        sample("phm2017", 3_000).to_csv("posts.csv", index=False)
        for job, words in JOBS.items():
            for threads, environment in (("default", []), ("spinning", SPINNING)):
                one, two = (seconds(words, copies, environment) for copies in (1, 2))
                times = {"one": one, "two": two, "ratio": round(two / one, 2)}
                rows.append({"job": job, "threads": threads, **times})
    record("two-jobs", rows)
