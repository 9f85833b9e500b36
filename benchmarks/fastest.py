"""Our exports beside OpenVINO and plain ONNX Runtime: posts a second, and test macro-F1.

Takes the folder of `shift.py`, for its models of tweets and of Reddit posts. Timed posts are test
posts, which no first stage has seen, made distinct by a number. Peers and "Python" rows are timed
once loaded, and "command" rows from start to end. Needs `pip install openvino nncf`.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from harness import COMMAND, measure, record
from prediction import seconds_of
from stock_prediction import best_batch_size, openvino_int8, plain_onnx_int8

import hmc_emotion
from hmc_emotion.data.intake import load_posts
from hmc_emotion.inference.evaluate import macro_f1_of
from hmc_emotion.inference.held_out import training_splits
from hmc_emotion.model_folder import read_metrics

PRESETS = {"export": None, "fastest": "fastest"}
COMMAND_SECONDS = 25


def contenders(folder: Path, corpus: str, scratch: Path) -> list[dict[str, Any]]:
    source = hmc_emotion.load(folder / corpus)
    splits = training_splits(source, load_posts(corpus))
    texts, tuning = splits.test.texts, splits.validation.texts[:300]
    rows = [
        {"contender": "float source", "macro_f1": read_metrics(source.folder)["test"]["macro_f1"]}
    ]
    peers = {
        "plain ONNX int8": (plain_onnx_int8(source.folder, scratch), (4, 16)),
        "OpenVINO int8": (openvino_int8(source.folder, tuning), (256, 512, 1024)),
    }
    for name, (peer, sizes) in peers.items():
        batch, answers = best_batch_size(peer, tuning, sizes), []
        seconds = min(seconds_of(lambda: answers.append(peer(texts, batch))) for _ in range(2))  # noqa: B023
        # The first peer's answers are in the order of length.
        score = {"macro_f1": macro_f1_of(splits.test, answers[0])} if "VINO" in name else {}
        rows.append({"contender": name, "posts_per_second": len(texts) / seconds} | score)
    for name in PRESETS:
        model = folder / f"{corpus}-{name}"
        classifier, metrics = hmc_emotion.load(model), read_metrics(model)
        facts = {"macro_f1": metrics["test"]["macro_f1"]}
        facts["passed_on"] = metrics["run"]["export"].get("passed_on", 1)
        rate = len(texts) / min(seconds_of(partial(classifier.predict, texts)) for _ in range(2))
        posts = [f"{texts[row % len(texts)]} {row}" for row in range(int(rate * COMMAND_SECONDS))]
        pd.DataFrame({"text": posts}).to_csv(scratch / "in.csv")
        run = measure(*COMMAND, "predict", model, scratch / "in.csv", "--output", scratch / "o.csv")
        rows += [
            {"contender": f"{name}, Python", "posts_per_second": rate} | facts,
            {"contender": f"{name}, command", "posts_per_second": len(posts) / run.seconds} | facts,
        ]
    return [
        {"corpus": corpus} | {k: round(v, 3) if k != "contender" else v for k, v in row.items()}
        for row in rows
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for corpus in ("ill2021", "rhmd2022"):
        for name, preset in PRESETS.items():
            if not (target := folder / f"{corpus}-{name}").exists():
                hmc_emotion.export(folder / corpus, corpus, target, preset=preset)
        with tempfile.TemporaryDirectory() as scratch:
            record("fastest", contenders(folder, corpus, Path(scratch)), ("corpus", "contender"))


if __name__ == "__main__":
    main()
