"""Macro-F1 from few labels: one contender on random draws of each size.

Each corpus gives 1,000 held-out posts, none of which repeats a post of the ready models' corpora.
Labels are drawn from the rest, less the validation part, on which `--validation` scores instead.
The peer needs `pip install setfit`.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd
from harness import ENCODERS, record
from sklearn.metrics import f1_score

import hmc_emotion
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.splits import split_posts
from hmc_emotion.notices import muted

CORPORA = ("phm2017", "flu2013")


@cache
def parts(corpus: str) -> dict[str, pd.DataFrame]:
    posts = load_posts(corpus)
    known = np.concatenate([load_posts(each).keys for each in ("rhmd2022", "ill2021")])
    frame = pd.DataFrame({"text": posts.texts, "label": np.array(posts.label_names)[posts.targets]})
    frame["is_validation"] = posts.among(split_posts(posts).validation.keys)
    frame = frame[~posts.among(known) & ~pd.Series(posts.keys).duplicated()]
    is_validation = frame.pop("is_validation")
    rest = frame[~is_validation].sample(frac=1, random_state=0)
    return {"validation": frame[is_validation], "test": rest[:1_000], "pool": rest[1_000:]}


def draw(corpus: str, labels: int, seed: int) -> pd.DataFrame:
    return parts(corpus)["pool"].sample(labels, random_state=seed)


def setfit(labelled: pd.DataFrame, texts: list[str], seed: int, encoder: str) -> list[str]:
    """Its defaults, with its paper's 20 rounds of pairs: all pairs take twice the steps."""
    import datasets
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(encoder)
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
        args = TrainingArguments(folder, num_iterations=20, seed=seed, **quiet)
        posts = datasets.Dataset.from_pandas(labelled, preserve_index=False)
        Trainer(model, args, train_dataset=posts).train()
    return list(map(str, model.predict(texts)))


def ours(
    method: str,
    start: str,
    labelled: pd.DataFrame,
    texts: list[str],
    seed: int,
    encoder: str,
    **more: Any,
) -> list[str]:
    settings = {"encoder": start or encoder, **more}
    if method == "adapt" and seed:  # cross-validation changes no label, so only one draw has it
        labelled = labelled.assign(sampling_chance=0)
    with tempfile.TemporaryDirectory() as folder:
        model = hmc_emotion.load(hmc_emotion.train(method, labelled, folder, **settings).output_dir)
        return list(model.classes_[model.outputs(texts, every_post=True).argmax(axis=1)])


CONTENDERS = {
    "setfit": setfit,
    "baseline": partial(ours, "baseline", ""),
    "baseline-from-general": partial(ours, "baseline", "general"),
    "adapt": partial(ours, "adapt", "general"),
    "adapt-fine-tuned": partial(ours, "adapt", "general", fine_tune=True),
}


def one_run(args: argparse.Namespace, case: tuple[str, int, int]) -> dict[str, Any]:
    corpus, _, seed = case
    with muted():
        scored = parts(corpus)["validation" if args.validation else "test"]
        started, contender = time.process_time(), CONTENDERS[args.contender]
        try:
            found = contender(draw(*case), scored["text"].tolist(), seed, ENCODERS["minilm"])
            score = f1_score(scored["label"], found, average="macro")
        except hmc_emotion.UserError:  # a label has too few posts
            score = np.nan
    return {"macro_f1": score, "seconds": time.process_time() - started}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contender", choices=CONTENDERS)
    parser.add_argument("--labels", type=int, nargs="+", default=[32, 64, 128, 256, 512])
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--corpora", nargs="+", default=CORPORA, choices=CORPORA)
    args = parser.parse_args()
    name = f"few-labels-{args.contender}{'-validation' * args.validation}"
    with ProcessPoolExecutor(args.workers, get_context("spawn")) as pool:
        for corpus, labels in product(args.corpora, args.labels):
            cases = [(corpus, labels, seed) for seed in range(args.draws)]
            runs = pd.DataFrame(pool.map(partial(one_run, args), cases))
            scores = runs["macro_f1"]
            row = {
                "corpus": corpus,
                "labels": labels,
                "macro_f1": round(scores.mean(), 4),
                "deviation": round(scores.std(), 4) if args.draws > 1 else None,
                "draws": scores.round(3).fillna(-1).tolist(),  # -1: refused
                "seconds": round(runs["seconds"][0], 1),  # of the processor
            }
            record(name, [row], replacing=("corpus", "labels"))


if __name__ == "__main__":
    main()
