"""What the benchmarks share: a process per contender, and a record of each result."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COMMAND = [sys.executable, "-m", "hmc_emotion"]
ENCODERS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "bert": "google-bert/bert-base-uncased",
}
HERE = Path(__file__).parent
_IN_PYTHON = """
import sys, hmc_emotion
flags = zip(sys.argv[1::2], sys.argv[2::2])
hmc_emotion.train("baseline", **{flag[2:]: value for flag, value in flags})
"""
# `train baseline` through each interface. Flags follow.
TRAIN = {
    "command": [*COMMAND, "train", "baseline"],
    "Python": [sys.executable, "-c", _IN_PYTHON],
    "recipe": [sys.executable, HERE.parent / "recipes/baseline.py"],
}


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_megabytes: int
    output: str


def measure(*words: object) -> Measured:
    """Run a command under GNU time: a child of this process would inherit its peak memory."""
    started = time.perf_counter()
    done = subprocess.run(
        ["time", "--format", "%M", *map(str, words)], capture_output=True, text=True
    )
    seconds = time.perf_counter() - started
    if done.returncode:
        raise SystemExit(done.stderr[-3000:])
    return Measured(round(seconds, 2), int(done.stderr.split()[-1]) // 1024, done.stdout)


def run_script(about: str, main: Callable[[], None], peer: Callable[[str, str], None]) -> None:
    """Run `main`, or `peer` when the script has started itself with `--stock TABLE FOLDER`."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--stock", nargs=2, help=argparse.SUPPRESS)
    peer_arguments = parser.parse_args().stock
    peer(*peer_arguments) if peer_arguments else main()


def last_json(measured: Measured) -> Any:
    return json.loads(measured.output.splitlines()[-1])


def sample(corpus: str, rows: int, seed: int = 0) -> Any:
    """A DataFrame of distinct posts, in random order."""
    from hmc_emotion.data.intake import load_posts

    posts = load_posts(corpus)
    frame = posts.frame.assign(label=[posts.label_names[target] for target in posts.targets])
    return frame.drop_duplicates("key").sample(rows, random_state=seed)[["text", "label"]]


def split_table(corpus: str, folder: Path, naive: bool = False) -> Path:
    """A file of the corpus with a `split` column, so that a peer gets the same rows as we do."""
    import pandas as pd

    from hmc_emotion.data.intake import load_posts
    from hmc_emotion.data.splits import split_posts

    frames = [
        pd.DataFrame({"text": part.texts, "label": part.targets, "split": name})
        for name, part in split_posts(load_posts(corpus), naive=naive).parts.items()
    ]
    pd.concat(frames).to_parquet(folder / "posts.parquet", index=False)
    return folder / "posts.parquet"


def distinct_tweets(rows: int) -> Any:
    """Any number of real tweets, each made distinct by a number."""
    frame = sample("ill2021", 20_000).sample(rows, replace=True, random_state=0, ignore_index=True)
    return frame.assign(text=frame["text"] + " " + frame.index.astype(str))


def record(name: str, rows: list[dict[str, Any]], replacing: Sequence[str] = ()) -> None:
    """Print the rows, and keep them in `results/` with the command and the hardware.

    With `replacing`, the rows kept so far stay, but for those equal to a new one in these columns.
    They keep their own command and hardware.
    """
    import pandas as pd
    import torch

    from hmc_emotion.run_record import public_value, versions

    path = HERE / "results" / f"{name}.json"
    features, cores = torch.cpu.get_capabilities(), os.process_cpu_count()
    extensions = [
        each for each in ("avx2", "avx512_f", "avx512_vnni", "avx512_bf16") if features.get(each)
    ]
    gpu = f"; {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    result = {
        "command": " ".join(
            ["python", f"benchmarks/{Path(sys.argv[0]).name}", *map(public_value, sys.argv[1:])]
        ),
        "hardware": f"{features['cpu_name']}, {cores} cores ({', '.join(extensions)}){gpu}",
        "versions": versions(),
        "rows": rows,
    }
    if replacing and path.exists():
        earlier = json.loads(path.read_text())
        origin = {
            key: earlier[key] for key in earlier.keys() - {"rows"} if earlier[key] != result[key]
        }
        both = [*(origin | row for row in earlier["rows"]), *rows]
        result["rows"] = list({tuple(row[key] for key in replacing): row for row in both}.values())
    path.write_text(json.dumps(result, indent=2) + "\n")
    print(pd.DataFrame(rows).to_string(index=False))
