"""Posts a second beside the stock pipeline and plain ONNX Runtime, on long and short posts.

Takes a base-size model, its export, and its distilled and exported student. All posts are distinct.
Peers and "Python" rows are timed once loaded. "command" rows time the whole process, from start
through reading, loading and writing, on `--command_seconds` worth of posts.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import COMMAND, measure, record, sample
from stock_prediction import best_batch_size, plain_onnx_int8, stock_pipeline

import hmc_emotion
from hmc_emotion.model_folder import read_config


def seconds_of(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def matrix_limits() -> dict[str, float]:
    """Operations a second in large products through oneDNN, the fastest kernels here."""
    left, right = torch.ones(2048, 768), torch.ones(3072, 768)
    bytes_left, bytes_right = left.to(torch.int8), right.T.contiguous().to(torch.int8)
    products = {
        "float": lambda: torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], ""),
        "int8": lambda: torch._int_mm(bytes_left, bytes_right),
    }
    return {
        name: 2 * 2048 * 768 * 3072 / min(seconds_of(each) for _ in range(20))
        for name, each in products.items()
    }


def operations_per_post(classifier: Any, texts: list[str]) -> float:
    """Those of the weight matrices that we compute: in the last layer, keys and values only."""
    config = read_config(classifier.folder)
    per_token = 2 * (12 * config["num_hidden_layers"] - 10) * config["hidden_size"] ** 2
    return float(per_token * np.mean([len(ids) for ids in classifier.tokenize(texts)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("base", "exported", "student"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--command_seconds", type=int, default=25)
    args = parser.parse_args()
    models = {"exact": args.base, "int8": args.exported, "student": args.student}
    ours, limits, rows = (
        {name: hmc_emotion.load(path) for name, path in models.items()},
        matrix_limits(),
        [],
    )

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        peers = {
            "pipeline": stock_pipeline(args.base),
            "plain ONNX int8": plain_onnx_int8(args.base, scratch),
        }
        for corpus, most in (("rhmd2022", 9_000), ("ill2021", 20_000)):
            posts, rates = sample(corpus, most, seed=1), {}
            texts = posts["text"].tolist()
            for (name, peer), sizes, size in zip(
                peers.items(), ((1, 4, 16), (1, 4, 8, 16)), (64, 192), strict=True
            ):
                batch = best_batch_size(peer, texts[-size:], sizes)
                timed = texts[: 400 if name == "pipeline" else 1_000]
                rates[f"{name}, batch {batch}"] = (
                    len(timed) / seconds_of(partial(peer, timed, batch)),
                    None,
                )
            for name, classifier in ours.items():
                timed = texts[: {"exact": 400, "int8": 1_000, "student": 4_000}[name]]
                classifier.predict(texts[-4:])
                rate = len(timed) / seconds_of(partial(classifier.predict, timed))
                share = (
                    rate
                    * operations_per_post(classifier, timed)
                    / limits["float" if name == "exact" else "int8"]
                )
                rates[f"{name}, Python"] = (rate, round(share, 2))
                size = min(most, int(rate * args.command_seconds))
                posts[:size].to_csv(scratch / "in.csv")
                run = measure(
                    *COMMAND,
                    "predict",
                    models[name],
                    scratch / "in.csv",
                    "--output",
                    scratch / "out.csv",
                )
                rates[f"{name}, command ({size:,} posts)"] = (size / run.seconds, None)
            pipeline_rate, onnx_rate, *_ = (rate for rate, _ in rates.values())
            rows += [
                {
                    "corpus": corpus,
                    "contender": name,
                    "posts_per_second": round(rate, 1),
                    "times_pipeline": round(rate / pipeline_rate, 2),
                    "times_plain_onnx": round(rate / onnx_rate, 2),
                    "share_of_matrix_limit": share,
                }
                for name, (rate, share) in rates.items()
            ]
        record("prediction", rows)

        single = {"pipeline": partial(peers["pipeline"], batch=1)} | {
            name: each.predict for name, each in ours.items()
        }
        waits = {
            f"one post, {name}": [seconds_of(partial(run, [text])) for text in texts[:30]]
            for name, run in single.items()
        }
        (scratch / "one.txt").write_text(texts[0])
        for name, words in (
            ("--help", ["--help"]),
            (
                "cold start, student",
                ["predict", args.student, scratch / "one.txt", "--output", "-"],
            ),
        ):
            waits[name] = [measure(*COMMAND, *words).seconds for _ in range(5)]
        record(
            "latency",
            [
                {"case": name, "median_milliseconds": round(1000 * statistics.median(each), 1)}
                for name, each in waits.items()
            ],
        )


if __name__ == "__main__":
    main()
